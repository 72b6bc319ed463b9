#include <algorithm>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/step.h"

namespace doppio {
namespace {

bool IsFoldable(const Node& node) {
  const Schema& schema = *node.schema;
  if (schema.is(kSideEffect) || schema.is(kRandom) || schema.capture_finder()) return false;
  return std::ranges::all_of(node.inputs, [](const Value* input) {
    return input->constant && input->constant->spec().dtype() != DType::kObject;  // It may change.
  });
}

absl::StatusOr<std::vector<Tensor>> EvaluateOnConstants(const Node& node, Context& context,
                                                        const Environment& environment) {
  std::vector<Tensor> inputs(node.inputs.size());
  std::vector<const Tensor*> pointers;
  for (size_t i = 0; i < inputs.size(); ++i) {
    DOPPIO_ASSIGN_OR_RETURN(inputs[i], node.inputs[i]->constant->Original());
    pointers.push_back(&inputs[i]);
  }
  DOPPIO_ASSIGN_OR_RETURN(Step step, Step::Create(node, environment, std::move(pointers)));
  DOPPIO_RETURN_IF_ERROR(step.Reshape());
  return step.Evaluate(context);
}

}  // namespace

absl::Status FoldConstants(Graph& graph, Context& context, const Environment& environment) {
  for (auto node = graph.nodes.begin(); node != graph.nodes.end();) {
    if (!IsFoldable(*node)) {
      ++node;
      continue;
    }
    DOPPIO_ASSIGN_OR_RETURN(const auto results, EvaluateOnConstants(*node, context, environment));
    // Each run gets objects of its own.
    if (std::ranges::count(results, DType::kObject, &Tensor::dtype) > 0) {
      ++node;
      continue;
    }
    for (size_t i = 0; i < results.size(); ++i) {
      node->outputs[i]->producer = nullptr;
      node->outputs[i]->constant = std::make_shared<Weight>(results[i]);
    }
    node = graph.nodes.erase(node);
  }
  return absl::OkStatus();
}

}  // namespace doppio
