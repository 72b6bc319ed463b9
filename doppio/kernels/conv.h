// Convolution of channels-last images. A fully connected layer is the case of a one-tap window.

#ifndef DOPPIO_KERNELS_CONV_H_
#define DOPPIO_KERNELS_CONV_H_

#include <cstdint>
#include <limits>
#include <memory>

#include "doppio/context/dispatch_stub.h"
#include "doppio/context/packing.h"
#include "doppio/kernels/window.h"

namespace doppio::kernels {

// The order of a filter's axes. I and O are input and output channels, and the first axis also
// counts the groups.
enum class FilterOrder : uint8_t {
  kOutputInputTaps,
  kOutputTapsInput,
  kInputOutputTaps,
  kInputTapsOutput,
};

// Whether each output pixel comes from the input pixel in its place, and from no other.
inline bool IsPointwise(const Window& window) {
  bool pointwise = true;
  for (const WindowAxis& axis : window.axes) {
    pointwise &= axis.kernel == 1 && axis.pad_begin == 0 && axis.input == axis.output &&
                 (axis.stride == 1 || axis.input == 1);
  }
  return pointwise;
}

// The batch, the channels and the output pixels are not empty.
struct ConvShape {
  int64_t group_inputs() const { return input_channels / groups; }
  int64_t group_outputs() const { return output_channels / groups; }

  friend bool operator==(const ConvShape&, const ConvShape&) = default;

  int64_t batch = 1;
  int64_t groups = 1;
  int64_t input_channels = 1;
  int64_t output_channels = 1;
  // From one pixel to the next: more than the channels where they are part of a wider image's.
  int64_t input_stride = 1;
  int64_t output_stride = 1;
  Window window;
  FilterOrder filter_order = FilterOrder::kOutputInputTaps;
  // Whether `ConvOperands::input_map` applies. Then the window is pointwise.
  bool maps_input = false;
};

// value -> clamp(value * scale[channel] + shift[channel] + residual, low, high), with NaN kept.
// What is null is left out, but a scale comes with a shift.
struct Epilogue {
  bool clamps() const {
    return low > -std::numeric_limits<float>::infinity() ||
           high < std::numeric_limits<float>::infinity();
  }

  // As seen from the output element `offset`, which is in `channel`.
  Epilogue At(int64_t offset, int64_t channel) const {
    return {scale ? scale + channel : nullptr, shift ? shift + channel : nullptr,
            residual ? residual + offset : nullptr, low, high};
  }

  const float* scale = nullptr;
  const float* shift = nullptr;
  const float* residual = nullptr;  // Laid out as the output, which it may be.
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

struct ConvOperands {
  const float* x;
  const void* filter;  // As the kernel's packing makes it.
  float* y;
  float* scratch;
  Epilogue epilogue;
  Epilogue input_map;  // Applied to each input channel first. It has no residual.
  // The filter before packing, for a kernel that `reads_given_filter`.
  const float* given_filter = nullptr;
};

// A convolution whose algorithm and blocking are chosen, for one shape and one context.
class ConvKernel {
 public:
  virtual ~ConvKernel() = default;

  virtual std::shared_ptr<const Packing> packing() const = 0;
  virtual int64_t scratch_floats() const = 0;
  virtual bool reads_given_filter() const { return false; }  // Only on the CPU.
  virtual KernelStatus Run(Context& context, const ConvOperands& operands) const = 0;
};

using ConvPlanner = KernelStatus(Context&, const ConvShape& shape,
                                 std::unique_ptr<ConvKernel>& kernel);

// For filters whose first axis is the output channels, or any filter with one group.
inline constexpr DispatchStub<ConvPlanner> plan_conv{"plan_conv"};

// Tap `t` of input `i` adds to output `i * stride + t - pad_begin`. The filter's first axis is the
// input channels.
inline constexpr DispatchStub<ConvPlanner> plan_conv_transpose{"plan_conv_transpose"};

// The epilogue of a zero sum, for `pixels` of `channels`: what a product over nothing gives.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t pixels, int64_t channels,
                                           const Epilogue& epilogue, float* y)>
    empty_sum{"empty_sum"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CONV_H_
