#include "doppio/context/shape.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "doppio/base/integers.h"

namespace doppio {

Shape::Shape(std::initializer_list<int64_t> sizes) : sizes_(sizes) {}
Shape::Shape(std::span<const int64_t> sizes) : sizes_(sizes.begin(), sizes.end()) {}

int64_t Shape::Count(int first, int last) const {
  int64_t product = 1;
  for (int axis = first; axis < last; ++axis) product = SaturatingMultiply(product, (*this)[axis]);
  return product;
}

Shape Shape::Slice(int first, int last) const {
  return Shape(sizes().subspan(first, last - first));
}

Shape& Shape::Append(int64_t size) {
  sizes_.push_back(size);
  return *this;
}

Shape& Shape::Append(const Shape& sizes) {
  for (int axis = 0, count = sizes.rank(); axis < count; ++axis) Append(sizes[axis]);
  return *this;
}

Shape& Shape::Insert(int axis, int64_t size) {
  sizes_.insert(sizes_.begin() + axis, size);
  return *this;
}

Shape& Shape::Erase(int axis) {
  sizes_.erase(sizes_.begin() + axis);
  return *this;
}

absl::StatusOr<int> Shape::Axis(int64_t axis) const {
  DOPPIO_REQUIRE(axis >= -rank() && axis < rank(), "shape ", *this, " has no axis ", axis);
  return static_cast<int>(axis < 0 ? axis + rank() : axis);
}

absl::Status Shape::Validate() const {
  DOPPIO_REQUIRE(rank() <= kMaxRank, "a shape has ", rank(), " axes; the limit is ", kMaxRank);
  int64_t product = 1;
  for (const int64_t size : sizes_) {
    DOPPIO_REQUIRE(size >= 0, "shape ", *this, " has a negative size");
    product = SaturatingMultiply(product, std::max<int64_t>(size, 1));
  }
  DOPPIO_REQUIRE(product <= kMaxElements, "shape ", *this, " is too large");
  return absl::OkStatus();
}

std::string ToString(const Shape& shape) { return Cat("[", absl::StrJoin(shape, ", "), "]"); }

}  // namespace doppio
