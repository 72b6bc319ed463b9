#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

// An average commutes with a linear map and a bias as long as its weights add up to 1, which
// counted padding breaks.
bool ShrinksByTrueAverages(const Node& node) {
  if (!Is(node, "AveragePool")) return false;
  Arguments args = ArgumentsOf(node);
  if (args.ImageOrder() != Order::kNhwc || args.Bool("count_include_pad", false)) return false;
  const std::optional<kernels::Window> window = WindowOf(node);
  return window && 2 * window->output_pixels() <= window->input_pixels();
}

bool IsLinearAtEachPixel(const Graph& graph, const Node& node) {
  return IsPointwiseConvolution(node) && node.definition->Find(fused::kLow) == nullptr &&
         node.inputs[fused::kResidual] == graph.absent();
}

}  // namespace

void PoolBeforeConvolving(Graph& graph, ValueMap<int>& uses) {
  for (Node& node : graph.nodes) {
    if (!ShrinksByTrueAverages(node) || uses[node.inputs[0]] != 1) continue;
    Value* between = node.inputs[0];
    Node* first = between->producer;
    if (first == nullptr || !IsLinearAtEachPixel(graph, *first) || !node.outputs[0]->spec) continue;

    Value* source = first->inputs[0];
    Value* result = node.outputs[0];
    Shape pooled = result->spec->shape();
    pooled[pooled.rank() - 1] = source->spec->shape().back();
    between->spec = result->spec->WithShape(pooled);
    between->origin = {};

    std::swap(*first, node);
    first->inputs[0] = source;
    SetOutput(*first, between);
    node.inputs[0] = between;
    SetOutput(node, result);
  }
}

}  // namespace doppio
