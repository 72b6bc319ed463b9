// A scale and a shift for each channel.

#ifndef DOPPIO_KERNELS_AFFINE_H_
#define DOPPIO_KERNELS_AFFINE_H_

#include <limits>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/axis_view.h"

namespace doppio::kernels {

struct ChannelAffine {
  const float* scale;
  const float* shift;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

// y = clamp(x * scale[c] + shift[c], low, high), with c along the axis. NaN stays. `y` may be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, const AxisView& view, const ChannelAffine& map,
                                           const float* x, float* y)>
    affine{"affine"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_AFFINE_H_
