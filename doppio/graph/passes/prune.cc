#include <algorithm>
#include <optional>

#include "doppio/graph/dependencies.h"
#include "doppio/graph/passes/passes.h"
#include "doppio/operators/left_out.h"

namespace doppio {

bool IsUnknownControlFlow(const Node& node) {
  const auto holds_net = [](const Argument& argument) { return argument.net != nullptr; };
  return node.schema == nullptr && node.outputs.empty() && !node.definition->is_gradient &&
         std::ranges::any_of(node.definition->arguments, holds_net);
}

// One walk from the end, since it follows every pass.
ValueMap<int> Prune(Graph& graph) {
  std::optional<Computability> computability;  // Few nets have side effects.
  const auto has_effect = [&](const Node& node) {
    if (node.has_side_effect && !computability) computability.emplace(graph);
    return node.has_side_effect && computability->CanRun(node);
  };
  const auto may_have_effect = [](const Node& node) {
    return IsUnknownControlFlow(node) || (node.schema == nullptr && IsLeftOut(node.type()));
  };

  ValueMap<int> uses(graph);
  for (const Value* output : graph.outputs) ++uses[output];
  for (auto node = graph.nodes.end(); node != graph.nodes.begin();) {
    --node;
    if (has_effect(*node) ||
        std::ranges::any_of(node->outputs, [&](const Value* value) { return uses[value] > 0; })) {
      for (const Value* input : node->inputs) ++uses[input];
    } else if (!may_have_effect(*node)) {
      node = graph.nodes.erase(node);
    }
  }
  return uses;
}

}  // namespace doppio
