// Finding a value among sorted bounds.

#ifndef DOPPIO_OPERATORS_FEATURE_BOUNDS_H_
#define DOPPIO_OPERATORS_FEATURE_BOUNDS_H_

#include <cstdint>
#include <span>

namespace doppio {

// The number of leading bounds that pass `test`. The search does not branch on them, since a
// feature's bucket cannot be predicted.
template <typename Test>
int64_t CountLeading(std::span<const float> bounds, const Test& test) {
  if (bounds.empty()) return 0;
  int64_t first = 0;
  for (auto left = std::ssize(bounds); left > 1; left -= left / 2) {
    first += left / 2 & -static_cast<int64_t>(test(bounds[first + left / 2 - 1]));
  }
  return first + static_cast<int64_t>(test(bounds[first]));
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
