// From a thread's index to its place in a tensor, without a division: a GPU has no divider.

#ifndef DOPPIO_KERNELS_CUDA_INDEXING_H_
#define DOPPIO_KERNELS_CUDA_INDEXING_H_

#include <bit>
#include <cstdint>

#include "doppio/base/integers.h"

namespace doppio::kernels::gpu {

DOPPIO_HOST_DEVICE inline int64_t Least(int64_t a, int64_t b) { return a < b ? a : b; }

// Divides numbers that are not negative by multiplying, after Granlund and Montgomery (1994).
class Divisor {
 public:
  Divisor() = default;
  // 0 counts as 1, so that an empty tensor, which launches nothing, needs no special case.
  explicit Divisor(int64_t value)
      : value_(value > 0 ? value : 1),
        shift_(static_cast<int>(std::bit_width(static_cast<uint64_t>(value_ - 1)))) {
    const Wide excess = (Wide{1} << shift_) - value_;
    multiplier_ = static_cast<uint64_t>((excess << 64) / value_) + 1;
  }

  DOPPIO_HOST_DEVICE int64_t value() const { return value_; }

  DOPPIO_HOST_DEVICE int64_t Divide(int64_t number) const {
    const auto bits = static_cast<uint64_t>(number);
    const auto high = static_cast<uint64_t>(Wide{bits} * multiplier_ >> 64);
    return static_cast<int64_t>((high + bits) >> shift_);
  }

  // Takes the innermost coordinate off `index`, which keeps the others.
  DOPPIO_HOST_DEVICE int64_t Peel(int64_t& index) const {
    const int64_t whole = index;
    index = Divide(whole);
    return whole - index * value_;
  }

 private:
  using Wide = __uint128_t;

  int64_t value_ = 1;
  int shift_ = 0;
  uint64_t multiplier_ = 1;
};

// Places in one or two arrays.
struct Offsets {
  int64_t first = 0;
  int64_t second = 0;
};

// Nested loops as one, over at most `kMaxAxes` axes.
template <int kMaxAxes>
class StridedIndex {
 public:
  // Adds an inner axis.
  void Append(int64_t size, Offsets strides) {
    count_ *= size;
    if (size != 1) axes_[rank_++] = {Divisor(size), strides};
  }

  DOPPIO_HOST_DEVICE int64_t count() const { return count_; }

  DOPPIO_HOST_DEVICE Offsets operator()(int64_t index) const {
    Offsets at;
    for (int axis = rank_ - 1; axis > 0; --axis) Advance(at, axis, axes_[axis].size.Peel(index));
    Advance(at, 0, index);
    return at;
  }

 private:
  struct Axis {
    Divisor size;
    Offsets strides;
  };

  DOPPIO_HOST_DEVICE void Advance(Offsets& at, int axis, int64_t steps) const {
    at.first += steps * axes_[axis].strides.first;
    at.second += steps * axes_[axis].strides.second;
  }

  int64_t count_ = 1;
  int rank_ = 0;
  Axis axes_[kMaxAxes];
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_INDEXING_H_
