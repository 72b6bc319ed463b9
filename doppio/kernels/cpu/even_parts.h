// Cutting work into nearly equal parts.

#ifndef DOPPIO_KERNELS_CPU_EVEN_PARTS_H_
#define DOPPIO_KERNELS_CPU_EVEN_PARTS_H_

#include <algorithm>
#include <cstdint>

namespace doppio::kernels {

struct Stretch {
  int64_t end() const { return first + count; }

  int64_t first;
  int64_t count;
};

// Part `index` of [0, total) cut into `parts`, of which the first may be longer by one.
inline Stretch EvenPart(int64_t total, int64_t parts, int64_t index) {
  const int64_t shorter = total / parts;
  const int64_t longer_parts = total % parts;
  return {index * shorter + std::min(index, longer_parts),
          shorter + (index < longer_parts ? 1 : 0)};
}

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_EVEN_PARTS_H_
