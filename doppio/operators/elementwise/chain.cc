#include "doppio/operators/elementwise/chain.h"

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "doppio/operators/elementwise/pointwise.h"
#include "doppio/operators/elementwise/program.h"
#include "doppio/operators/elementwise/register.h"

namespace doppio {
namespace {

// Runs its members as one program where the sizes allow that. A graph serves all sizes, so where
// they call for broadcasting it runs the members one by one.
class ElementwiseChain final : public Operator {
 public:
  ElementwiseChain(Arguments& args, const OperatorRegistry* registry) {
    const Argument* members = args.Raw(chain::kMembers, "net");
    std::span<const int64_t> sources = args.Ints(chain::kSources);
    if (!args.Require(members != nullptr && members->net, "it has no members")) return;
    for (const OperatorDefinition& definition : members->net->operators) {
      const Schema* schema = registry->Find(definition.type);
      absl::StatusOr<std::unique_ptr<Operator>> made =
          schema->Create(definition, args.environment());
      args.Fail(made.status());
      if (!made.ok()) return;
      members_.push_back(
          {&definition, schema, *std::move(made), sources.first(definition.inputs.size())});
      sources = sources.subspan(definition.inputs.size());
    }
    AssignSlots();
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    inputs_.resize(in.size());
    for (int i = 0; i < in.size(); ++i) inputs_[i] = Tensor(in[i], nullptr);
    for (Member& member : members_) {
      TensorSpec spec;
      const InputSpecs specs(InputsOf(member, [&](int i) { return &inputs_[i]; }), *member.schema);
      DOPPIO_RETURN_IF_ERROR(Explain(member, member.op->Reshape(specs, OutputSpecs({&spec, 1}))));
      member.output = Tensor(std::move(spec), nullptr);
    }
    out[0] = members_.back().output.spec();
    is_fused_ = Fuse(in, out[0].count());
    return absl::OkStatus();
  }

  absl::Status Prepare(Context& context, Weights /*weights*/) override {
    if (is_fused_) return absl::OkStatus();
    for (Member& member : std::span(members_).first(members_.size() - 1)) {
      Tensor& slot = slots_[member.slot];
      if (!slot.defined() || slot.count() < member.output.count()) {
        DOPPIO_ASSIGN_OR_RETURN(slot, Tensor::Empty(member.output.spec(), context.device()));
      }
      member.output = Tensor(member.output.spec(), slot.storage());
    }
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (is_fused_) return program_.Run(context, in, out[0]);
    for (Member& member : members_) {
      Tensor* output = &member == &members_.back() ? &out[0] : &member.output;
      const Inputs inputs = InputsOf(member, [&](int i) { return &in[i]; });
      DOPPIO_RETURN_IF_ERROR(
          Explain(member, member.op->Run(context, inputs, Outputs({&output, 1}))));
    }
    return absl::OkStatus();
  }

 private:
  struct Member {
    const OperatorDefinition* definition;
    const Schema* schema;
    std::unique_ptr<Operator> op;
    std::span<const int64_t> sources;
    int slot = 0;  // Members whose outputs are never needed at once share one.
    Tensor output;
  };

  static absl::Status Explain(const Member& member, const absl::Status& status) {
    if (status.ok()) return status;
    return Annotate(status, "in the ", member.definition->type, " that makes ",
                    Quote(member.definition->outputs[0]));
  }

  // Going backward, a value takes a slot at its last read and frees it where it is written.
  void AssignSlots() {
    std::vector<bool> placed(members_.size());
    std::vector<int> free;
    for (auto member = members_.rbegin(); member != members_.rend(); ++member) {
      for (const int64_t source : member->sources) {
        if (source < 0 || placed[source]) continue;
        if (free.empty()) {
          free.push_back(static_cast<int>(slots_.size()));
          slots_.emplace_back();
        }
        placed[source] = true;
        members_[source].slot = free.back();
        free.pop_back();
      }
      if (member != members_.rbegin()) free.push_back(member->slot);
    }
  }

  // Valid until the next call. `chain_input(i)` gives the address of the chain's input.
  template <typename ChainInput>
  Inputs InputsOf(const Member& member, const ChainInput& chain_input) {
    member_inputs_.clear();
    for (const int64_t source : member.sources) {
      member_inputs_.push_back(source < 0 ? chain_input(static_cast<int>(~source))
                                          : &members_[source].output);
    }
    return Inputs(member_inputs_);
  }

  // Writes the program, if every member gives `count` elements from as many or from one.
  bool Fuse(InputSpecs in, int64_t count) {
    constexpr int kFirst = PointwiseOperator::kOwnRegisters;
    if (kFirst + std::ssize(slots_) > kernels::Instruction::kRegisters) return false;
    for (const Tensor& input : inputs_) {
      if (input.count() != count && input.count() != 1) return false;
    }
    std::vector<kernels::Instruction>& instructions = program_.instructions();
    instructions.clear();
    for (const Member& member : members_) {
      if (member.output.count() != count) return false;
      operands_.clear();
      for (const int64_t source : member.sources) {
        operands_.push_back(
            source < 0 ? ElementwiseProgram::OperandFor(in, static_cast<int>(~source), count)
                       : kernels::Operand{.index = kFirst + members_[source].slot});
      }
      const size_t before = instructions.size();
      static_cast<const PointwiseOperator&>(*member.op)
          .Emit(operands_, kFirst + member.slot, instructions);
      if (instructions.size() == before) return false;  // A plain copy.
    }
    return true;
  }

  std::vector<Member> members_;
  std::vector<Tensor> inputs_;  // Without elements.
  std::vector<Tensor> slots_;   // Only allocated for running one by one.
  std::vector<const Tensor*> member_inputs_;
  std::vector<kernels::Operand> operands_;
  ElementwiseProgram program_;
  bool is_fused_ = false;
};

}  // namespace

void RegisterElementwiseChain(OperatorRegistry& registry) {
  registry
      .Add<ElementwiseChain>(chain::kType, "Element-wise operators in one pass over memory.",
                             &registry)
      .Input("X", DType::kFloat, kRepeated | kInPlace)
      .Output("Y")
      .Is(kInternal)
      .Calls(kernels::unary)
      .Calls(kernels::binary)
      .Calls(kernels::run_program);
}

}  // namespace doppio
