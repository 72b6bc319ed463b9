// A program for `kernels::run_program`, as an operator holds it.

#ifndef DOPPIO_OPERATORS_ELEMENTWISE_PROGRAM_H_
#define DOPPIO_OPERATORS_ELEMENTWISE_PROGRAM_H_

#include <vector>

#include "doppio/kernels/elementwise.h"
#include "doppio/operators/operator.h"

namespace doppio {

class ElementwiseProgram {
 public:
  // How a program whose result has `count` elements reads its input `index`.
  static kernels::Operand OperandFor(InputSpecs in, int index, int64_t count) {
    using Kind = kernels::Operand::Kind;
    return {in[index].count() == count ? Kind::kInput : Kind::kScalarInput, index};
  }

  std::vector<kernels::Instruction>& instructions() { return instructions_; }

  // Without instructions, the result is the first input.
  absl::Status Run(Context& context, Inputs in, Tensor& y) {
    if (instructions_.empty()) return CopyElements(context, in[0], y);
    addresses_.resize(in.size());
    for (int index = 0; index < in.size(); ++index) addresses_[index] = in[index].raw_data();
    return AsStatus(kernels::run_program(context, instructions_, y.dtype(), y.count(),
                                         addresses_.data(), y.raw_data()));
  }

 private:
  std::vector<kernels::Instruction> instructions_;
  std::vector<const void*> addresses_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ELEMENTWISE_PROGRAM_H_
