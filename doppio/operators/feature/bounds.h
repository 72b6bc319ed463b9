// Finding a value among sorted bounds.

#ifndef DOPPIO_OPERATORS_FEATURE_BOUNDS_H_
#define DOPPIO_OPERATORS_FEATURE_BOUNDS_H_

#include <cstdint>
#include <span>

namespace doppio {

// The number of leading bounds that pass `test`. A feature's bucket cannot be predicted, so nothing
// branches on it: a bisection leaves a few bounds, and those are all counted, in vectors.
template <typename Test>
int64_t CountLeading(std::span<const float> bounds, const Test& test) {
  constexpr int64_t kFew = 32;
  constexpr int kWidth = 4;
  const float* first = bounds.data();
  int64_t left = std::ssize(bounds);
  for (; left > kFew; left -= left / 2) {
    first += left / 2 * static_cast<int64_t>(test(first[left / 2 - 1]));
  }
  int32_t counts[kWidth] = {};
  int64_t i = 0;
  for (; i + kWidth <= left; i += kWidth) {
    for (int lane = 0; lane < kWidth; ++lane) counts[lane] += test(first[i + lane]) ? 1 : 0;
  }
  int32_t count = 0;
  for (const int32_t part : counts) count += part;
  for (; i < left; ++i) count += test(first[i]) ? 1 : 0;
  return first - bounds.data() + count;
}

// For a NaN, none are below and all are not above.
inline int64_t CountBelow(std::span<const float> bounds, float value) {
  return CountLeading(bounds, [value](float bound) { return bound < value; });
}
inline int64_t CountNotAbove(std::span<const float> bounds, float value) {
  return CountLeading(bounds, [value](float bound) { return !(value < bound); });
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FEATURE_BOUNDS_H_
