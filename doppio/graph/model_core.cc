#include "doppio/graph/model_core.h"

#include <algorithm>
#include <unordered_set>

#include "doppio/context/backend.h"
#include "doppio/graph/aliases.h"
#include "doppio/graph/byte_fills.h"
#include "doppio/graph/compile.h"
#include "doppio/graph/dependencies.h"
#include "doppio/graph/executor.h"
#include "doppio/graph/interface.h"

namespace doppio {
namespace {

// Turns each blob that a run both needs and rewrites into an input and an output of the graph. One
// whose new value cannot be computed, such as a weight that an optimizer updates, stays constant.
std::vector<std::string> ExposeState(Graph& graph) {
  ValueMap<bool> is_fed(graph);
  for (const Value* input : graph.inputs) is_fed[input] = true;
  const auto is_rewritten = [&](const Value* initial) {
    return !is_fed[initial] && graph.Final(initial->name) != initial;
  };
  if (std::ranges::none_of(graph.initial_values(), is_rewritten)) return {};

  Computability computability(graph);
  ValueMap<bool> is_required = MarkRequired(graph);
  std::vector<std::string> state;
  MarkNeeded(graph, RootsOf(graph, computability), [&](Value* initial) -> Value* {
    Value* final = graph.Final(initial->name);
    if (!is_rewritten(initial) || computability.ObstacleTo(final)) return nullptr;
    if (!initial->constant && is_required[initial]) return nullptr;
    initial->constant = nullptr;
    graph.inputs.push_back(initial);
    graph.outputs.push_back(final);
    state.push_back(initial->name);
    return final;
  });
  return state;
}

}  // namespace

absl::StatusOr<std::shared_ptr<Model::Core>> Model::Core::Create(ModelDefinition definition,
                                                                 Environment environment,
                                                                 const RunOptions& run) {
  auto core = std::make_shared<Core>();
  core->net_ = std::make_shared<const NetDefinition>(std::move(definition.predict_net));
  core->environment_ = std::move(environment);
  core->known_inputs_ = std::move(definition.known_inputs);
  for (const NamedTensor& blob : definition.blobs) {
    core->weights_[blob.name] = std::make_shared<Weight>(blob.tensor);
  }
  DOPPIO_RETURN_IF_ERROR(
      Annotate(core->RunInitNet(std::move(definition.init_net), run), "init net"));
  Graph graph(core->net_, core->environment_);
  for (const std::string& name : core->net_->external_outputs) {
    if (core->weights_.contains(name)) graph.Initial(name);  // No operator need mention it.
  }
  core->outputs_ = FindOutputs(graph, *core->net_);
  core->Connect(graph, {}, core->outputs_);
  core->inputs_ = FindInputs(graph, core->known_inputs_);
  WarnOfAliasesInDoubt(graph, core->outputs_, core->environment_);
  return core;
}

absl::Status Model::Core::RunInitNet(NetDefinition net, const RunOptions& run) {
  const std::vector<NamedTensor> bytes = TakeByteFills(net, environment_);
  Graph graph(std::make_shared<const NetDefinition>(std::move(net)), environment_);
  ProvideWeights(graph);
  for (const auto& [name, tensor] : bytes) {
    graph.Initial(name)->constant = std::make_shared<Weight>(tensor);
  }
  // A blob that cannot be made, such as a mutex, is only a problem for a run that needs it.
  Computability computability(graph);
  std::vector<std::string> names;
  for (const std::string& name : graph.written_names()) {
    Value* value = graph.Final(name);
    if (const Value* obstacle = computability.ObstacleTo(value)) {
      weights_.erase(name);
      why_absent_[name] =
          obstacle->producer
              ? Cat("the init net makes it with the unknown operator ",
                    Quote(obstacle->producer->type()))
              : Cat("the init net makes it from the missing ", Quote(obstacle->name));
      failing_init_net_.operators.push_back(
          obstacle->producer ? OperatorDefinition{obstacle->producer->type(), {}, {name}}
                             : OperatorDefinition{"Copy", {obstacle->name}, {name}});
    } else {
      graph.outputs.push_back(value);
      names.push_back(name);
    }
  }

  DOPPIO_ASSIGN_OR_RETURN(const auto compiled, Compile(std::move(graph)));
  DOPPIO_ASSIGN_OR_RETURN(const auto context, CreateContext(Device{}, {.threads = 1}));
  DOPPIO_ASSIGN_OR_RETURN(const auto executor,
                          Executor::Create(compiled, environment_, Executor::Results::kShared));
  std::vector<Tensor> results(names.size());
  std::vector<Tensor*> blobs;
  blobs.reserve(results.size());
  for (Tensor& result : results) blobs.push_back(&result);
  const ThreadPool::Watch watch(context->threads(), &run);
  DOPPIO_RETURN_IF_ERROR(executor->RunOnBlobs(*context, {}, blobs));
  for (size_t i = 0; i < names.size(); ++i)
    weights_[names[i]] = std::make_shared<Weight>(results[i]);
  return absl::OkStatus();
}

void Model::Core::ProvideWeights(Graph& graph) const {
  for (Value* value : graph.initial_values()) {
    if (const auto weight = weights_.find(value->name); weight != weights_.end()) {
      value->constant = weight->second;
    } else if (const auto why = why_absent_.find(value->name); why != why_absent_.end()) {
      value->why_absent = why->second;
    }
  }
}

void Model::Core::Connect(Graph& graph, std::span<const std::string> fed,
                          std::span<const std::string> outputs) const {
  for (const std::string& name : fed) graph.inputs.push_back(graph.Initial(name));
  for (const std::string& name : outputs) graph.outputs.push_back(graph.Final(name));
  ProvideWeights(graph);
  for (Value* input : graph.inputs) input->constant = nullptr;
}

std::vector<std::string> Model::Core::InputsFor(std::span<const std::string> outputs) const {
  if (std::ranges::equal(outputs, outputs_)) return inputs_;
  Graph graph(net_, environment_);
  Connect(graph, {}, outputs);
  return FindInputs(graph, known_inputs_);
}

absl::StatusOr<Tensor> Model::Core::InitialValue(const std::string& name) const {
  const auto weight = weights_.find(name);
  return weight == weights_.end() ? Tensor() : weight->second->Original();
}

absl::StatusOr<ModelDefinition> Model::Core::Definition() const {
  ModelDefinition definition = {.predict_net = *net_,
                                .init_net = failing_init_net_,
                                .known_inputs = known_inputs_,
                                .folders = environment_.readable_folders};
  for (const auto& [name, weight] : weights_) {
    DOPPIO_ASSIGN_OR_RETURN(Tensor tensor, weight->Original());
    definition.blobs.push_back({name, std::move(tensor)});
  }
  std::ranges::sort(definition.blobs, {}, &NamedTensor::name);
  return definition;
}

TensorSpec Model::Core::StoredSpec(const std::string& name) const {
  const auto weight = weights_.find(name);
  return weight == weights_.end() ? TensorSpec() : weight->second->spec();
}

absl::Status Model::Core::CheckNames(const Graph& graph, const Signature& signature) const {
  const auto is_blob = [&](const std::string& name) {
    return graph.Mentions(name) || weights_.contains(name) || why_absent_.contains(name);
  };
  std::unordered_set<std::string> fed;
  std::vector<std::string> strangers;
  for (const std::string& name : signature.input_names) {
    DOPPIO_REQUIRE(fed.insert(name).second, Quote(name), " is fed twice");
    if (!is_blob(name) && std::ranges::count(signature.outputs, name) == 0)
      strangers.push_back(name);
  }

  std::vector<std::string> unknown_outputs = signature.outputs;
  std::erase_if(unknown_outputs,
                [&](const auto& name) { return is_blob(name) || fed.contains(name); });
  DOPPIO_REQUIRE(unknown_outputs.empty(), "the net has no blob called ", QuoteAll(unknown_outputs),
                 "; its outputs are ", QuoteAll(outputs_));
  if (strangers.empty()) return absl::OkStatus();

  // A spare input does no harm, but a misspelt one would leave a placeholder in its place.
  const std::vector<std::string> wanted = InputsFor(signature.outputs);
  const std::string message =
      Cat("the net never mentions the fed ", QuoteAll(strangers), "; ",
          wanted.empty() ? "it has no inputs" : "its inputs are ", QuoteAll(wanted, 100));
  DOPPIO_REQUIRE(std::ranges::all_of(wanted, [&](const auto& name) { return fed.contains(name); }),
                 message);
  if (environment_.log) environment_.log(message);
  return absl::OkStatus();
}

absl::StatusOr<Program> Model::Core::ProgramFor(const Signature& signature,
                                                std::span<const Tensor* const> samples,
                                                Context& context) const {
  const std::lock_guard lock(mutex_);
  for (const auto& [known, program] : programs_) {
    if (known == signature) return program;
  }
  Graph graph(net_, environment_, signature.input_names);
  DOPPIO_RETURN_IF_ERROR(CheckNames(graph, signature));
  Connect(graph, signature.input_names, signature.outputs);
  Program program = {.state = ExposeState(graph)};
  std::vector<const Tensor*> all_samples(samples.begin(), samples.end());
  all_samples.resize(graph.inputs.size());
  DOPPIO_ASSIGN_OR_RETURN(
      program.graph, signature.optimized
                         ? CompileOptimized(std::move(graph), all_samples, context, environment_)
                         : Compile(std::move(graph)));
  if (programs_.size() == kMostProgramsKept) programs_.pop_front();
  return programs_.emplace_back(signature, std::move(program)).second;
}

}  // namespace doppio
