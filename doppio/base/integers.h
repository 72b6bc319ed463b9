// Integer arithmetic for sizes.

#ifndef DOPPIO_BASE_INTEGERS_H_
#define DOPPIO_BASE_INTEGERS_H_

#include <cstdint>
#include <limits>

// Marks a function that CPU and CUDA kernels share.
#ifdef __CUDACC__
#define DOPPIO_HOST_DEVICE __host__ __device__
#else
#define DOPPIO_HOST_DEVICE
#endif

namespace doppio {

// For `value` >= 0 and `step` > 0.
DOPPIO_HOST_DEVICE constexpr int64_t DivideRoundingUp(int64_t value, int64_t step) {
  return value / step + (value % step != 0 ? 1 : 0);
}
DOPPIO_HOST_DEVICE constexpr int64_t RoundUp(int64_t value, int64_t step) {
  return DivideRoundingUp(value, step) * step;
}

// Sizes derived from a file's numbers saturate instead of wrapping round. No shape or allocation
// accepts a saturated size, so one check at the end covers a whole formula.
inline int64_t SaturatingMultiply(int64_t a, int64_t b) {
  using Limits = std::numeric_limits<int64_t>;
  int64_t product = 0;
  if (!__builtin_mul_overflow(a, b, &product)) return product;
  return (a < 0) == (b < 0) ? Limits::max() : Limits::min();
}
inline int64_t SaturatingAdd(int64_t a, int64_t b) {
  using Limits = std::numeric_limits<int64_t>;
  int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return a < 0 ? Limits::min() : Limits::max();
}

}  // namespace doppio

#endif  // DOPPIO_BASE_INTEGERS_H_
