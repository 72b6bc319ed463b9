// Bilinear resizing with aligned corners.

#ifndef DOPPIO_KERNELS_BILINEAR_H_
#define DOPPIO_KERNELS_BILINEAR_H_

#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// The two input positions between which an output position lies.
struct LinearTaps {
  DOPPIO_HOST_DEVICE float Blend(float at_low, float at_high) const {
    return (1 - fraction) * at_low + fraction * at_high;
  }

  int64_t low;
  int64_t high;
  float fraction;
};

struct LinearAxis {
  DOPPIO_HOST_DEVICE LinearTaps operator()(int64_t position) const {
    const int64_t last = input - 1;
    const float step = output > 1 ? static_cast<float>(last) / static_cast<float>(output - 1) : 0;
    const float source = step * static_cast<float>(position);
    const auto whole = static_cast<int64_t>(source);
    const int64_t low = whole < last ? whole : last;
    return {low, low < last ? low + 1 : last, source - static_cast<float>(low)};
  }

  int64_t input = 1;
  int64_t output = 1;
};

// Images of [planes, height, width].
struct BilinearPlan {
  int64_t planes = 0;
  LinearAxis height;
  LinearAxis width;
};

inline constexpr DispatchStub<KernelStatus(Context&, const BilinearPlan& plan, const float* x,
                                           float* y)>
    resize_bilinear{"resize_bilinear"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_BILINEAR_H_
