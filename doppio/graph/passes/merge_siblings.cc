// One wide product scans and balances its input once, and fills the wide tiles that skipping zeros
// needs. The first request's sizes play no part, so that they cannot change later answers' bits.

#include <algorithm>
#include <map>
#include <tuple>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/kernels/conv.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

// Below this depth, taking the result apart costs as much as the merge saves.
constexpr int64_t kFewestMergedInputs = 128;

class SiblingMerger {
 public:
  explicit SiblingMerger(Graph& graph) : graph_(graph), parts_(graph) {}

  void Run() {
    // The input, the clamp, and the filter's order.
    std::map<std::tuple<int, float, float, bool>, std::vector<NodeIterator>> families;
    for (auto node = graph_.nodes.begin(); node != graph_.nodes.end(); ++node) {
      if (!CanMerge(*node)) continue;
      Arguments args = ArgumentsOf(*node);
      const kernels::Epilogue open;
      families[{node->inputs[fused::kX]->id, args.Float(fused::kLow, open.low),
                args.Float(fused::kHigh, open.high), args.Bool(fused::kFilterIsNhwc, false)}]
          .push_back(node);
    }
    for (const auto& [key, siblings] : families) {
      if (siblings.size() > 1) Merge(siblings);
    }
    for (Node& node : graph_.nodes) {
      if (!HasKnownChannels(node)) continue;
      const Part part = parts_[node.inputs[fused::kX]];
      if (part.whole == nullptr) continue;
      node.inputs[fused::kX] = part.whole;
      SetArgument(node, {.name = std::string(fused::kFirstInput), .i = part.first_channel});
    }
  }

 private:
  struct Part {
    Value* whole = nullptr;
    int64_t first_channel = 0;
  };

  static int64_t OutputsOf(const Node& node) { return node.outputs[0]->spec->shape().back(); }

  // Only such a convolution is sure to take just its part's channels from the whole.
  static bool HasKnownChannels(const Node& node) {
    return Is(node, fused::kConv) && node.inputs[fused::kFilter]->constant && node.outputs[0]->spec;
  }

  bool CanMerge(const Node& node) const {
    const auto is_known = [&](int input) {
      return node.inputs[input] == graph_.absent() || node.inputs[input]->constant;
    };
    return IsPointwiseConvolution(node) && node.outputs[0]->spec && OutputsOf(node) > 0 &&
           ArgumentsOf(node).Int("group", 1) == 1 &&
           node.inputs[fused::kX]->spec->shape().back() >= kFewestMergedInputs &&
           node.inputs[fused::kResidual] == graph_.absent() && is_known(fused::kShift) &&
           is_known(fused::kScale);
  }

  // One value for each output channel of all the siblings, which is `neutral` where one has none.
  Tensor Gather(std::span<const NodeIterator> siblings, fused::Input input, float neutral) const {
    std::vector<float> values;
    for (const NodeIterator& node : siblings) {
      if (node->inputs[input] == graph_.absent()) {
        values.insert(values.end(), OutputsOf(*node), neutral);
        continue;
      }
      const Tensor own = Allocated(node->inputs[input]->constant->Original());
      std::ranges::copy(own.values<float>(), std::back_inserter(values));
    }
    return Allocated(Tensor::Of<float>({std::ssize(values)}, values));
  }

  void Merge(std::span<const NodeIterator> siblings) {
    std::vector<std::shared_ptr<Weight>> filters;
    std::vector<Value*> results;
    for (const NodeIterator& node : siblings) {
      filters.push_back(node->inputs[fused::kFilter]->constant);
      results.push_back(node->outputs[0]);
    }
    Node& merged = *siblings.front();
    const std::string name = results.front()->name + "_and_siblings";
    merged.inputs[fused::kFilter] =
        graph_.AddConstant(name + "_filter", Allocated(Weight::Stack(filters)));
    merged.inputs[fused::kShift] =
        graph_.AddConstant(name + "_shift", Gather(siblings, fused::kShift, 0));
    merged.inputs[fused::kScale] =
        graph_.AddConstant(name + "_scale", Gather(siblings, fused::kScale, 1));
    Value* whole = graph_.AddValue(name);
    Shape shape = results.front()->spec->shape();
    shape[shape.rank() - 1] = merged.inputs[fused::kFilter]->spec->size(0);
    whole->spec = results.front()->spec->WithShape(shape);
    SetOutput(merged, whole);
    int64_t first = 0;
    for (size_t i = 0; i < results.size(); ++i) {
      AddPart(std::next(siblings.front()), siblings[i]->index, results[i], {whole, first});
      first += results[i]->spec->shape().back();
    }
    for (const NodeIterator& node : siblings.subspan(1)) {
      NoteAbsorbed(merged, *node);
      graph_.nodes.erase(node);
    }
  }

  // Convolutions read the part where it is. The Slice remains only if something else needs it.
  void AddPart(NodeIterator position, int sibling, Value* result, Part part) {
    parts_[result] = part;
    Value* in_place = graph_.AddValue(result->name);
    in_place->origin = OriginAmongChannels(*result, part.first_channel);
    part.whole->parts.push_back(in_place);

    Argument starts = {.name = "starts", .ints = std::vector<int64_t>(result->spec->rank(), 0)};
    Argument ends = {.name = "ends", .ints = std::vector<int64_t>(result->spec->rank(), -1)};
    starts.ints.back() = part.first_channel;
    ends.ints.back() = part.first_channel + result->spec->shape().back();
    InsertNode(graph_, position, sibling, "Slice", {part.whole}, result, {starts, ends});
  }

  Graph& graph_;
  ValueMap<Part> parts_;
};

}  // namespace

void MergeSiblings(Graph& graph, ValueMap<int>& /*uses*/) { SiblingMerger(graph).Run(); }

}  // namespace doppio
