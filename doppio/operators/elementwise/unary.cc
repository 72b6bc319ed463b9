// Mathematical functions of one tensor.

#include <limits>

#include "doppio/operators/elementwise/pointwise.h"
#include "doppio/operators/elementwise/register.h"

namespace doppio {
namespace {

using kernels::Function;

Function ReadScale(Arguments& args) { return fn::Scale{args.Float("scale", 1)}; }

Function ReadReplaceNan(Arguments& args) { return fn::ReplaceNan{args.Float("value", 0)}; }

Function ReadClip(Arguments& args) {
  using Limits = std::numeric_limits<float>;
  return fn::Clip{args.Float("min", Limits::lowest()), args.Float("max", Limits::max())};
}

Function ReadLogit(Arguments& args) {
  const float margin = args.Float("eps", 1e-6F);
  args.Require(margin > 0 && margin < 0.5F, "`eps` must be between 0 and 0.5, not ", margin);
  return fn::Logit{margin};
}

Function ReadMod(Arguments& args) {
  const int64_t divisor = args.RequiredInt("divisor");
  args.Require(divisor != 0, "`divisor` is 0");
  return fn::Mod{divisor, args.Bool("sign_follow_divisor", false)};
}

class ScaleBlobs final : public Operator {
 public:
  explicit ScaleBlobs(Arguments& args) : scale_(ReadScale(args)) {
    args.Require(args.input_count() == args.output_count(), "it has ", args.input_count(),
                 " inputs, but ", args.output_count(), " outputs");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    for (int i = 0; i < in.size(); ++i) out[i] = in[i];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    for (int i = 0; i < in.size(); ++i) {
      DOPPIO_RETURN_IF_ERROR(AsStatus(kernels::unary(context, scale_, DType::kFloat, in[i].count(),
                                                     in[i].raw_data(), out[i].raw_data())));
    }
    return absl::OkStatus();
  }

 private:
  Function scale_;
};

// Clips all of a tensor, or with a sparse gradient only the rows that it touches.
class EnsureClipped final : public UnaryOperator {
 public:
  explicit EnsureClipped(Arguments& args) : EnsureClipped(ReadClip(args)) {
    args.Require(args.input_count() != 2, "`indices` needs a gradient after it");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    if (in.has(1) && in[1].count() > 0) {
      DOPPIO_REQUIRE(
          in[0].rank() > 0 &&
              in[2].count() == SaturatingMultiply(in[1].count(), in[0].shape().CountFrom(1)),
          "the gradient must have a row of the parameter for each index");
    }
    return UnaryOperator::Reshape(in, out);
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (!in.has(1)) return UnaryOperator::Run(context, in, out);
    DOPPIO_RETURN_IF_ERROR(CopyElements(context, in[0], out[0]));
    return Visit<kIndexTypes>(in[1].dtype(), [&]<typename Index>() {
      for (const Index row : in[1].values<Index>()) DOPPIO_RETURN_IF_ERROR(ClipRow(row, out[0]));
      return absl::OkStatus();
    });
  }

 private:
  explicit EnsureClipped(Function clip) : UnaryOperator(clip), clip_(clip.As<fn::Clip>()) {}

  absl::Status ClipRow(int64_t row, Tensor& table) const {
    DOPPIO_REQUIRE(row >= 0 && row < table.size(0), "index ", row, " is outside the ",
                   table.size(0), " rows");
    const int64_t width = table.shape().CountFrom(1);
    for (float& value : table.values<float>().subspan(row * width, width)) value = clip_(value);
    return absl::OkStatus();
  }

  fn::Clip clip_;
};

class ClipTensorByScaling final : public Operator {
 public:
  explicit ClipTensorByScaling(Arguments& args) : threshold_(args.RequiredFloat("threshold")) {
    args.Require(threshold_ > 0, "`threshold` must be positive, not ", threshold_);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    for (int i = 1; i < in.size(); ++i) {
      DOPPIO_REQUIRE(in[i].count() == 1, "input ", i, " must be one number, but is ", in[i]);
    }
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const float norm = *in[1].data<float>();
    const float limit = threshold_ * (in.has(2) ? *in[2].data<float>() : 1);
    return AsStatus(kernels::unary(context, fn::Scale{norm > limit ? limit / norm : 1},
                                   DType::kFloat, in[0].count(), in[0].raw_data(),
                                   out[0].raw_data()));
  }

