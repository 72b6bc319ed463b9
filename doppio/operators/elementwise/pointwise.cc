#include "doppio/operators/elementwise/pointwise.h"

#include <memory>

namespace doppio {

absl::Status UnaryOperator::Reshape(InputSpecs in, OutputSpecs out) {
  out[0] = in[0].WithDType(result_.value_or(in[0].dtype()));
  return absl::OkStatus();
}

absl::Status UnaryOperator::Run(Context& context, Inputs in, Outputs out) {
  return AsStatus(kernels::unary(context, function_, in[0].dtype(), in[0].count(), in[0].raw_data(),
                                 out[0].raw_data()));
}

void UnaryOperator::Emit(std::span<const kernels::Operand> inputs, int result,
                         std::vector<kernels::Instruction>& program) const {
  program.push_back({function_, inputs[0], {}, result});
}

absl::Status BinaryOperator::Reshape(InputSpecs in, OutputSpecs out) {
  const Shape& a = in[0].shape();
  DOPPIO_ASSIGN_OR_RETURN(const Shape b, Align(a, in[1].shape()));
  DOPPIO_ASSIGN_OR_RETURN(Shape shape, BroadcastShapes(a, b));
  loops_ = PlanBroadcast(a, b);
  out[0] = {std::move(shape), result_.value_or(in[0].dtype())};
  return absl::OkStatus();
}

absl::Status BinaryOperator::Run(Context& context, Inputs in, Outputs out) {
  return Combine(context, in[0], in[1].raw_data(), out[0]);
}

absl::Status BinaryOperator::Combine(Context& context, const Tensor& a, const void* b,
                                     Tensor& y) const {
  return AsStatus(
      kernels::binary(context, function_, a.dtype(), loops_, a.raw_data(), b, y.raw_data()));
}

void BinaryOperator::Emit(std::span<const kernels::Operand> inputs, int result,
                          std::vector<kernels::Instruction>& program) const {
  program.push_back({function_, inputs[0], inputs[1], result});
}

Schema& DeclareUnary(Schema& schema, DTypeSet types) {
  return schema.Input("X", types, kInPlace).Output("Y").Is(kElementwise).Calls(kernels::unary);
}

Schema& AddUnary(OperatorRegistry& registry, std::string_view name, std::string_view doc,
                 FunctionReader read, DTypeSet types) {
  const auto create = [read](Arguments& args) {
    return std::make_unique<UnaryOperator>(read(args));
  };
  return DeclareUnary(registry.Add(name, doc, create), types);
}

}  // namespace doppio
