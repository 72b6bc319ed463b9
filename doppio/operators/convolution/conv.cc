#include <algorithm>
#include <optional>

#include "doppio/kernels/strided_copy.h"
#include "doppio/operators/band.h"
#include "doppio/operators/convolution/output_stage.h"
#include "doppio/operators/convolution/planned_conv.h"
#include "doppio/operators/convolution/register.h"
#include "doppio/operators/fused.h"
#include "doppio/operators/registry.h"
#include "doppio/operators/window.h"

namespace doppio {
namespace {

class Conv final : public Operator, public BandOperator {
 public:
  Conv(Arguments& args, WindowKind kind, Fusion fusion)
      : transposed_(kind == WindowKind::kTransposed),
        window_(args, kind),
        groups_(args.Int("group", 1)),
        filter_order_(fusion == Fusion::kPasses && !args.Bool(fused::kFilterIsNhwc, false)
                          ? Order::kNchw
                          : window_.order()),
        stage_(args, fusion),
        conv_(transposed_ ? kernels::plan_conv_transpose : kernels::plan_conv) {
    args.Require(groups_ > 0, "`group` must be positive, but is ", groups_);
    if (fusion != Fusion::kPasses) return;
    if (args.Has(fused::kFirstInput)) first_input_ = args.Int(fused::kFirstInput, 0);
    input_map_.low = args.Float(fused::kInputLow, input_map_.low);
    input_map_.high = args.Float(fused::kInputHigh, input_map_.high);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& x = in[0].shape();
    const Shape& filter = in[1].shape();
    DOPPIO_REQUIRE(x.rank() >= 3 && filter.rank() == x.rank(),
                   "the input and the filter must have the same number of axes, at least 3");
    // A filter's first axis spans all groups, and its other channel axis one.
    const int64_t spanning = filter[0];
    const int64_t grouped = SaturatingMultiply(ChannelsOf(filter, filter_order_), groups_);
    const int64_t outputs = transposed_ ? grouped : spanning;
    const int64_t x_channels = ChannelsOf(x, window_.order());
    const int64_t inputs =
        first_input_ ? std::min(x_channels - *first_input_, grouped) : x_channels;
    DOPPIO_REQUIRE(inputs == (transposed_ ? spanning : grouped), "the input has ", inputs,
                   " channels, but the filter takes ", transposed_ ? spanning : grouped);
    DOPPIO_REQUIRE(spanning % groups_ == 0, groups_, " groups do not divide the filter's ",
                   spanning, " channels");
    DOPPIO_ASSIGN_OR_RETURN(const kernels::Window window,
                            window_.Resolve(x, SpatialShape(filter, filter_order_)));

    const Shape sums = ImageShape(x[0], outputs, window, x.rank() - 2, window_.order());
    DOPPIO_ASSIGN_OR_RETURN(out[0], stage_.Reshape(in, sums, outputs));
    shape_ = {.batch = x[0],
              .groups = groups_,
              .input_channels = inputs,
              .output_channels = outputs,
              .input_stride = x_channels,
              .output_stride = ChannelsOf(out[0].shape(), window_.order()),
              .window = window,
              .filter_order = KernelFilterOrder(),
              .maps_input = in.has(fused::kInputScale)};
    DOPPIO_REQUIRE(
        !shape_.maps_input || (IsPointwise(window) && in[fused::kInputScale].count() == inputs),
        "the input map does not fit");
    return absl::OkStatus();
  }

  absl::Status Prepare(Context& context, Weights weights) override {
    return conv_.Prepare(context, shape_, weights[1], window_.order());
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const auto target, stage_.Begin(context, in, out[0]));
    return conv_.Run(context, FirstInputOf(in[0].data<float>()), in[1], target.epilogue, target.y,
                     InputMapOf(in));
  }

  kernels::WindowAxis Down() const override { return shape_.window.height(); }

  absl::StatusOr<Band> PrepareBand(Context& context, Weights weights,
                                   const kernels::WindowAxis& down) const override {
    kernels::ConvShape shape = shape_;
    shape.batch = 1;
    shape.window.axes[1] = down;
    const auto conv = std::make_shared<PlannedConv>();
    DOPPIO_RETURN_IF_ERROR(conv->Prepare(context, shape, weights[1]));
    return [this, conv](Context& own, Inputs in, const float* x, float* y, int64_t offset) {
      return conv->Run(own, FirstInputOf(x), in[1], stage_.EpilogueOf(in).At(offset, 0), y,
                       InputMapOf(in));
    };
  }

 private:
  const float* FirstInputOf(const float* x) const {
    const bool is_empty = shape_.batch == 0 || shape_.window.input_pixels() == 0;
    return is_empty ? x : x + first_input_.value_or(0);
  }

  kernels::Epilogue InputMapOf(Inputs in) const {
    kernels::Epilogue map = input_map_;
    map.scale = in.data_or_null<float>(fused::kInputScale);
    map.shift = in.data_or_null<float>(fused::kInputShift);
    return map;
  }

  kernels::FilterOrder KernelFilterOrder() const {
    using enum kernels::FilterOrder;
    if (filter_order_ == Order::kNchw) return transposed_ ? kInputOutputTaps : kOutputInputTaps;
    return transposed_ ? kInputTapsOutput : kOutputTapsInput;
  }

  bool transposed_;
  WindowArguments window_;
  int64_t groups_;
  Order filter_order_;
  OutputStage stage_;
  PlannedConv conv_;
  kernels::ConvShape shape_;
  std::optional<int64_t> first_input_;
  kernels::Epilogue input_map_;
};

}  // namespace

void RegisterConv(OperatorRegistry& registry) {
  const auto add = [&](std::string_view name, std::string_view doc, WindowKind kind,
                       Fusion fusion) {
    Schema& schema = registry.Add<Conv>(name, doc, kind, fusion);
    schema.Calls(kind == WindowKind::kTransposed ? kernels::plan_conv_transpose
                                                 : kernels::plan_conv);
    if (fusion == Fusion::kPasses) {
      OutputStage::DescribeFused(schema);
      return;
    }
    schema.Input("X", DType::kFloat)
        .Input("filter", DType::kFloat, kParameter | kPacked)
        .Input("bias", DType::kFloat, kParameter | kOptional)
        .Output("Y")
        .Calls(kernels::copy_strided);
  };
  using enum WindowKind;
  add("Conv", "Convolution over one to three axes, in groups.", kConvolution, Fusion::kNone);
  for (const char* name : {"Conv1D", "Conv2D", "Conv3D"}) {
    add(name, "Another name for Conv.", kConvolution, Fusion::kNone);
  }
  add("ConvRelu", "Conv, then Relu.", kConvolution, Fusion::kRelu);
  add("ConvTranspose", "Transposed convolution, in groups.", kTransposed, Fusion::kNone);
  add(fused::kConv, "Conv with an epilogue.", kConvolution, Fusion::kPasses);
  add(fused::kConvTranspose, "ConvTranspose with an epilogue.", kTransposed, Fusion::kPasses);
}

}  // namespace doppio
