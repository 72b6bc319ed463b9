#include <algorithm>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"

namespace doppio {

bool PassesInputOn(const Node& node) {
  constexpr std::string_view kCopies[] = {
      "Alias",        "AliasWithName",   "Copy",           "CopyCPUToGPU", "CopyFromCPUInput",
      "CopyGPUToCPU", "EnsureCPUOutput", "NegateGradient", "StopGradient", "EnsureDense"};
  if (Is(node, "Dropout")) return ArgumentsOf(node).Bool("is_test", true);
  return std::ranges::any_of(kCopies, [&](std::string_view type) { return Is(node, type); });
}

void RemoveIdentities(Graph& graph, ValueMap<int>& /*uses*/) {
  Substitution substitution(graph);
  for (Node& node : graph.nodes) {
    substitution.ApplyTo(node.inputs);
    // Where the input is not known yet, the operator still has to check it: it may be nothing.
    if (!PassesInputOn(node) || !node.inputs[0]->spec) continue;
    substitution.Replace(node.outputs[0], node.inputs[0]);
  }
  substitution.ApplyTo(graph.outputs);
}

}  // namespace doppio