 private:
  float threshold_;
};

void RegisterPlainFunctions(OperatorRegistry& registry) {
  AddUnary<fn::Abs>(registry, "Abs", "The absolute value of each element.");
  AddUnary<fn::Negative>(registry, "Negative", "Each element with the opposite sign.");
  AddUnary<fn::Sign>(registry, "Sign", "The sign of each element: -1, 0 or 1.");
  AddUnary<fn::Ceil>(registry, "Ceil", "Each element, rounded up.");
  AddUnary<fn::Floor>(registry, "Floor", "Each element, rounded down.");
  AddUnary<fn::Sqr>(registry, "Sqr", "The square of each element.");
  AddUnary<fn::Cube>(registry, "Cube", "The cube of each element.");
  AddUnary<fn::Sqrt>(registry, "Sqrt", "The square root of each element.");
  AddUnary<fn::Cbrt>(registry, "Cbrt", "The cube root of each element.");
  AddUnary<fn::Reciprocal>(registry, "Reciprocal", "1 / x for each element.");
  AddUnary<fn::Rsqrt>(registry, "Rsqrt", "1 / sqrt(x) for each element.");
  AddUnary<fn::Exp>(registry, "Exp", "e^x for each element.");
  AddUnary<fn::Log>(registry, "Log", "The natural logarithm of each element.");
  AddUnary<fn::Log1p>(registry, "Log1p", "log(1 + x) for each element.");
  AddUnary<fn::Erf>(registry, "Erf", "The error function of each element.");
  AddUnary<fn::Sin>(registry, "Sin", "The sine of each element.");
  AddUnary<fn::Cos>(registry, "Cos", "The cosine of each element.");
  AddUnary<fn::Tan>(registry, "Tan", "The tangent of each element.");
  AddUnary<fn::Asin>(registry, "Asin", "The arcsine of each element.");
  AddUnary<fn::Acos>(registry, "Acos", "The arccosine of each element.");
  AddUnary<fn::Atan>(registry, "Atan", "The arctangent of each element.");
  AddUnary<fn::Sinh>(registry, "Sinh", "The hyperbolic sine of each element.");
  AddUnary<fn::Cosh>(registry, "Cosh", "The hyperbolic cosine of each element.");
  AddUnary<fn::Not>(registry, "Not", "The negation of each bool.");
}

}  // namespace

void RegisterUnaryOperators(OperatorRegistry& registry) {
  RegisterPlainFunctions(registry);
  AddUnary(registry, "Scale", "Each element times `scale`.", ReadScale, kRealTypes);
  AddUnary(registry, "Clip", "Each element, held between `min` and `max`.", ReadClip);
  AddUnary(registry, "Logit", "log(p / (1 - p)), with p held `eps` away from 0 and 1.", ReadLogit);
  AddUnary(registry, "Mod", "The remainder of each integer after division by `divisor`.", ReadMod,
           kIndexTypes);
  AddUnary(registry, "ReplaceNaN", "X with `value` for each NaN.", ReadReplaceNan, kRealTypes);
  DeclareUnary(registry.Add<UnaryOperator>("IsNaN", "A uint8 for each element: 1 if it is NaN.",
                                           Function(fn::IsNan()), DType::kUInt8),
               kRealTypes);
  registry.Add<ScaleBlobs>("ScaleBlobs", "Each input times `scale`.")
      .Input("X", DType::kFloat, kRepeated)
      .Output("Y", kRepeated)
      .Calls(kernels::unary);
  registry.Add<EnsureClipped>("EnsureClipped", "Clips a tensor, or the rows that `indices` lists.")
      .Input("param", DType::kFloat, kInPlace)
      .Input("indices", kIndexTypes, kOptional)
      .Input("grad", kPlainTypes, kOptional | kSpecOnly)
      .Output("output_param");
  registry
      .Add<ClipTensorByScaling>("ClipTensorByScaling",
                                "Scales a tensor down if its norm `val` exceeds `threshold`.")
      .Input("input_tensor", DType::kFloat, kInPlace)
      .Input("val", DType::kFloat)
      .Input("additional_threshold", DType::kFloat, kOptional)
      .Output("clipped");
}

}  // namespace doppio
