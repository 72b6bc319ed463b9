// What all operators share that multiply their input by a filter.

#ifndef DOPPIO_OPERATORS_CONVOLUTION_PLANNED_CONV_H_
#define DOPPIO_OPERATORS_CONVOLUTION_PLANNED_CONV_H_

#include <memory>

#include "doppio/kernels/conv.h"
#include "doppio/operators/packed_input.h"

namespace doppio {

// A kernel for one shape, with its packed filter. Unlike a kernel, it takes empty tensors, and
// images whose channels come first.
class PlannedConv {
 public:
  using Planner = DispatchStub<kernels::ConvPlanner>;

  explicit PlannedConv(const Planner& planner = kernels::plan_conv) : planner_(planner) {}

  // The shape of [rows, inputs] times a matrix with `outputs` columns, or with as many rows.
  static kernels::ConvShape Product(int64_t rows, int64_t inputs, int64_t outputs,
                                    bool outputs_are_rows);

  // `filter` may be null. With NCHW, pixels are not strided and there is no residual.
  absl::Status Prepare(Context& context, const kernels::ConvShape& shape, Weight* filter,
                       Order order = Order::kNhwc);

  absl::Status Run(Context& context, const float* x, const Tensor& filter,
                   const kernels::Epilogue& epilogue, float* y,
                   const kernels::Epilogue& input_map = {});

 private:
  Planner planner_;
  kernels::ConvShape shape_;
  bool transposes_ = false;
  std::unique_ptr<kernels::ConvKernel> kernel_;
  PackedInput filter_;
  PackedInput given_filter_;  // For a kernel that asks for it.
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_CONVOLUTION_PLANNED_CONV_H_
