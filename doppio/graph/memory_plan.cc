#include "doppio/graph/memory_plan.h"

#include <algorithm>

#include "doppio/graph/effects.h"

namespace doppio {
namespace {

class MemoryPlanner {
 public:
  MemoryPlanner(const Graph& graph, OutputSharing sharing)
      : graph_(graph),
        sharing_(sharing),
        plan_{ValueMap<Placement>(graph)},
        uses_(graph),
        buffers_(graph) {}

  MemoryPlan Plan() && {
    for (const Value* input : graph_.inputs) plan_.placements[input].on_loan = true;
    for (int i = static_cast<int>(graph_.outputs.size()) - 1; i >= 0; --i) {
      plan_.placements[graph_.outputs[i]].output = i;
    }
    for (const Node& node : graph_.nodes) {
      for (const Value* input : node.inputs) ++uses_[input];
    }
    const std::vector<bool> unrepeatable = FindUnrepeatable(graph_);
    for (size_t position = 0; const Node& node : graph_.nodes) {
      for (const Value* output : node.outputs) Place(node, output, unrepeatable[position]);
      ++position;
      for (const Value* value : node.inputs) Release(value);
      for (const Value* value : node.outputs) Release(value);
    }
    plan_.buffer_count = static_cast<int>(holds_.size());
    return std::move(plan_);
  }

 private:
  void Place(const Node& node, const Value* value, bool must_last) {
    Placement& placement = plan_.placements[value];
    placement.on_loan = placement.output != Placement::kNone;
    // A dynamic operator may hand out a tensor that is not ours to reuse.
    if (node.schema->is(kDynamic)) return;
    if (placement.on_loan) {
      if (sharing_ != OutputSharing::kNone && value == node.outputs[0]) ShareBlob(node, placement);
      return;
    }
    if (must_last) return;  // A second attempt at the request takes it over.

    if (value == node.outputs[0]) placement.shares = FindHost(node);
    if (placement.shares != nullptr) {
      placement.on_loan = plan_.placements[placement.shares].on_loan;
      buffers_[value] = buffers_[placement.shares];
    } else {
      buffers_[value] = placement.buffer = TakeBuffer();
    }
    // Writing the value holds the buffer too, so that even an unread one lasts through its node.
    if (buffers_[value]) holds_[*buffers_[value]] += uses_[value] + 1;
  }

  // A blob outlasts the run, so it can only share with another one.
  void ShareBlob(const Node& node, Placement& placement) {
    if (node.inputs.empty()) return;
    const Value* source = node.inputs[0];
    const bool is_input = source->producer == nullptr;
    const bool is_output = plan_.placements[source].output != Placement::kNone;
    if (node.schema->is(kView)) {
      if (sharing_ == OutputSharing::kViews && (is_input || is_output)) placement.shares = source;
    } else if (is_input && !is_output && node.InputIs(0, kInPlace) && uses_[source] == 1 &&
               source->name == node.outputs[0]->name) {
      placement.shares = source;
      placement.updates_blob = true;
    }
  }

  // The input whose memory the node's first output can have.
  const Value* FindHost(const Node& node) {
    if (node.schema->is(kView) && !node.inputs.empty()) return node.inputs[0];
    std::optional<int> refused;
    for (int i = 0; i < node.listed_inputs(); ++i) {
      const std::optional<int> buffer = buffers_[node.inputs[i]];
      if (!buffer || buffer == refused || !node.InputIs(i, kInPlace)) continue;
      if (holds_[*buffer] == 1 || holds_[*buffer] == InPlaceReads(node, i)) return node.inputs[i];
      refused = buffer;
    }
    return nullptr;
  }

  // How often the node reads that very value through a port that may be overwritten.
  static int InPlaceReads(const Node& node, int index) {
    constexpr int kMostSearched = 8;  // Keeps an operator with very many inputs linear.
    int count = 0;
    for (int i = 0; i < std::min(node.listed_inputs(), kMostSearched); ++i) {
      if (node.inputs[i] == node.inputs[index] && node.InputIs(i, kInPlace)) ++count;
    }
    return count;
  }

  // The buffer freed last is the likeliest to be in cache.
  int TakeBuffer() {
    if (free_.empty()) {
      holds_.push_back(0);
      return static_cast<int>(holds_.size()) - 1;
    }
    const int buffer = free_.back();
    free_.pop_back();
    return buffer;
  }

  void Release(const Value* value) {
    const std::optional<int> buffer = buffers_[value];
    if (buffer && --holds_[*buffer] == 0) free_.push_back(*buffer);
  }

  const Graph& graph_;
  OutputSharing sharing_;
  MemoryPlan plan_;
  ValueMap<int> uses_;
  ValueMap<std::optional<int>> buffers_;  // Also of the values that share one.
  std::vector<int> holds_;                // For each buffer, the reads and writes still to come.
  std::vector<int> free_;
};

}  // namespace

MemoryPlan PlanMemory(const Graph& graph, OutputSharing sharing) {
  return MemoryPlanner(graph, sharing).Plan();
}

}  // namespace doppio
