#include <algorithm>

#include "doppio/graph/dependencies.h"
#include "doppio/graph/passes/passes.h"

namespace doppio {

void Prune(Graph& graph) {
  ValueMap<bool> needed = MarkNeeded(graph, RootsOf(graph));
  Computability computability(graph);
  graph.nodes.remove_if([&](const Node& node) {
    if (node.schema && node.schema->is(kSideEffect) && computability.CanRun(node)) return false;
    return std::ranges::none_of(node.outputs, [&](const Value* value) { return needed[value]; });
  });
}

}  // namespace doppio
