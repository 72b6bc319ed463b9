// Pooling of channels-last uint8 images.

#ifndef DOPPIO_KERNELS_INT8_POOL_H_
#define DOPPIO_KERNELS_INT8_POOL_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/int8.h"
#include "doppio/kernels/window.h"

namespace doppio::kernels {

enum class Int8Pooling : uint8_t {
  kMax,                 // Keeps the input's scale: of `output`, only `lowest` counts.
  kMaxWithEdges,        // The same, but a window that misses the image gets its nearest pixels.
  kAverage,             // Over the taps inside the image.
  kAverageWithPadding,  // Over all taps, with padding as zeros.
};

struct Int8PoolProblem {
  // A sum of more pixels than this might not fit in 32 bits.
  static constexpr int64_t kMaxAveragedPixels = 1 << 23;

  Int8Pooling pooling = Int8Pooling::kMax;
  int64_t batch = 0;
  int64_t channels = 0;
  Window window;
  int32_t input_zero_point = 0;
  Requantization output;  // Of the average.
};

inline constexpr DispatchStub<KernelStatus(Context&, const Int8PoolProblem&, const uint8_t* x,
                                           uint8_t* y)>
    int8_pool{"int8_pool"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_INT8_POOL_H_
