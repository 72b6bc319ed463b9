// The operators that apply functors, and their registration.

#ifndef DOPPIO_OPERATORS_ELEMENTWISE_POINTWISE_H_
#define DOPPIO_OPERATORS_ELEMENTWISE_POINTWISE_H_

#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "doppio/kernels/elementwise.h"
#include "doppio/operators/elementwise/broadcast.h"
#include "doppio/operators/registry.h"

namespace doppio {

namespace fn = kernels::fn;

// An operator whose work can be spelled out as instructions, and so fused with its neighbors'.
class PointwiseOperator : public Operator {
 public:
  static constexpr int kOwnRegisters = 2;  // `Emit` may use the first so many as it likes.

  // Appends the work for inputs that each have as many elements as the output, or one. Only its
  // last instruction writes the register `result`. An operator that only copies appends nothing.
  virtual void Emit(std::span<const kernels::Operand> inputs, int result,
                    std::vector<kernels::Instruction>& program) const = 0;
};

class UnaryOperator : public PointwiseOperator {
 public:
  // Without `result`, the output has the input's type.
  explicit UnaryOperator(kernels::Function function, std::optional<DType> result = std::nullopt)
      : function_(function), result_(result) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override;
  absl::Status Run(Context& context, Inputs in, Outputs out) override;
  void Emit(std::span<const kernels::Operand> inputs, int result,
            std::vector<kernels::Instruction>& program) const override;

 private:
  kernels::Function function_;
  std::optional<DType> result_;
};

// Combines two inputs. A subclass says how the second lines up with the first.
class BinaryOperator : public PointwiseOperator {
 public:
  explicit BinaryOperator(kernels::Function function, std::optional<DType> result = std::nullopt)
      : function_(function), result_(result) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override;
  absl::Status Run(Context& context, Inputs in, Outputs out) override;
  void Emit(std::span<const kernels::Operand> inputs, int result,
            std::vector<kernels::Instruction>& program) const override;

 protected:
  // The shape in which `b` is broadcast against `a` by NumPy's rule.
  virtual absl::StatusOr<Shape> Align(const Shape& a, const Shape& b) const = 0;

  absl::Status Combine(Context& context, const Tensor& a, const void* b, Tensor& y) const;

 private:
  kernels::Function function_;
  std::optional<DType> result_;
  kernels::BroadcastLoops loops_;
};

// Declares the ports of an operator that calls `kernels::unary`.
Schema& DeclareUnary(Schema& schema, DTypeSet types);

// Registers the operator that applies the functor which `read` makes from its arguments:
//
//   AddUnary(registry, "LeakyRelu", "...", ReadLeakyRelu);
using FunctionReader = kernels::Function (*)(Arguments&);
Schema& AddUnary(OperatorRegistry& registry, std::string_view name, std::string_view doc,
                 FunctionReader read, DTypeSet types = DType::kFloat);

// The same for a functor without parameters.
template <typename Functor>
Schema& AddUnary(OperatorRegistry& registry, std::string_view name, std::string_view doc) {
  static_assert(std::is_empty_v<Functor>);
  return AddUnary(
      registry, name, doc, [](Arguments& /*args*/) -> kernels::Function { return Functor(); },
      kernels::kTypesOf<Functor>);
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ELEMENTWISE_POINTWISE_H_
