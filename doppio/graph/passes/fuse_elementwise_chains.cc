// A chain is a run of neighboring nodes, so that fusing it never changes the order of work.

#include <algorithm>
#include <memory>
#include <unordered_map>
#include <vector>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/elementwise/chain.h"
#include "doppio/operators/elementwise/pointwise.h"

namespace doppio {
namespace {

// Whether a program can do the node's work, at the sizes that the graph is compiled for.
bool CanJoinChain(const Node& node) {
  if (!node.schema->is(kElementwise) || !Is(node, node.type())) return false;
  const std::optional<TensorSpec>& output = node.outputs[0]->spec;
  if (!output || output->dtype() != DType::kFloat) return false;
  for (const Value* input : node.inputs) {
    const std::optional<TensorSpec> spec = input->constant ? input->constant->spec() : input->spec;
    if (!spec || spec->dtype() != DType::kFloat) return false;
    if (spec->count() != output->count() && spec->count() != 1) return false;
  }
  const auto made = node.schema->Create(*node.definition, ArgumentsOf(node).environment());
  return made.ok() && dynamic_cast<const PointwiseOperator*>(made->get()) != nullptr;
}

// The first node of the longest chain that ends with `last`.
NodeIterator StartOfChain(Graph& graph, NodeIterator last, ValueMap<int>& uses) {
  std::unordered_map<const Value*, int> uses_within;
  auto first = last;
  for (; first != graph.nodes.begin(); --first) {
    for (const Value* input : first->inputs) ++uses_within[input];
    const Node& before = *std::prev(first);
    if (!CanJoinChain(before) || before.definition->device != last->definition->device) break;
    const Value* output = before.outputs[0];
    if (uses_within[output] != uses[output] ||
        output->spec->count() != last->outputs[0]->spec->count())
      break;
  }
  return first;
}

// Makes `last` do the work of all nodes from `first` on.
void MergeChain(NodeIterator first, NodeIterator last) {
  auto members = std::make_shared<NetDefinition>();
  std::vector<Value*> inputs;
  std::vector<int64_t> sources;
  std::unordered_map<const Value*, int64_t> source_of;
  for (auto node = first; node != std::next(last); ++node) {
    for (Value* input : node->inputs) {
      const auto [entry, is_new] = source_of.try_emplace(input, ~std::ssize(inputs));
      if (is_new) inputs.push_back(input);
      sources.push_back(entry->second);
    }
    source_of[node->outputs[0]] = std::ssize(members->operators);
    members->operators.push_back(*node->definition);
    if (node != last) NoteAbsorbed(*last, *node);
  }
  Redefine(*last, chain::kType, std::move(inputs));
  SetArgument(*last, {.name = std::string(chain::kMembers), .net = std::move(members)});
  SetArgument(*last, {.name = std::string(chain::kSources), .ints = std::move(sources)});
}

}  // namespace

void FuseElementwiseChains(Graph& graph, ValueMap<int>& uses) {
  for (auto node = graph.nodes.end(); node != graph.nodes.begin();) {
    const NodeIterator last = --node;
    if (!CanJoinChain(*last)) continue;
    node = StartOfChain(graph, last, uses);
    if (node != last) MergeChain(node, last);
  }
}

}  // namespace doppio
