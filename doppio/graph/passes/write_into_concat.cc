// A Concat becomes a chain of writes: each takes the wide image so far, and fills in its channels
// in place.

#include <algorithm>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

class ConcatWriter {
 public:
  explicit ConcatWriter(Graph& graph) : graph_(graph), uses_(CountUses(graph)), positions_(graph) {}

  void Run() {
    int position = 0;
    for (auto node = graph_.nodes.begin(); node != graph_.nodes.end();) {
      for (const Value* output : node->outputs) positions_[output] = position;
      ++position;
      node = JoinsChannels(*node) && Rewrite(node) ? graph_.nodes.erase(node) : std::next(node);
    }
  }

 private:
  struct Part {
    Value* value;
    int64_t first_channel;
  };

  bool JoinsChannels(const Node& node) {
    if (!Is(node, "Concat") || (node.outputs.size() > 1 && uses_[node.outputs[1]] > 0))
      return false;
    const std::optional<TensorSpec>& whole = node.outputs[0]->spec;
    if (!whole || whole->dtype() != DType::kFloat || whole->shape().back() == 0) return false;
    Arguments args = ArgumentsOf(node);
    const int64_t axis = args.Int("axis", args.ImageOrder() == Order::kNchw ? 1 : 3);
    return !args.Bool("add_axis", false) && (axis == -1 || axis == whole->rank() - 1) &&
           std::ranges::all_of(node.inputs, [](const Value* v) { return v->spec.has_value(); });
  }

  bool WritesInPlace(const Value* part) {
    const Node* producer = part->producer;
    return producer != nullptr && uses_[part] == 1 && IsFusedConvolution(*producer) &&
           producer->inputs[fused::kResidual] == graph_.absent() &&
           producer->definition->Find(fused::kTotalChannels) == nullptr;
  }

  bool Rewrite(NodeIterator concat) {
    std::vector<Part> written;
    std::vector<Part> copied;
    int64_t total = 0;
    for (Value* input : concat->inputs) {
      (WritesInPlace(input) ? written : copied).push_back({input, total});
      total += input->spec->shape().back();
    }
    if (written.empty()) return false;
    std::ranges::sort(written, {}, [&](const Part& part) { return positions_[part.value]; });

    Value* whole = graph_.absent();
    Node* last = nullptr;
    const auto extend = [&](Node& node, const Part& part) {
      SetArgument(node, {.name = std::string(fused::kTotalChannels), .i = total});
      SetArgument(node, {.name = std::string(fused::kFirstChannel), .i = part.first_channel});
      SetArgument(node,
                  {.name = std::string(fused::kChannels), .i = part.value->spec->shape().back()});
      whole = node.outputs[0];
      last = &node;
    };
    for (const Part& part : written) {
      Node& convolution = *part.value->producer;
      convolution.inputs[fused::kWhole] = whole;
      SetOutput(convolution, graph_.AddValue(part.value->name));
      extend(convolution, part);
    }
    for (const Part& part : copied) {
      extend(InsertNode(graph_, concat, concat->index, fused::kPlaceChannels, {part.value, whole},
                        graph_.AddValue(part.value->name)),
             part);
    }
    SetOutput(*last, concat->outputs[0]);
    return true;
  }

  Graph& graph_;
  ValueMap<int> uses_;
  ValueMap<int> positions_;
};

}  // namespace

void WriteIntoConcat(Graph& graph) { ConcatWriter(graph).Run(); }

}  // namespace doppio
