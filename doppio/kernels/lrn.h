// Local response normalization across channels.

#ifndef DOPPIO_KERNELS_LRN_H_
#define DOPPIO_KERNELS_LRN_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/axis_view.h"

namespace doppio::kernels {

// The window of channel c is the `size` channels from c - (size - 1) / 2, as far as they exist.
struct LrnOptions {
  int64_t size;
  float alpha;
  float beta;
  float bias;
};

// base = bias + alpha / size * (the window's sum of squares), and y = x * base^-beta, with the
// channels along the axis. `y` may be `x`, and `base` may be null.
inline constexpr DispatchStub<KernelStatus(Context&, const AxisView& view,
                                           const LrnOptions& options, const float* x, float* y,
                                           float* base)>
    lrn{"lrn"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_LRN_H_
