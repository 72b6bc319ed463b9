// A tensor as a kernel that works along one axis sees it.

#ifndef DOPPIO_KERNELS_AXIS_VIEW_H_
#define DOPPIO_KERNELS_AXIS_VIEW_H_

#include <cstdint>

#include "doppio/base/integers.h"

namespace doppio::kernels {

// The shape [outer, size, inner].
struct AxisView {
  DOPPIO_HOST_DEVICE int64_t count() const { return outer * size * inner; }

  // A line is the `size` elements along the axis at one place of [outer, inner].
  DOPPIO_HOST_DEVICE int64_t lines() const { return outer * inner; }
  DOPPIO_HOST_DEVICE int64_t LineStart(int64_t line) const {
    return line / inner * size * inner + line % inner;
  }

  int64_t outer = 1;
  int64_t size = 1;
  int64_t inner = 1;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_AXIS_VIEW_H_
