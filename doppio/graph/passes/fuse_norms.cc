#include <string>

#include "doppio/graph/passes/clamps.h"
#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/image/pads.h"
#include "doppio/operators/normalization/fused_norm.h"

namespace doppio {
namespace {

// The node as a fused norm that may take on more, if it can be one.
std::optional<Node> AsOpenNorm(Graph& graph, const Node& node) {
  if (Is(node, fused_norm::kType)) return node;
  if (!Is(node, "InstanceNorm") && !Is(node, "GroupNorm")) return std::nullopt;
  Arguments args = ArgumentsOf(node);
  const std::optional<TensorSpec>& x = node.inputs[0]->spec;
  if (node.outputs.size() != 1 || args.ImageOrder() != Order::kNhwc || !x || x->rank() != 4) {
    return std::nullopt;
  }
  Node open = node;
  Redefine(open, fused_norm::kType,
           {node.inputs[0], node.inputs[1], node.inputs[2], graph.absent()});
  RemoveFusedArguments(open);
  RemoveArgument(open, "group");
  if (Is(node, "GroupNorm")) SetArgument(open, {.name = "group", .i = args.Int("group", 32)});
  return open;
}

bool AddNormResidual(const Graph& graph, Node& norm, const Node& node, int operand) {
  Value* residual = ResidualOf(node, operand);
  if (residual == nullptr || norm.inputs[fused_norm::kResidual] != graph.absent()) return false;
  norm.inputs[fused_norm::kResidual] = residual;
  return true;
}

bool AddNormPadding(Node& norm, const Node& node) {
  if (!Is(node, "PadImage")) return false;
  Arguments args = ArgumentsOf(node);
  const std::string mode = args.String("mode", "constant");
  if (args.ImageOrder() != Order::kNhwc || mode == "constant") return false;
  const Shape pads = ReadImagePads(args);
  Redefine(norm, fused_norm::kPaddedType, norm.inputs);
  SetArgument(norm, {.name = "pads", .ints = {pads.begin(), pads.end()}});
  SetArgument(norm, {.name = "reflect", .i = mode == "reflect"});
  return true;
}

}  // namespace

void FuseNorms(Graph& graph, ValueMap<int>& uses) {
  for (Node& node : graph.nodes) {
    if (node.outputs.size() != 1 || !node.outputs[0]->spec) continue;
    for (int operand = 0; operand < std::ssize(node.inputs); ++operand) {
      const Value* value = node.inputs[operand];
      if (value->producer == nullptr || uses[value] != 1) continue;
      std::optional<Node> norm = AsOpenNorm(graph, *value->producer);
      if (!norm) continue;
      const bool clamped = norm->definition->Find(fused::kLow) != nullptr;
      if (!AddNormPadding(*norm, node) &&
          (clamped || (!AddClamp(*norm, node) && !AddNormResidual(graph, *norm, node, operand)))) {
        continue;
      }
      TakeOver(*norm, node);
      break;
    }
  }
}

}  // namespace doppio
