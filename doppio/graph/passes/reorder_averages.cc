// An average commutes with a pointwise convolution, so whichever shrinks the image can go first.

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

// A bias passes through as long as the weights add up to 1, which counted padding breaks.
std::optional<kernels::Window> WindowOfTrueAverage(const Node& node) {
  if (!Is(node, "AveragePool") || !node.outputs[0]->spec) return std::nullopt;
  Arguments args = ArgumentsOf(node);
  if (args.ImageOrder() != Order::kNhwc || args.Bool("count_include_pad", false)) {
    return std::nullopt;
  }
  return WindowOf(node);
}

bool IsLinearAtEachPixel(const Graph& graph, const Node& node) {
  return IsPointwiseConvolution(node) && node.outputs[0]->spec &&
         node.definition->Find(fused::kLow) == nullptr &&
         node.inputs[fused::kResidual] == graph.absent();
}

// The node whose result only `node` reads, or null.
Node* SoleSourceOf(const Node& node, ValueMap<int>& uses) {
  return uses[node.inputs[0]] == 1 ? node.inputs[0]->producer : nullptr;
}

// What passes between them then has the pixels of one value and the channels of another.
void SwapSteps(Node& first, Node& second, const Value* pixels, const Value* channels) {
  Value* source = first.inputs[0];
  Value* between = second.inputs[0];
  Value* result = second.outputs[0];
  Shape shape = pixels->spec->shape();
  shape[shape.rank() - 1] = channels->spec->shape().back();
  between->spec = result->spec->WithShape(shape);
  between->origin = {};

  std::swap(first, second);
  first.inputs[0] = source;
  SetOutput(first, between);
  second.inputs[0] = between;
  SetOutput(second, result);
}

}  // namespace

void PoolBeforeConvolving(Graph& graph, ValueMap<int>& uses) {
  for (Node& pool : graph.nodes) {
    const std::optional<kernels::Window> window = WindowOfTrueAverage(pool);
    if (!window || 2 * window->output_pixels() > window->input_pixels()) continue;
    Node* convolution = SoleSourceOf(pool, uses);
    if (convolution == nullptr || !IsLinearAtEachPixel(graph, *convolution)) continue;
    SwapSteps(*convolution, pool, pool.outputs[0], convolution->inputs[0]);
  }
}

void ConvolveBeforePooling(Graph& graph, ValueMap<int>& uses) {
  // Its windows all meet the image, whatever the size, and it keeps that size.
  const auto keeps_size = [](const kernels::WindowAxis& axis) {
    return axis.stride == 1 && axis.pad_begin >= 0 && axis.pad_end >= 0 &&
           axis.pad_begin + axis.pad_end == axis.kernel - 1;
  };
  for (Node& convolution : graph.nodes) {
    if (!IsLinearAtEachPixel(graph, convolution)) continue;
    const Value* bias = convolution.inputs[fused::kShift];
    Node* pool = SoleSourceOf(convolution, uses);
    if (pool == nullptr || bias->producer != nullptr) continue;
    const std::optional<kernels::Window> window = WindowOfTrueAverage(*pool);
    const Value* result = convolution.outputs[0];
    if (window && window->taps() > 1 && std::ranges::all_of(window->axes, keeps_size) &&
        2 * result->spec->shape().back() <= pool->outputs[0]->spec->shape().back()) {
      SwapSteps(*pool, convolution, result, result);
    }
  }
}

}  // namespace doppio
