// A Concat becomes a chain of writes: each takes the wide image so far, and fills in its channels
// in place. A Concat that appends to an earlier one, as in DenseNet, continues that chain.

#include <algorithm>
#include <deque>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

class ConcatWriter {
 public:
  ConcatWriter(Graph& graph, ValueMap<int>& uses)
      : graph_(graph), uses_(uses), positions_(graph), chain_of_(graph), readers_(graph) {}

  void Run() {
    int position = 0;
    for (auto node = graph_.nodes.begin(); node != graph_.nodes.end();) {
      for (const Value* output : node->outputs) positions_[output] = position;
      ++position;
      if (IsPointwiseConvolution(*node)) readers_[node->inputs[fused::kX]].push_back(&*node);
      node = JoinsChannels(*node) && Rewrite(node) ? graph_.nodes.erase(node) : std::next(node);
    }
    for (const Chain& chain : chains_) {
      for (Node* writer : chain.writers) SetInt(*writer, fused::kTotalChannels, chain.channels);
    }
  }

 private:
  struct Part {
    Value* value;
    int64_t first_channel;
  };

  struct Chain {
    std::vector<Node*> writers;
    int64_t channels = 0;
  };

  static void SetInt(Node& node, std::string_view name, int64_t value) {
    SetArgument(node, {.name = std::string(name), .i = value});
  }

  bool JoinsChannels(const Node& node) {
    if (!Is(node, "Concat") || (node.outputs.size() > 1 && uses_[node.outputs[1]] > 0))
      return false;
    const std::optional<TensorSpec>& whole = node.outputs[0]->spec;
    if (!whole || whole->dtype() != DType::kFloat || whole->shape().back() == 0) return false;
    Arguments args = ArgumentsOf(node);
    const int64_t axis = args.Int("axis", args.ImageOrder() == Order::kNchw ? 1 : 3);
    return !args.Bool("add_axis", false) && (axis == -1 || axis == whole->rank() - 1) &&
           std::ranges::all_of(node.inputs, [&](const Value* part) {
             return part->spec && part->spec->rank() == whole->rank();
           });
  }

  bool WritesInPlace(const Value* part) {
    const Node* producer = part->producer;
    return producer != nullptr && uses_[part] == 1 && IsFusedConvolution(*producer) &&
           producer->inputs[fused::kResidual] == graph_.absent() && chain_of_[part] == nullptr;
  }

  // Whether `joined`, the result of a chain, may grow by the parts `written`. All its other readers
  // must be able to skip the new channels, and it must be there before those are written.
  bool CanGrow(const Value* joined, const std::vector<Part>& written) {
    return chain_of_[joined] != nullptr && uses_[joined] == std::ssize(readers_[joined]) + 1 &&
           positions_[joined] < positions_[written.front().value];
  }

  Value* WideImageWith(const Part& part) {
    Value* image = graph_.AddValue(part.value->name);
    image->origin = OriginAmongChannels(*part.value, part.first_channel);
    return image;
  }

  bool Rewrite(NodeIterator concat) {
    std::vector<Part> written;
    std::vector<Part> copied;
    int64_t channels = 0;
    for (Value* input : concat->inputs) {
      (WritesInPlace(input) ? written : copied).push_back({input, channels});
      channels += input->spec->shape().back();
    }
    if (written.empty()) return false;
    std::ranges::sort(written, {}, [&](const Part& part) { return positions_[part.value]; });

    Value* whole = graph_.absent();
    Chain* chain = nullptr;
    if (Value* first = concat->inputs[0]; CanGrow(first, written)) {
      for (Node* reader : readers_[first]) SetInt(*reader, fused::kFirstInput, 0);
      copied.erase(copied.begin());
      chain = chain_of_[first];
      whole = first;
    } else {
      chain = &chains_.emplace_back();
    }

    const auto append = [&](Node& writer, const Part& part) {
      SetInt(writer, fused::kFirstChannel, part.first_channel);
      SetInt(writer, fused::kChannels, part.value->spec->shape().back());
      NoteAbsorbed(writer, *concat);
      chain->writers.push_back(&writer);
      whole = writer.outputs[0];
    };
    for (const Part& part : written) {
      Node& convolution = *part.value->producer;
      convolution.inputs[fused::kWhole] = whole;
      SetOutput(convolution, WideImageWith(part));
      append(convolution, part);
    }
    for (const Part& part : copied) {
      append(InsertNode(graph_, concat, concat->index, fused::kPlaceChannels, {part.value, whole},
                        graph_.AddValue(part.value->name)),
             part);
    }
    chain->channels = channels;
    chain_of_[concat->outputs[0]] = chain;
    concat->outputs[0]->origin.channels = channels;  // The chain may grow.
    SetOutput(*chain->writers.back(), concat->outputs[0]);
    return true;
  }

  Graph& graph_;
  ValueMap<int>& uses_;
  ValueMap<int> positions_;
  std::deque<Chain> chains_;
  ValueMap<Chain*> chain_of_;
  ValueMap<std::vector<Node*>> readers_;  // The pointwise convolutions so far.
};

}  // namespace

void WriteIntoConcat(Graph& graph, ValueMap<int>& uses) { ConcatWriter(graph, uses).Run(); }

}  // namespace doppio
