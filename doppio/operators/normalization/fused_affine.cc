#include "doppio/kernels/affine.h"
#include "doppio/operators/fused.h"
#include "doppio/operators/normalization/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class FusedAffine final : public Operator {
 public:
  explicit FusedAffine(Arguments& args) : axis_(args.RequiredInt("axis")) {
    map_.low = args.Float(fused::kLow, map_.low);
    map_.high = args.Float(fused::kHigh, map_.high);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    DOPPIO_REQUIRE(shape[axis] == in[1].count(), "the input has other channels");
    view_ = {shape.Count(0, axis), shape[axis], shape.CountFrom(axis + 1)};
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    map_.scale = in[1].data<float>();
    map_.shift = in[2].data<float>();
    return AsStatus(
        kernels::affine(context, view_, map_, in[0].data<float>(), out[0].data<float>()));
  }

 private:
  int64_t axis_;
  kernels::AxisView view_;
  kernels::ChannelAffine map_{};
};

}  // namespace

void RegisterFusedAffine(OperatorRegistry& registry) {
  registry.Add<FusedAffine>(fused::kAffine, "A scale, a shift and a clamp for each channel.")
      .Input("X", DType::kFloat, kInPlace)
      .Input("scale", DType::kFloat, kParameter)
      .Input("shift", DType::kFloat, kParameter)
      .Output("Y")
      .Is(kInternal)
      .Calls(kernels::affine);
}

}  // namespace doppio
