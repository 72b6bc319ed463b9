#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {

void FuseInputMaps(Graph& graph, ValueMap<int>& uses) {
  for (Node& node : graph.nodes) {
    if (!IsPointwiseConvolution(node)) continue;
    const Value* mapped = node.inputs[fused::kX];
    const Node* map = mapped->producer;
    if (map == nullptr || !Is(*map, fused::kAffine) || uses[mapped] != 1) continue;
    Arguments args = ArgumentsOf(*map);
    if (args.Int("axis", 0) != mapped->spec->rank() - 1) continue;

    NoteAbsorbed(node, *map);
    node.inputs[fused::kX] = map->inputs[0];
    node.inputs[fused::kInputScale] = map->inputs[1];
    node.inputs[fused::kInputShift] = map->inputs[2];
    if (args.Has(fused::kLow)) {
      SetArgument(node, {.name = std::string(fused::kInputLow), .f = args.Float(fused::kLow, 0)});
      SetArgument(node, {.name = std::string(fused::kInputHigh), .f = args.Float(fused::kHigh, 0)});
    }
  }
}

}  // namespace doppio
