// If and While, whose nets work on the blobs of the net around them, listed or not.

#include "doppio/graph/control/control_operator.h"
#include "doppio/graph/control/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

void AppendNames(std::vector<std::string>& names, std::span<const std::string> more) {
  names.insert(names.end(), more.begin(), more.end());
}

// The captures of an operator that runs each of two nets or not. A net that is sure to have run
// before the other is `first_precedes`.
Captures SharedCaptures(Arguments& args, const std::shared_ptr<const NetDefinition>& first,
                        const std::shared_ptr<const NetDefinition>& second, bool first_precedes) {
  Captures captures = first ? BlobsUsedBy(first, args) : Captures();
  Captures more = second ? BlobsUsedBy(second, args) : Captures();
  if (first_precedes) KeepNewNames(more.reads, captures.writes);
  AppendNames(captures.reads, more.reads);
  AppendNames(captures.optional_reads, more.optional_reads);
  AppendNames(captures.writes, more.writes);

  // An output that no net gets to write keeps its value.
  const OperatorDefinition& definition = args.definition();
  AppendNames(captures.optional_reads, definition.outputs);
  AppendNames(captures.optional_reads, captures.writes);
  KeepNewNames(captures.reads, definition.inputs);
  KeepNewNames(captures.optional_reads, definition.inputs);
  KeepNewNames(captures.optional_reads, captures.reads);
  KeepNewNames(captures.writes, definition.outputs);
  return captures;
}

absl::StatusOr<bool> ReadCondition(const Tensor& condition) {
  DOPPIO_REQUIRE(condition.dtype() == DType::kBool && condition.count() == 1,
                 "the condition must be one bool, but is ", condition.spec());
  return *condition.data<bool>();
}

class SharedScopeOperator : public ControlOperator {
 protected:
  SharedScopeOperator(Arguments& args, const Captures& captures)
      : outputs_(AllOutputs(args, captures)) {
    const std::vector<std::string> inputs = AllInputs(args, captures);
    for (int i = 0; i < std::ssize(inputs); ++i) Import(i, inputs[i]);
    for (int i = 0; i < std::ssize(outputs_); ++i) Export(i, outputs_[i]);
  }

  // Null if there is no such argument.
  SubNet* AddNetIn(Arguments& args, std::string_view name) {
    return AddNet(args, name, OptionalNet(args, name), outputs_);
  }

 private:
  std::vector<std::string> outputs_;
};

class If final : public SharedScopeOperator {
 public:
  static Captures FindCaptures(Arguments& args) {
    const auto then_net = RequiredNet(args, "then_net");
    return SharedCaptures(args, then_net, OptionalNet(args, "else_net"), /*first_precedes=*/false);
  }

  explicit If(Arguments& args)
      : SharedScopeOperator(args, FindCaptures(args)),
        then_(AddNetIn(args, "then_net")),
        else_(AddNetIn(args, "else_net")) {}

 private:
  absl::Status RunNets(Context& context, Inputs in, Outputs /*out*/) override {
    DOPPIO_ASSIGN_OR_RETURN(const bool condition, ReadCondition(in[0]));
    SubNet* const branch = condition ? then_ : else_;
    return branch != nullptr ? branch->Run(context) : absl::OkStatus();
  }

  SubNet* then_;
  SubNet* else_;
};

class While final : public SharedScopeOperator {
 public:
  static Captures FindCaptures(Arguments& args) {
    const auto loop_net = RequiredNet(args, "loop_net");
    return SharedCaptures(args, OptionalNet(args, "cond_net"), loop_net, /*first_precedes=*/true);
  }

  explicit While(Arguments& args)
      : SharedScopeOperator(args, FindCaptures(args)),
        body_(AddNetIn(args, "loop_net")),
        test_(AddNetIn(args, "cond_net")),
        max_iterations_(args.environment().max_loop_iterations) {
    if (args.input_count() > 0) condition_ = &Blob(args.definition().inputs[0]).tensor;
  }

 private:
  absl::Status RunNets(Context& context, Inputs /*in*/, Outputs /*out*/) override {
    const LoopGuard guard(max_iterations_);
    while (true) {
      if (test_ != nullptr) DOPPIO_RETURN_IF_ERROR(test_->Run(context));
      DOPPIO_ASSIGN_OR_RETURN(const bool goes_on, ReadCondition(*condition_));
      if (!goes_on) return absl::OkStatus();
      DOPPIO_RETURN_IF_ERROR(guard.CountIteration());
      DOPPIO_RETURN_IF_ERROR(body_->Run(context));
    }
  }

  SubNet* body_;
  SubNet* test_;
  int64_t max_iterations_;
  const Tensor* condition_ = nullptr;
};

template <typename Op>
void AddSharedScopeOperator(OperatorRegistry& registry, std::string_view name,
                            std::string_view doc) {
  registry.Add<Op>(name, doc)
      .Input("condition", kAnyBlob)
      .Input("inputs", kAnyBlob, kOptional | kRepeated | kParameter)
      .Output("outputs", kOptional | kRepeated)
      .Is(kDynamic | kSideEffect)  // As any operator within may be.
      .Capturing(&CapturesFor<Op>);
}

}  // namespace

void RegisterIfWhile(OperatorRegistry& registry) {
  AddSharedScopeOperator<If>(registry, "If",
                             "Runs `then_net` if the condition holds, and otherwise `else_net`.");
  AddSharedScopeOperator<While>(
      registry, "While", "Runs `loop_net` while the condition, which `cond_net` may set, holds.");
}

}  // namespace doppio
