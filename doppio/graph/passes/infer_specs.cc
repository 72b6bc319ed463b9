#include <algorithm>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/step.h"

namespace doppio {
namespace {

// Runs each operator's `Reshape`, and also the operators that compute shapes from shapes.
class SpecInference {
 public:
  SpecInference(Graph& graph, Context& context, const Environment& environment)
      : context_(context), environment_(environment), elements_(graph) {}

  absl::Status Visit(const Node& node) {
    bool has_specs = !node.schema->is(kDynamic);
    bool has_elements = !node.schema->is(kSideEffect) && !node.schema->is(kRandom);
    std::vector<Tensor> inputs(node.inputs.size());
    std::vector<const Tensor*> pointers;
    for (int i = 0; i < std::ssize(inputs); ++i) {
      Value* value = node.inputs[i];
      if (value->constant) value->spec = value->constant->spec();
      const bool sets_shape = node.InputIs(i, kSetsShape);
      if (value->constant && (sets_shape || IsShapeLike(*value->spec))) {
        DOPPIO_ASSIGN_OR_RETURN(elements_[value], value->constant->Original());
      }
      const bool known = elements_[value].defined();
      inputs[i] = known ? elements_[value] : Tensor(value->spec.value_or(TensorSpec()), nullptr);
      if (value->constant && value->spec->dtype() == DType::kObject) {  // For errors to name it.
        DOPPIO_ASSIGN_OR_RETURN(inputs[i], value->constant->Original());
      }
      has_specs &= value->spec && (known || !sets_shape);
      has_elements &= known || node.InputIs(i, kSpecOnly);
      pointers.push_back(&inputs[i]);
    }
    // Creating a sub-net's operator is costly, and no pass reads its arguments.
    if (node.schema->capture_finder()) return absl::OkStatus();
    DOPPIO_ASSIGN_OR_RETURN(Step step, Step::Create(node, environment_, std::move(pointers)));
    if (!has_specs) return absl::OkStatus();

    DOPPIO_RETURN_IF_ERROR(step.Reshape());
    for (size_t i = 0; i < node.outputs.size(); ++i) node.outputs[i]->spec = step.output_specs()[i];
    if (!has_elements || !std::ranges::all_of(step.output_specs(), &IsShapeLike)) {
      return absl::OkStatus();
    }
    DOPPIO_ASSIGN_OR_RETURN(const std::vector<Tensor> results, step.Evaluate(context_));
    for (size_t i = 0; i < results.size(); ++i) elements_[node.outputs[i]] = results[i];
    return absl::OkStatus();
  }

 private:
  static bool IsShapeLike(const TensorSpec& spec) {
    return IsPlain(spec.dtype()) && spec.count() <= kMaxRank;
  }

  Context& context_;
  const Environment& environment_;
  ValueMap<Tensor> elements_;
};

}  // namespace

absl::Status InferSpecs(Graph& graph, std::span<const Tensor* const> samples, Context& context,
                        const Environment& environment) {
  for (size_t i = 0; i < samples.size(); ++i) {
    if (samples[i] != nullptr) graph.inputs[i]->spec = samples[i]->spec();
  }
  SpecInference inference(graph, context, environment);
  for (const Node& node : graph.nodes) DOPPIO_RETURN_IF_ERROR(inference.Visit(node));
  return absl::OkStatus();
}

}  // namespace doppio
