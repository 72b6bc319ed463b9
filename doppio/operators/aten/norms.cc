// PyTorch's layer and group normalization. The weight and the bias are optional.

#include "doppio/kernels/channel_norm.h"
#include "doppio/kernels/layer_norm.h"
#include "doppio/operators/aten/calls.h"

namespace doppio::aten {
namespace {

absl::Status CheckWeightAndBias(InputSpecs in, const Shape& shape) {
  const TensorSpec wanted(shape, in[0].dtype());
  for (int i = 1; i < in.size(); ++i) {
    DOPPIO_REQUIRE(in[i] == wanted, "weight and bias must be ", wanted, ", but one is ", in[i]);
  }
  return absl::OkStatus();
}

class LayerNorm final : public Operator {
 public:
  explicit LayerNorm(Arguments& args) : normalized_(args.Ints("normalized_shape")) {
    norm_.epsilon = args.Float("eps", 1e-5F);
    args.Bool("cudnn_enable", false);  // Only a hint.
    args.Require(normalized_.rank() > 0, "'normalized_shape' must have at least one size");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckType(in[0], kRealTypes, "the input"));
    const Shape& shape = in[0].shape();
    const int axis = shape.rank() - normalized_.rank();
    DOPPIO_REQUIRE(axis >= 0 && shape.SliceFrom(axis) == normalized_, shape,
                   " does not end with normalized_shape ", normalized_);
    norm_.dtype = in[0].dtype();
    norm_.rows = shape.Count(0, axis);
    norm_.columns = normalized_.count();
    out[0] = in[0];
    return CheckWeightAndBias(in, normalized_);
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (in[0].count() == 0) return absl::OkStatus();
    norm_.gamma = in.has(1) ? in[1].raw_data() : nullptr;
    norm_.beta = in.has(2) ? in[2].raw_data() : nullptr;
    return AsStatus(kernels::layer_norm(context, norm_, in[0].raw_data(), out[0].raw_data()));
  }

 private:
  Shape normalized_;
  kernels::LayerNormalization norm_;
};

class GroupNorm final : public Operator {
 public:
  explicit GroupNorm(Arguments& args) {
    norm_.groups = args.RequiredInt("num_groups");
    norm_.epsilon = args.Float("eps", 1e-5F);
    args.Bool("cudnn_enabled", false);  // Only a hint.
    args.Require(norm_.groups > 0, "num_groups must be positive, but is ", norm_.groups);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckType(in[0], DType::kFloat, "the input"));
    const Shape& shape = in[0].shape();
    DOPPIO_REQUIRE(shape.rank() >= 2 && shape[1] % norm_.groups == 0, norm_.groups,
                   " groups do not divide the second axis of ", shape);
    norm_.batch = shape[0];
    norm_.channels = shape[1];
    norm_.pixels = shape.CountFrom(2);
    out[0] = in[0];
    return CheckWeightAndBias(in, {norm_.channels});
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (in[0].count() == 0) return absl::OkStatus();
    norm_.gamma = in.data_or_null<float>(1);
    norm_.beta = in.data_or_null<float>(2);
    return AsStatus(kernels::group_norm(context, norm_, in[0].data<float>(), out[0].data<float>()));
  }

 private:
  kernels::GroupNormalization norm_;
};

}  // namespace

std::unique_ptr<Operator> MakeLayerNorm(Arguments& args) {
  return std::make_unique<LayerNorm>(args);
}
std::unique_ptr<Operator> MakeGroupNorm(Arguments& args) {
  return std::make_unique<GroupNorm>(args);
}

}  // namespace doppio::aten
