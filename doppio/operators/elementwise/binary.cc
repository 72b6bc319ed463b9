// Arithmetic, comparisons and logic on two tensors.

#include <cmath>
#include <memory>
#include <vector>

#include "doppio/operators/elementwise/pointwise.h"
#include "doppio/operators/elementwise/register.h"

namespace doppio {
namespace {

class Broadcasting final : public BinaryOperator {
 public:
  Broadcasting(Arguments& args, kernels::Function function, std::optional<DType> result)
      : BinaryOperator(function, result), rule_(args) {}

 private:
  absl::StatusOr<Shape> Align(const Shape& a, const Shape& b) const override {
    return rule_.Align(a, b);
  }

  BroadcastRule rule_;
};

// The second input has an element for each index of the first input's first axis.
class RowWise : public BinaryOperator {
 public:
  using BinaryOperator::BinaryOperator;

 private:
  absl::StatusOr<Shape> Align(const Shape& a, const Shape& b) const override {
    DOPPIO_REQUIRE(a.rank() > 0 && b.count() == a[0], "input 1 has ", b.count(),
                   " elements, but needs one for each row of ", a);
    Shape column{a[0]};
    while (column.rank() < a.rank()) column.Append(1);
    return column;
  }
};

class SquareRootDivide final : public RowWise {
 public:
  SquareRootDivide() : RowWise(fn::Mul()) {}

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    Visit<kIndexTypes | DType::kFloat>(in[1].dtype(), [&]<typename T>() {
      factors_.assign(in[1].values<T>().begin(), in[1].values<T>().end());
    });
    for (float& factor : factors_) {
      DOPPIO_REQUIRE(factor >= 0, "scale ", factor, " has no square root");
      factor = factor == 0 ? 1 : 1 / std::sqrt(factor);
    }
    return Combine(context, in[0], factors_.data(), out[0]);
  }

 private:
  std::vector<float> factors_;
};

kernels::Function PowerFunction(float exponent) {
  if (exponent == 2) return fn::Sqr();
  if (exponent == 3) return fn::Cube();
  if (exponent == -1) return fn::Reciprocal();
  return fn::PowerOf{exponent};
}

std::unique_ptr<Operator> CreatePow(Arguments& args) {
  const std::optional<float> exponent = args.OptionalFloat("exponent");
  auto by_tensor = std::make_unique<Broadcasting>(args, fn::Pow(), std::nullopt);
  if (args.input_count() == 2) return by_tensor;
  args.Require(exponent.has_value(), "it needs the argument `exponent` or a second input");
  return std::make_unique<UnaryOperator>(PowerFunction(exponent.value_or(1)));
}

void AddBinary(OperatorRegistry& registry, std::string_view name, std::string_view doc,
               kernels::Function function, DTypeSet types, std::optional<DType> result = {}) {
  registry.Add<Broadcasting>(name, doc, function, result)
      .Input("A", types, kInPlace)
      .Input("B", types, kInPlace | kSameType)
      .Output("C")
      .Is(kElementwise)
      .Calls(kernels::binary);
}

void AddComparison(OperatorRegistry& registry, std::string_view name, std::string_view doc,
                   kernels::Function function) {
  AddBinary(registry, name, doc, function, fn::Comparison::kTypes, DType::kBool);
}

}  // namespace

void RegisterBinaryOperators(OperatorRegistry& registry) {
  AddBinary(registry, "Add", "A + B, with broadcasting.", fn::Add(), kNumberTypes);
  AddBinary(registry, "Sub", "A - B, with broadcasting.", fn::Sub(), kNumberTypes);
  AddBinary(registry, "Mul", "A * B, with broadcasting.", fn::Mul(), kNumberTypes);
  AddBinary(registry, "Div", "A / B, with broadcasting. Integers round toward 0.", fn::Div(),
            kNumberTypes);

  AddComparison(registry, "EQ", "A == B, with broadcasting.", fn::Equal());
  AddComparison(registry, "NE", "A != B, with broadcasting.", fn::NotEqual());
  AddComparison(registry, "LT", "A < B, with broadcasting.", fn::Less());
  AddComparison(registry, "LE", "A <= B, with broadcasting.", fn::LessOrEqual());
  AddComparison(registry, "GT", "A > B, with broadcasting.", fn::Greater());
  AddComparison(registry, "GE", "A >= B, with broadcasting.", fn::GreaterOrEqual());

  constexpr DTypeSet kBits = fn::Bitwise::kTypes;
  AddBinary(registry, "And", "A and B, with broadcasting.", fn::And(), DType::kBool);
  AddBinary(registry, "Or", "A or B, with broadcasting.", fn::Or(), DType::kBool);
  AddBinary(registry, "Xor", "A or B but not both, with broadcasting.", fn::Xor(), DType::kBool);
  AddBinary(registry, "BitwiseAnd", "The bits set in A and B, with broadcasting.", fn::And(),
            kBits);
  AddBinary(registry, "BitwiseOr", "The bits set in A or B, with broadcasting.", fn::Or(), kBits);
  AddBinary(registry, "BitwiseXor", "The bits where A and B differ, with broadcasting.", fn::Xor(),
            kBits);

  registry.Add("Pow", "X to the power of the argument `exponent`, or of a second input.", CreatePow)
      .Input("X", DType::kFloat, kInPlace)
      .Input("exponent", DType::kFloat, kOptional | kInPlace)
      .Output("Y")
      .Is(kElementwise)
      .Calls(kernels::unary)
      .Calls(kernels::binary);
  registry
      .Add<RowWise>("RowMul", "Each row of a matrix times its weight.",
                    kernels::Function(fn::Mul()))
      .Input("mat", DType::kFloat, kInPlace)
      .Input("w", DType::kFloat)
      .Output("output")
      .Calls(kernels::binary);
  registry
      .Add<SquareRootDivide>("SquareRootDivide",
                             "Each row over the square root of its scale, unless that is 0.")
      .Input("data", DType::kFloat, kInPlace)
      .Input("scale", kIndexTypes | DType::kFloat)
      .Output("output");
}

}  // namespace doppio
