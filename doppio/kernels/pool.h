#ifndef DOPPIO_KERNELS_POOL_H_
#define DOPPIO_KERNELS_POOL_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/window.h"

namespace doppio::kernels {

// Caffe2's maximum has several rules for NaN. This one is that of its small NCHW windows.
enum class PoolKind : uint8_t {
  kMax,                 // A NaN counts only if it is the first of its window.
  kAverage,             // Over the taps inside the image.
  kAverageWithPadding,  // Over all taps.
  kSum,
};

struct Pooling {
  PoolKind kind = PoolKind::kMax;
  bool channels_last = false;
  int64_t batch = 0;
  int64_t channels = 1;
  Window window;  // Not dilated.
};

// A window that misses the image has the maximum -infinity and the `kAverage` NaN.
inline constexpr DispatchStub<KernelStatus(Context&, const Pooling&, const float* x, float* y)>
    pool{"pool"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_POOL_H_
