// A chain is a run of neighboring nodes, each of which alone reads the result of the one before.
// The first request's sizes play no part, so that they cannot change the bits of later answers.

#include <algorithm>
#include <memory>

#include "doppio/base/platform.h"
#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

bool IsFloatImage(const Value* value) {
  return value->spec && value->spec->dtype() == DType::kFloat && value->spec->rank() == 4;
}

// A wide window would leave the threads too few rows to share.
bool IsLightPool(const Node& node) {
  constexpr int64_t kMostTaps = 25;
  if (!Is(node, "MaxPool") && !Is(node, "AveragePool")) return false;
  const std::optional<kernels::Window> window = WindowOf(node);
  return window && window->taps() <= kMostTaps && !ArgumentsOf(node).Bool("global_pooling", false);
}

// Wider windows spend their time on arithmetic, which needs whole tiles of rows.
bool IsLightConvolution(const Node& node) {
  constexpr int64_t kMostProducts = 64;
  const std::shared_ptr<Weight>& filter = node.inputs[fused::kFilter]->constant;
  return filter && node.definition->Find(fused::kTotalChannels) == nullptr &&
         (IsPointwiseConvolution(node) || filter->spec().shape().CountFrom(1) <= kMostProducts);
}

// A fully connected layer whose rows lie along the last axis, as those of its result do.
bool IsRowProduct(const Node& node) {
  if (!IsFusedProduct(node) || IsFusedConvolution(node)) return false;
  const std::optional<TensorSpec>& x = node.inputs[0]->spec;
  const std::optional<TensorSpec>& y = node.outputs[0]->spec;
  return x && y && x->rank() == y->rank() && node.inputs[fused::kFilter]->constant;
}

bool CanJoinBands(const Node& node) {
  if (IsRowProduct(node)) return true;
  if (node.outputs.size() != 1 || !IsFloatImage(node.outputs[0])) return false;
  if (Is(node, fused::kConv)) return IsLightConvolution(node);
  return (IsLightPool(node) || Is(node, "ChannelShuffle")) &&
         ArgumentsOf(node).ImageOrder() == Order::kNhwc;
}

// Of a node that can join.
int64_t FilterFloats(const Node& node) {
  return IsFusedProduct(node) ? node.inputs[fused::kFilter]->constant->spec().count() : 0;
}

// The node after the longest chain from `first` on whose filters stay in cache.
NodeIterator EndOfBands(Graph& graph, NodeIterator first, ValueMap<int>& uses) {
  int64_t room = static_cast<int64_t>(CpuCacheSizes().level2) / 2;
  auto node = first;
  for (; node != graph.nodes.end() && CanJoinBands(*node); ++node) {
    room -= FilterFloats(*node) * int64_t{sizeof(float)};
    if (room < 0) break;
    if (node == first) continue;
    const Value* image = node->inputs[0];
    if (image != std::prev(node)->outputs[0] || uses[image] != 1) break;
    if (IsRowProduct(*node) != IsRowProduct(*first)) break;
  }
  return node;
}

void MergeBands(NodeIterator first, NodeIterator end) {
  auto members = std::make_shared<NetDefinition>();
  std::vector<Value*> inputs = {first->inputs[0]};
  Node& last = *std::prev(end);
  double products = 0;
  for (auto node = first; node != end; ++node) {
    inputs.insert(inputs.end(), node->inputs.begin() + 1, node->inputs.end());
    members->operators.push_back(*node->definition);
    const Shape& result = node->outputs[0]->spec->shape();
    products += static_cast<double>(result.Count(0, result.rank() - 1)) *
                static_cast<double>(FilterFloats(*node));
    if (&*node != &last) NoteAbsorbed(last, *node);
  }
  Redefine(last, fused::kBandedChain, std::move(inputs));
  SetArgument(last, {.name = std::string(fused::kMembers), .net = std::move(members)});
  const auto results = static_cast<double>(std::max<int64_t>(last.outputs[0]->spec->count(), 1));
  SetArgument(last, {.name = std::string(fused::kProductsPerResult),
                     .f = static_cast<float>(products / results)});
}

}  // namespace

void FuseBands(Graph& graph, ValueMap<int>& uses) {
  for (auto node = graph.nodes.begin(); node != graph.nodes.end();) {
    const NodeIterator first = node;
    node = EndOfBands(graph, first, uses);
    if (node == first) {
      ++node;
    } else if (std::next(first) != node && !first->inputs[0]->constant) {
      MergeBands(first, node);
    }
  }
}

}  // namespace doppio
