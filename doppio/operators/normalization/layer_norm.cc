// Normalizations of each feature vector: LayerNorm, RMSNorm, Normalize and NormalizeL1.

#include "doppio/kernels/layer_norm.h"

#include "doppio/operators/normalization/channels.h"
#include "doppio/operators/normalization/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// Normalizes the rows of X, seen as a matrix split at `axis`.
class RowNorm : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    const Shape& shape = in[0].shape();
    DOPPIO_REQUIRE(shape.rank() >= 2, "X needs at least 2 axes, but is ", shape);
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    norm_.dtype = in[0].dtype();
    norm_.rows = shape.Count(0, axis);
    norm_.columns = shape.CountFrom(axis);
    out[0] = in[0];
    Shape statistics = shape.Slice(0, axis);
    if (norm_.centered) statistics.Append(1);
    for (int index = 1; index < out.size(); ++index) out[index] = in[0].WithShape(statistics);
    return CheckParameterCounts(in, 1, affine_ ? 3 : 1, norm_.columns, "feature");
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    const auto output = [&](int index) { return out.has(index) ? out[index].raw_data() : nullptr; };
    if (affine_) {
      norm_.gamma = in[1].raw_data();
      norm_.beta = in[2].raw_data();
    }
    (norm_.centered ? norm_.mean : norm_.inverse_deviation) = output(1);
    norm_.deviation = output(2);
    return AsStatus(kernels::layer_norm(context, norm_, in[0].raw_data(), out[0].raw_data()));
  }

 protected:
  RowNorm(Arguments& args, const kernels::LayerNormalization& norm, bool affine)
      : axis_(args.Int("axis", 1)), affine_(affine), norm_(norm) {
    args.Require(!affine || args.input_count() == 3,
                 "elementwise_affine needs the inputs gamma and beta");
  }

 private:
  int64_t axis_;
  bool affine_;
  kernels::LayerNormalization norm_;
};

class LayerNorm final : public RowNorm {
 public:
  explicit LayerNorm(Arguments& args)
      : RowNorm(args, {.epsilon = args.Float("epsilon", 1e-5F)},
                args.Bool("elementwise_affine", false)) {}
};

class RmsNorm final : public RowNorm {
 public:
  explicit RmsNorm(Arguments& args)
      : RowNorm(args, {.epsilon = args.Float("eps", 0), .centered = false}, /*affine=*/true) {}
};

class Normalize final : public Operator {
 public:
  Normalize(Arguments& args, kernels::VectorNorm norm) : axis_(args.Int("axis", -1)), norm_(norm) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const int axis, in[0].shape().Axis(axis_));
    view_ = ViewAlong(in[0].shape(), axis);
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(
        kernels::unit_norm(context, view_, norm_, in[0].data<float>(), out[0].data<float>()));
  }

 private:
  int64_t axis_;
  kernels::VectorNorm norm_;
  kernels::AxisView view_;
};

}  // namespace

void RegisterLayerNorm(OperatorRegistry& registry) {
  registry
      .Add<LayerNorm>("LayerNorm",
                      "Standardizes each row of X, seen as a matrix split at `axis`, and with "
                      "`elementwise_affine` scales and shifts it.")
      .Input("X", kRealTypes, kInPlace)
      .Input("gamma", kRealTypes, kOptional | kSameType | kParameter)
      .Input("beta", kRealTypes, kOptional | kSameType | kParameter)
      .Output("Y")
      .Output("mean", kOptional)
      .Output("std", kOptional)
      .Calls(kernels::layer_norm);
  registry
      .Add<RmsNorm>("RMSNorm",
                    "Divides each row of X, seen as a matrix split at `axis`, by its root mean "
                    "square, then scales and shifts it.")
      .Input("X", kRealTypes, kInPlace)
      .Input("gamma", kRealTypes, kSameType | kParameter)
      .Input("beta", kRealTypes, kSameType | kParameter)
      .Output("Y")
      .Output("inv_rms", kOptional)
      .Calls(kernels::layer_norm);
  const auto add_normalize = [&](const char* name, const char* doc, kernels::VectorNorm norm) {
    registry.Add<Normalize>(name, doc, norm)
        .Input("X", DType::kFloat, kInPlace)
        .Output("Y")
        .Calls(kernels::unit_norm);
  };
  add_normalize("Normalize", "Divides X by its L2 norm along `axis`.", kernels::VectorNorm::kL2);
  add_normalize("NormalizeL1", "Divides X by its L1 norm along `axis`.", kernels::VectorNorm::kL1);
}

}  // namespace doppio
