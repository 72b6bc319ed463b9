// The bridge through which exported PyTorch models call functions that ONNX lacked.

#include <algorithm>
#include <vector>

#include "doppio/operators/aten/calls.h"
#include "doppio/operators/aten/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

struct AtenCall {
  std::string_view name;
  std::unique_ptr<Operator> (*make)(Arguments&);
  int least_inputs;
  int most_inputs;
  int most_outputs;
};

constexpr AtenCall kAtenCalls[] = {
    {"cumsum", &aten::MakeCumsum, 1, 1, 1},
    {"embedding_bag", &aten::MakeEmbeddingBag, 3, 4, 4},
    {"grid_sampler", &aten::MakeGridSampler, 2, 2, 1},
    {"group_norm", &aten::MakeGroupNorm, 1, 3, 1},
    {"index", &aten::MakeIndex, 2, 1 + kMaxRank, 1},
    {"layer_norm", &aten::MakeLayerNorm, 1, 3, 1},
    {"max", &aten::MakeMax, 1, 1, 2},
    {"min", &aten::MakeMin, 1, 1, 2},
    {"nonzero", &aten::MakeNonzero, 1, 1, 1},
    {"unsqueeze", &aten::MakeUnsqueeze, 1, 1, 1},
    {"where", &aten::MakeWhere, 3, 3, 1},
};

// Unlike other operators, ATen refuses arguments that it does not know: they pick other overloads.
std::unique_ptr<Operator> MakeWithAllArguments(const AtenCall& call, Arguments& args) {
  std::vector<Arguments::Use> known = {{"operator"}, {"overload_name"}};
  Arguments recording(args.definition(), args.environment(), &known);
  std::unique_ptr<Operator> made = call.make(recording);
  args.Fail(Annotate(recording.status(), call.name));
  for (const Argument& given : args.definition().arguments) {
    args.Require(std::ranges::count(known, given.name, &Arguments::Use::name) > 0, call.name,
                 " is not supported with the argument ", Quote(given.name));
  }
  return made;
}

std::unique_ptr<Operator> MakeAten(Arguments& args) {
  const std::string name = args.RequiredString("operator");
  const auto* call = std::ranges::find(kAtenCalls, name, &AtenCall::name);
  if (call == std::end(kAtenCalls)) {
    std::vector<std::string> names;
    for (const AtenCall& known : kAtenCalls) names.emplace_back(known.name);
    args.Fail(Invalid("the function ", Quote(name), " is not supported, only ", QuoteAll(names)));
    return nullptr;
  }
  args.Require(args.input_count() >= call->least_inputs && args.input_count() <= call->most_inputs,
               name, " is not supported with ", args.input_count(), " inputs");
  args.Require(args.output_count() <= call->most_outputs, name, " has at most ", call->most_outputs,
               " outputs, not ", args.output_count());
  return MakeWithAllArguments(*call, args);
}

}  // namespace

void RegisterAtenBridge(OperatorRegistry& registry) {
  registry
      .Add("ATen",
           "PyTorch's cumsum, embedding_bag, grid_sampler, group_norm, index, layer_norm, max, "
           "min, nonzero, unsqueeze or where, as `operator` says.",
           &MakeAten)
      .Input("inputs", kPlainTypes, kRepeated)
      .Output("outputs", kRepeated)
      .Is(kDynamic);
}

}  // namespace doppio
