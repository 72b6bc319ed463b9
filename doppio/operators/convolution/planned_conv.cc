#include "doppio/operators/convolution/planned_conv.h"

#include "doppio/kernels/transpose.h"

namespace doppio {

kernels::ConvShape PlannedConv::Product(int64_t rows, int64_t inputs, int64_t outputs,
                                        bool outputs_are_rows) {
  return {.batch = rows,
          .input_channels = inputs,
          .output_channels = outputs,
          .input_stride = inputs,
          .output_stride = outputs,
          .filter_order = outputs_are_rows ? kernels::FilterOrder::kOutputInputTaps
                                           : kernels::FilterOrder::kInputOutputTaps};
}

absl::Status PlannedConv::Prepare(Context& context, const kernels::ConvShape& shape, Weight* filter,
                                  Order order) {
  transposes_ = order == Order::kNchw;
  if (shape != shape_) kernel_.reset();
  shape_ = shape;
  const bool empty = shape.batch == 0 || shape.input_channels == 0 || shape.output_channels == 0 ||
                     shape.window.output_pixels() == 0;
  if (empty) return absl::OkStatus();
  if (!kernel_) DOPPIO_RETURN_IF_ERROR(AsStatus(planner_(context, shape, kernel_)));
  DOPPIO_RETURN_IF_ERROR(
      given_filter_.Prepare(context, kernel_->reads_given_filter() ? filter : nullptr, nullptr));
  return filter_.Prepare(context, filter, kernel_->packing());
}

absl::Status PlannedConv::Run(Context& context, const float* x, const Tensor& filter,
                              const kernels::Epilogue& epilogue, float* y,
                              const kernels::Epilogue& input_map) {
  const int64_t inputs = shape_.window.input_pixels();
  const int64_t outputs = shape_.window.output_pixels();
  if (!kernel_) {
    return AsStatus(
        kernels::empty_sum(context, shape_.batch * outputs, shape_.output_channels, epilogue, y));
  }
  DOPPIO_ASSIGN_OR_RETURN(const void* packed, filter_.Get(context, filter));
  DOPPIO_ASSIGN_OR_RETURN(const void* given, given_filter_.Get(context, filter));

  constexpr int64_t kAlignment = 16;
  const auto room = [&](int64_t pixels, int64_t channels) {
    const bool same_in_both_orders = pixels == 1 || channels == 1;
    if (!transposes_ || same_in_both_orders) return int64_t{0};
    return RoundUp(shape_.batch * pixels * channels, kAlignment);
  };
  const int64_t x_room = room(inputs, shape_.input_channels);
  const int64_t y_room = room(outputs, shape_.output_channels);
  auto* scratch = context.Scratch<float>(x_room + y_room + kernel_->scratch_floats());
  if (scratch == nullptr) return KernelError(KernelStatus::kOutOfMemory);

  if (x_room > 0) {
    DOPPIO_RETURN_IF_ERROR(AsStatus(
        kernels::Transpose(context, shape_.batch, shape_.input_channels, inputs, x, scratch)));
    x = scratch;
  }
  float* result = y_room > 0 ? scratch + x_room : y;
  DOPPIO_RETURN_IF_ERROR(AsStatus(kernel_->Run(
      context, {x, packed, result, scratch + x_room + y_room, epilogue, input_map,
                kernel_->reads_given_filter() ? static_cast<const float*>(given) : nullptr})));
  if (y_room == 0) return absl::OkStatus();
  return AsStatus(
      kernels::Transpose<float>(context, shape_.batch, outputs, shape_.output_channels, result, y));
}

}  // namespace doppio
