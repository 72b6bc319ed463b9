// Sums and extremes of any number of tensors of one shape, in one pass over memory.

#include <vector>

#include "doppio/operators/elementwise/pointwise.h"
#include "doppio/operators/elementwise/program.h"
#include "doppio/operators/elementwise/register.h"

namespace doppio {
namespace {

using kernels::Instruction;
using kernels::Operand;

constexpr Operand kTotal{Operand::Kind::kRegister, 0};
constexpr Operand kTerm{Operand::Kind::kRegister, 1};

// Runs what `Emit` spells out. The output is like the first input.
class ProgramOperator : public PointwiseOperator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    DOPPIO_RETURN_IF_ERROR(Check(in));
    operands_.clear();
    for (int i = 0; i < in.size(); ++i) {
      operands_.push_back(ElementwiseProgram::OperandFor(in, i, in[0].count()));
    }
    program_.instructions().clear();
    Emit(operands_, 0, program_.instructions());
    out[0] = in[0].WithDType(in[0].dtype());
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    return program_.Run(context, in, out[0]);
  }

 private:
  virtual absl::Status Check(InputSpecs in) = 0;

  std::vector<Operand> operands_;
  ElementwiseProgram program_;
};

enum class FoldEnding : uint8_t { kNone, kMean, kRectify };

// Combines the inputs from left to right.
class Fold final : public ProgramOperator {
 public:
  Fold(kernels::Function function, FoldEnding ending) : function_(function), ending_(ending) {}

  void Emit(std::span<const Operand> inputs, int result,
            std::vector<Instruction>& program) const override {
    const size_t first = program.size();
    Operand total = inputs[0];
    for (const Operand input : inputs.subspan(1)) {
      program.push_back({function_, total, input, kTotal.index});
      total = kTotal;
    }
    if (ending_ == FoldEnding::kMean) {
      program.push_back({fn::Scale{1 / static_cast<double>(inputs.size())}, total});
    } else if (ending_ == FoldEnding::kRectify) {
      program.push_back({fn::PositivePart(), total});
    }
    if (program.size() > first) program.back().result = result;
  }

 private:
  absl::Status Check(InputSpecs in) override {
    for (int i = 1; i < in.size(); ++i) {
      DOPPIO_REQUIRE(in[i].shape() == in[0].shape(), "input ", i, " has shape ", in[i].shape(),
                     ", but input 0 has ", in[0].shape(), ", and it does not broadcast");
    }
    return absl::OkStatus();
  }

  kernels::Function function_;
  FoldEnding ending_;
};

class WeightedSum final : public ProgramOperator {
 public:
  explicit WeightedSum(Arguments& args) {
    args.Require(args.input_count() % 2 == 0, "it takes pairs of a tensor and a weight, but has ",
                 args.input_count(), " inputs");
  }

  void Emit(std::span<const Operand> inputs, int result,
            std::vector<Instruction>& program) const override {
    program.push_back({fn::Mul(), inputs[0], inputs[1], kTotal.index});
    for (size_t i = 2; i < inputs.size(); i += 2) {
      program.push_back({fn::Mul(), inputs[i], inputs[i + 1], kTerm.index});
      program.push_back({fn::Add(), kTotal, kTerm, kTotal.index});
    }
    program.back().result = result;
  }

 private:
  absl::Status Check(InputSpecs in) override {
    for (int i = 0; i < in.size(); i += 2) {
      DOPPIO_REQUIRE(in[i].count() == in[0].count(), "input ", i, " has ", in[i].count(),
                     " elements, but input 0 has ", in[0].count());
      DOPPIO_REQUIRE(in[i + 1].count() == 1, "input ", i + 1, " must be one weight, but is ",
                     in[i + 1]);
    }
    return absl::OkStatus();
  }
};

// Its second input is a capture: what its output blob held before.
class Accumulate final : public ProgramOperator {
 public:
  explicit Accumulate(Arguments& args) : gamma_(args.Float("gamma", 1)) {}

  static absl::StatusOr<Captures> FindCaptures(const OperatorDefinition& definition,
                                               const Environment& /*environment*/) {
    return Captures{.optional_reads = definition.outputs};
  }

  void Emit(std::span<const Operand> inputs, int result,
            std::vector<Instruction>& program) const override {
    if (!continues_) return;
    program.push_back({fn::Scale{gamma_}, inputs[1], {}, kTerm.index});
    program.push_back({fn::Add(), inputs[0], kTerm, result});
  }

 private:
  absl::Status Check(InputSpecs in) override {
    continues_ = gamma_ != 0 && in.has(1) && in[1].dtype() == DType::kFloat &&
                 in[1].shape() == in[0].shape();
    return absl::OkStatus();
  }

  float gamma_;
  bool continues_ = false;
};

void AddFold(OperatorRegistry& registry, std::string_view name, std::string_view doc,
             kernels::Function function, DTypeSet types, FoldEnding ending = FoldEnding::kNone) {
  registry.Add<Fold>(name, doc, function, ending)
      .Input("X", types, kRepeated | kSameType | kInPlace)
      .Output("Y")
      .Is(kElementwise)
      .Calls(kernels::run_program);
}

}  // namespace

void RegisterVariadicOperators(OperatorRegistry& registry) {
  AddFold(registry, "Sum", "The sum of tensors of one shape.", fn::Add(), kNumberTypes);
  AddFold(registry, "SumInt", "Another name for Sum.", fn::Add(), kNumberTypes);
  AddFold(registry, "SumRelu", "The sum of tensors of one shape where it is positive, else 0.",
          fn::Add(), fn::PositivePart::kTypes, FoldEnding::kRectify);
  AddFold(registry, "Mean", "The mean of tensors of one shape.", fn::Add(), kRealTypes,
          FoldEnding::kMean);
  AddFold(registry, "Max", "The largest at each place in tensors of one shape.", fn::Max(),
          DType::kFloat);
  AddFold(registry, "Min", "The smallest at each place in tensors of one shape.", fn::Min(),
          DType::kFloat);
  registry
      .Add<WeightedSum>("WeightedSum", "X0 * w0 + X1 * w1 + ..., where each weight is one number.")
      .Input("X and weight", DType::kFloat, kRepeated | kInPlace)
      .Output("output")
      .Calls(kernels::run_program);
  registry
      .Add<Accumulate>("Accumulate",
                       "X plus `gamma` times the output's last value, if that has X's shape.")
      .Input("input", DType::kFloat)
      .Output("output")
      .Capturing(Accumulate::FindCaptures)
      .Calls(kernels::run_program);
}

}  // namespace doppio
