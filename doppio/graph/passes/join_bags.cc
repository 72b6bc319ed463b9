// A recommendation model looks up dozens of tables, each too briefly to share among threads, and
// then copies the results together. As one operator, they are one job and need no copy.

#include <algorithm>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/embedding/joined_bags.h"

namespace doppio {
namespace {

bool JoinsRowsOfMatrices(const Node& node, ValueMap<int>& uses) {
  if (!Is(node, "Concat") || (node.outputs.size() > 1 && uses[node.outputs[1]] > 0)) return false;
  const auto is_matrix = [](const Value* part) {
    return part->spec && part->spec->dtype() == DType::kFloat && part->spec->rank() == 2;
  };
  Arguments args = ArgumentsOf(node);
  const bool has_default_axis = !args.Has("axis") && !args.Has("order") && !args.Has("add_axis");
  return (has_default_axis || args.Int("axis", 0) == 1) &&
         std::ranges::all_of(node.inputs, is_matrix);
}

bool SumsBags(const Node* node) {
  if (node == nullptr || node->type().find("Lengths") == std::string::npos ||
      !Is(*node, node->type())) {
    return false;
  }
  const auto made = node->schema->Create(*node->definition, ArgumentsOf(*node).environment());
  return made.ok() && dynamic_cast<const BagOperator*>(made->get()) != nullptr;
}

}  // namespace

void JoinBags(Graph& graph, ValueMap<int>& uses) {
  const auto can_join = [&](const Value* part) {
    return uses[part] == 1 && SumsBags(part->producer);
  };
  for (Node& node : graph.nodes) {
    if (!JoinsRowsOfMatrices(node, uses) || std::ranges::none_of(node.inputs, can_join)) continue;
    auto parts = std::make_shared<NetDefinition>();
    std::vector<Value*> inputs;
    for (Value* part : node.inputs) {
      if (can_join(part)) {
        parts->operators.push_back(*part->producer->definition);
        std::ranges::copy(part->producer->inputs, std::back_inserter(inputs));
        NoteAbsorbed(node, *part->producer);
      } else {
        parts->operators.push_back({.inputs = {part->name}});
        inputs.push_back(part);
      }
    }
    Redefine(node, joined_bags::kType, std::move(inputs));
    SetOutput(node, node.outputs[0]);
    SetArgument(node, {.name = std::string(joined_bags::kParts), .net = std::move(parts)});
  }
}

}  // namespace doppio
