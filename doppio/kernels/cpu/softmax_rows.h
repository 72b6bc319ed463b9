// The softmax of some rows, for a kernel that shares out its work itself.

#ifndef DOPPIO_KERNELS_CPU_SOFTMAX_ROWS_H_
#define DOPPIO_KERNELS_CPU_SOFTMAX_ROWS_H_

#include <cstdint>

#include "doppio/kernels/cpu/routine.h"

namespace doppio::kernels {

// y = softmax(scale * x + shift), by rows. `y` may be `x`.
struct SoftmaxRows {
  int64_t rows;
  int64_t columns;
  int64_t stride;  // Of `x` and of `y`.
  const float* x;
  float* y;
  float scale = 1;
  const float* shift = nullptr;  // Optional.
  int64_t shift_stride = 0;
};

struct SoftmaxRoutines {
  void (*run)(const SoftmaxRows& rows);
};

inline constexpr Routines<SoftmaxRoutines> softmax_routines{"softmax_routines"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_SOFTMAX_ROWS_H_
