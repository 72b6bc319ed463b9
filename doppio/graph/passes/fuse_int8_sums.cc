// The convolution still rounds its own result before it adds the other operand, so the bytes are
// the same as without this pass. What it saves is writing that result and reading it back.

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/quantized/grid.h"

namespace doppio {
namespace {

bool IsRectifiedInt8Sum(const Node& node) {
  return Is(node, "Int8SumRelu") || Is(node, "Int8AddRelu");
}

bool IsSumOfTwoInt8Blobs(const Node& node) {
  if (!Is(node, "Int8Sum") && !Is(node, "Int8Add") && !IsRectifiedInt8Sum(node)) return false;
  return node.inputs.size() == 2 && node.definition->Find("broadcast") == nullptr &&
         node.definition->Find("dequantize_output") == nullptr;
}

bool CanTakeInt8Residual(const Node* node) {
  return node != nullptr && (Is(*node, "Int8Conv") || Is(*node, "Int8ConvRelu")) &&
         node->inputs.size() == 3 && ArgumentsOf(*node).ImageOrder() == Order::kNhwc;
}

// Puts the convolution that computes an operand of `sum` in the place of `sum`.
void AbsorbInt8Sum(Node& sum, int operand) {
  Arguments sum_arguments = ArgumentsOf(sum);
  const Quantization grid = ReadOutputGrid(sum_arguments);
  Node& merged = *sum.inputs[operand]->producer;
  SetArgument(merged, {.name = "conv_relu", .i = Is(merged, "Int8ConvRelu")});
  SetArgument(merged, {.name = "sum_relu", .i = IsRectifiedInt8Sum(sum)});
  SetArgument(merged, {.name = "sum_scale", .f = grid.scale});
  SetArgument(merged, {.name = "sum_zero_point", .i = grid.zero_point});
  std::vector<Value*> inputs = merged.inputs;
  inputs.push_back(sum.inputs[1 - operand]);
  Redefine(merged, "Int8ConvSum", std::move(inputs));
  TakeOver(merged, sum);
}

}  // namespace

void FuseInt8Sums(Graph& graph, ValueMap<int>& uses) {
  for (Node& node : graph.nodes) {
    if (!IsSumOfTwoInt8Blobs(node)) continue;
    for (const int operand : {0, 1}) {
      const Value* value = node.inputs[operand];
      if (uses[value] != 1 || !CanTakeInt8Residual(value->producer)) continue;
      AbsorbInt8Sum(node, operand);
      break;
    }
  }
}

}  // namespace doppio
