// Between a camera's pixels and a net's planes.

#ifndef DOPPIO_KERNELS_PIXELS_H_
#define DOPPIO_KERNELS_PIXELS_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/axis_view.h"

namespace doppio::kernels {

inline constexpr int kColorPlanes = 3;
inline constexpr int kBgraBytes = 4;

// From x[batch, pixels, 4] to y[batch, 3, pixels], less each colour's mean.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t batch, int64_t pixels,
                                           const uint8_t* x, const float* mean, float* y)>
    unpack_bgra{"unpack_bgra"};

// The reverse. It clamps and truncates, makes 0 of a NaN, and makes every pixel opaque.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t batch, int64_t pixels, const float* x,
                                           const float* mean, uint8_t* y)>
    pack_bgra{"pack_bgra"};

// y = (x - mean[c]) / deviation[c], with c along the axis. `y` may be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, const AxisView& view, const float* x,
                                           const float* mean, const float* deviation, float* y)>
    standardize_planes{"standardize_planes"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_PIXELS_H_
