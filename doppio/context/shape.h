// The sizes of a tensor's axes.

#ifndef DOPPIO_CONTEXT_SHAPE_H_
#define DOPPIO_CONTEXT_SHAPE_H_

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>

#include "absl/container/inlined_vector.h"
#include "doppio/base/status.h"
#include "doppio/context/limits.h"

namespace doppio {

// A shape may hold any numbers while it is being built. That of a tensor has passed `Validate`.
class Shape {
 public:
  Shape() = default;  // A scalar.
  Shape(std::initializer_list<int64_t> sizes);
  explicit Shape(std::span<const int64_t> sizes);

  int rank() const { return static_cast<int>(sizes_.size()); }
  int64_t operator[](int axis) const { return sizes_.data()[axis]; }
  int64_t& operator[](int axis) { return sizes_.data()[axis]; }
  int64_t back() const { return (*this)[rank() - 1]; }
  const int64_t* begin() const { return sizes_.data(); }
  const int64_t* end() const { return begin() + rank(); }
  std::span<const int64_t> sizes() const { return {begin(), end()}; }

  // Saturating products of sizes: of all axes, and of axes [first, last).
  int64_t count() const { return Count(0, rank()); }
  int64_t Count(int first, int last) const;
  int64_t CountFrom(int first) const { return Count(first, rank()); }

  // Axes [first, last).
  Shape Slice(int first, int last) const;
  Shape SliceFrom(int first) const { return Slice(first, rank()); }

  Shape& Append(int64_t size);
  Shape& Append(const Shape& sizes);
  Shape& Insert(int axis, int64_t size);
  Shape& Erase(int axis);

  // The index of `axis`, which counts from the end if negative.
  absl::StatusOr<int> Axis(int64_t axis) const;

  // Refuses negative sizes, and shapes past `kMaxRank` or `kMaxElements`.
  absl::Status Validate() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank() != b.rank()) return false;
    for (int axis = 0; axis < a.rank(); ++axis) {
      if (a[axis] != b[axis]) return false;
    }
    return true;
  }

 private:
  absl::InlinedVector<int64_t, 6> sizes_;
};

std::string ToString(const Shape& shape);  // "[1, 3, 224, 224]"

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_SHAPE_H_
