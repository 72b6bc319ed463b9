// Activation functions.

#include "doppio/operators/activation/register.h"
#include "doppio/operators/elementwise/pointwise.h"

namespace doppio {
namespace {

using kernels::Function;

Function ReadReluN(Arguments& args) {
  const float cap = args.Float("n", 6);
  args.Require(cap > 0, "`n` must be positive, not ", cap);
  return fn::Clip{0, cap};
}

Function ReadLeakyRelu(Arguments& args) { return fn::LeakyRelu{args.Float("alpha", 0.01F)}; }

Function ReadThresholdedRelu(Arguments& args) {
  return fn::ThresholdedRelu{args.Float("alpha", 1)};
}

Function ReadElu(Arguments& args) { return fn::Elu{args.Float("alpha", 1), 1}; }

Function ReadSelu(Arguments& args) {
  const fn::Elu selu{args.Float("alpha", 1.67326324F), args.Float("scale", 1.05070099F)};
  args.Require(selu.scale > 1, "`scale` must be above 1, not ", selu.scale);
  return selu;
}

Function ReadHardSigmoid(Arguments& args) {
  return fn::HardSigmoid{args.Float("alpha", 0.2F), args.Float("beta", 0.5F)};
}

Function ReadGelu(Arguments& args) {
  return args.Bool("fast_gelu", false) ? Function(fn::FastGelu()) : Function(fn::Gelu());
}

class PRelu final : public BinaryOperator {
 public:
  explicit PRelu(Arguments& args) : BinaryOperator(fn::PRelu()), order_(args.ImageOrder()) {}

 private:
  absl::StatusOr<Shape> Align(const Shape& x, const Shape& slope) const override {
    if (slope.count() == 1) return Shape();
    const int axis = order_ == Order::kNchw ? 1 : x.rank() - 1;
    DOPPIO_REQUIRE(axis >= 0 && axis < x.rank(), "X ", x, " has no channel axis");
    DOPPIO_REQUIRE(slope.count() == x[axis], "there are ", slope.count(), " slopes for ", x[axis],
                   " channels");
    Shape aligned{x[axis]};
    while (aligned.rank() < x.rank() - axis) aligned.Append(1);
    return aligned;
  }

  Order order_;
};

class Glu final : public Operator {
 public:
  explicit Glu(Arguments& args) : axis_(args.Int("dim", -1)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    Shape shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    DOPPIO_REQUIRE(shape[axis] % 2 == 0, "axis ", axis, " has the odd size ", shape[axis]);
    shape[axis] /= 2;
    half_ = shape.CountFrom(axis);
    loops_ = {2, {{shape.Count(0, axis), 2 * half_, 2 * half_}, {half_}}};
    out[0] = in[0].WithShape(std::move(shape));
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (out[0].count() == 0) return absl::OkStatus();
    const auto* x = in[0].data<float>();
    return AsStatus(kernels::binary(context, fn::Gate(), DType::kFloat, loops_, x, x + half_,
                                    out[0].raw_data()));
  }

 private:
  int64_t axis_;
  int64_t half_ = 0;
  kernels::BroadcastLoops loops_;
};

}  // namespace

void RegisterActivations(OperatorRegistry& registry) {
  AddUnary<fn::Relu>(registry, "Relu", "max(x, 0) for each element.");
  AddUnary<fn::Sigmoid>(registry, "Sigmoid", "1 / (1 + e^-x) for each element.");
  AddUnary<fn::Tanh>(registry, "Tanh", "The hyperbolic tangent of each element.");
  AddUnary<fn::Swish>(registry, "Swish", "x sigmoid(x) for each element.");
  AddUnary<fn::Mish>(registry, "Mish", "x tanh(log(1 + e^x)) for each element.");
  AddUnary<fn::Softplus>(registry, "Softplus", "log(1 + e^x) for each element.");
  AddUnary<fn::Softsign>(registry, "Softsign", "x / (1 + abs(x)) for each element.");
  AddUnary(registry, "ReluN", "Each element, held between 0 and `n`.", ReadReluN);
  AddUnary(registry, "LeakyRelu", "x where it is positive, else `alpha` x.", ReadLeakyRelu);
  AddUnary(registry, "ThresholdedRelu", "x where it is above `alpha`, else 0.",
           ReadThresholdedRelu);
  AddUnary(registry, "Elu", "x where it is positive, else `alpha` (e^x - 1).", ReadElu);
  AddUnary(registry, "Selu", "Elu times `scale`, with self-normalizing defaults.", ReadSelu);
  AddUnary(registry, "HardSigmoid", "`alpha` x + `beta`, held between 0 and 1.", ReadHardSigmoid);
  AddUnary(registry, "Gelu", "x times its normal probability; `fast_gelu` gives the tanh form.",
           ReadGelu);
  registry.Add<PRelu>("PRelu", "x where it is positive, else x times its channel's slope.")
      .Input("X", DType::kFloat, kInPlace)
      .Input("Slope", DType::kFloat, kParameter)
      .Output("Y")
      .Is(kHasOrder)
      .Calls(kernels::binary);
  registry.Add<Glu>("Glu", "The first half of axis `dim` times the sigmoid of the second.")
      .Input("X", DType::kFloat)
      .Output("Y")
      .Calls(kernels::binary);
}

}  // namespace doppio
