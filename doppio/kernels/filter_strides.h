// Where the elements of a convolution's filter are, before it is packed.

#ifndef DOPPIO_KERNELS_FILTER_STRIDES_H_
#define DOPPIO_KERNELS_FILTER_STRIDES_H_

#include <cstdint>

#include "doppio/kernels/conv.h"

namespace doppio::kernels {

// The distances along a filter's axes, within one group.
struct FilterStrides {
  static FilterStrides Of(const ConvShape& shape);

  int64_t output;
  int64_t input;
  int64_t tap;
};

inline FilterStrides FilterStrides::Of(const ConvShape& shape) {
  const int64_t outputs = shape.group_outputs();
  const int64_t inputs = shape.group_inputs();
  const int64_t taps = shape.window.taps();
  switch (shape.filter_order) {
    case FilterOrder::kOutputInputTaps:
      return {.output = inputs * taps, .input = taps, .tap = 1};
    case FilterOrder::kOutputTapsInput:
      return {.output = inputs * taps, .input = 1, .tap = inputs};
    case FilterOrder::kInputOutputTaps:
      return {.output = taps, .input = outputs * taps, .tap = 1};
    case FilterOrder::kInputTapsOutput:
      break;
  }
  return {.output = 1, .input = outputs * taps, .tap = outputs};
}

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_FILTER_STRIDES_H_
