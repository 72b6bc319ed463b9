// Normalizations with a scale and a shift for each channel: group, instance and batch.

#ifndef DOPPIO_KERNELS_CHANNEL_NORM_H_
#define DOPPIO_KERNELS_CHANNEL_NORM_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/axis_view.h"

namespace doppio::kernels {

// The tensor is [batch, channels, pixels], or [batch, pixels, channels].
struct GroupNormalization {
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t pixels = 0;
  int64_t groups = 1;  // It divides `channels`. Instance normalization has one for each channel.
  bool channels_last = false;
  float epsilon = 0;
  const float* gamma = nullptr;        // [channels], or null for ones.
  const float* beta = nullptr;         // [channels], or null for zeros.
  float* mean = nullptr;               // Optional output, [batch, groups].
  float* inverse_deviation = nullptr;  // Likewise: 1 / sqrt(variance + epsilon).
};

// Gives each group of each image mean 0 and variance 1, then scales and shifts. `y` may be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, const GroupNormalization& norm, const float* x,
                                           float* y)>
    group_norm{"group_norm"};

// Each array has an element for each channel.
struct BatchNormalization {
  float epsilon;
  const float* gamma;
  const float* beta;
  const float* mean;
  const float* variance;
};

// y = (x - mean) / sqrt(variance + epsilon) * gamma + beta, with the channels along the axis. `y`
// may be `x`.
inline constexpr DispatchStub<KernelStatus(
    Context&, const AxisView& view, const BatchNormalization& norm, const float* x, float* y)>
    batch_norm{"batch_norm"};

struct BatchTraining {
  float momentum;
  // If `sums` is not null, the statistics come from these totals over `batches` batches like x.
  int64_t batches;
  const float* sums;
  const float* sums_of_squares;
  // Outputs.
  float* running_mean;
  float* running_variance;
  float* batch_mean;
  float* batch_inverse_deviation;
};

// The same with the statistics of the batch, which is not empty. Those of `norm` are the running
// ones before it.
inline constexpr DispatchStub<KernelStatus(Context&, const AxisView& view,
                                           const BatchNormalization& norm,
                                           const BatchTraining& training, const float* x, float* y)>
    batch_norm_training{"batch_norm_training"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CHANNEL_NORM_H_
