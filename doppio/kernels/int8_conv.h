// Convolution of channels-last uint8 images. A fully connected layer is one with a 1x1 window.
//
// The sums of (x - input_zero_point) * (w - filter_zero_point) are exact in 32 bits, and padding
// stands for zero.

#ifndef DOPPIO_KERNELS_INT8_CONV_H_
#define DOPPIO_KERNELS_INT8_CONV_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "doppio/context/dispatch_stub.h"
#include "doppio/context/packing.h"
#include "doppio/kernels/int8.h"
#include "doppio/kernels/window.h"

namespace doppio::kernels {

// No size but the batch's and the input image's is 0.
struct Int8ConvProblem {
  int64_t batch = 0;
  int64_t groups = 1;
  int64_t group_inputs = 1;  // Channels.
  int64_t group_outputs = 1;
  Window window;
  int32_t input_zero_point = 0;
  int32_t filter_zero_point = 0;
  Requantization output;
  // If set, `a` is the requantized result and `b` the residual.
  std::optional<Int8Addition> residual;
  // Tests clear it to reach the code of CPUs that have no such instructions.
  bool use_dot_product_instructions = true;
};

struct Int8ConvData {
  const uint8_t* x = nullptr;
  const void* packed_filter = nullptr;
  const int32_t* bias = nullptr;      // Optional.
  const uint8_t* residual = nullptr;  // Laid out like `y`, which it may be.
  uint8_t* y = nullptr;
};

class Int8ConvKernel {
 public:
  virtual ~Int8ConvKernel() = default;

  virtual std::shared_ptr<const Packing> filter_packing() const = 0;
  virtual KernelStatus Run(Context& context, const Int8ConvData& data) const = 0;
};

using Int8ConvPlanner = DispatchStub<KernelStatus(Context&, const Int8ConvProblem&,
                                                  std::unique_ptr<Int8ConvKernel>& kernel)>;

// The filter is [groups * group_outputs, taps, group_inputs].
inline constexpr Int8ConvPlanner plan_int8_conv{"plan_int8_conv"};

// Tap `t` of input `i` adds to output `i * stride + t - pad_begin`. There is one group, no dilation
// and no residual, and the filter is [group_inputs, taps, group_outputs].
inline constexpr Int8ConvPlanner plan_int8_conv_transpose{"plan_int8_conv_transpose"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_INT8_CONV_H_
