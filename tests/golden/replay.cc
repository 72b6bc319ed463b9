#include "tests/golden/replay.h"

#include <algorithm>
#include <set>

#include "doppio/graph/builtins.h"
#include "doppio/graph/predictor.h"
#include "doppio/graph/workspace.h"

namespace doppio::golden {
namespace {

using Tensors = std::vector<NamedTensor>;
using Runner = std::function<absl::StatusOr<Tensors>(const Tensors& inputs)>;

constexpr int kThreads = 2;

Environment QuietEnvironment() {
  // Another case's inputs may keep a loop from ending.
  return {.max_loop_iterations = 10'000, .log = [](std::string_view) {}};
}

std::set<std::string> WrittenBlobs(const NetDefinition& net) {
  std::set<std::string> blobs;
  ForEachOperator(net, [&](auto& op) { blobs.insert(op.outputs.begin(), op.outputs.end()); });
  return blobs;
}

// The inputs that `route` stores in the model.
Tensors WeightsOf(const RecordedCase& recorded, Route route) {
  if (route != Route::kAsWeights || recorded.inputs.empty()) return {};
  Tensors weights(recorded.inputs.begin() + 1, recorded.inputs.end());
  const std::set<std::string> placeholders = WrittenBlobs(recorded.init);
  std::erase_if(weights, [&](auto& weight) { return placeholders.contains(weight.name); });
  return weights;
}

// Whether a run may change what the model stores, and so the answer of the next.
bool KeepsState(const RecordedCase& recorded, const Tensors& weights) {
  std::set<std::string> stored = WrittenBlobs(recorded.init);
  for (const NamedTensor& weight : weights) stored.insert(weight.name);
  bool keeps_state = false;
  ForEachOperator(recorded.net, [&](const OperatorDefinition& op) {
    const auto is_stored = [&](const std::string& blob) { return stored.contains(blob); };
    const Schema* schema = BuiltinOperators().Find(op.type);
    const bool has_effect = schema != nullptr && schema->is(kSideEffect);
    keeps_state |= std::ranges::any_of(op.outputs, is_stored) ||
                   (has_effect && std::ranges::any_of(op.inputs, is_stored));
  });
  return keeps_state;
}

absl::StatusOr<Runner> PredictorRunner(const RecordedCase& recorded, const Tensors& weights,
                                       bool optimize, Device device) {
  DOPPIO_ASSIGN_OR_RETURN(
      Model model, Model::Create({recorded.net, recorded.init, weights}, QuietEnvironment()));
  DOPPIO_ASSIGN_OR_RETURN(
      Predictor created,
      Predictor::Create(model, {.device = device, .threads = kThreads, .optimize = optimize}));
  const auto predictor = std::make_shared<Predictor>(std::move(created));
  return [&recorded, &weights, predictor](Tensors inputs) {
    for (const NamedTensor& weight : weights) {
      std::erase_if(inputs, [&](auto& input) { return input.name == weight.name; });
    }
    return predictor->Run(inputs, recorded.net.external_outputs);
  };
}

absl::StatusOr<Runner> WorkspaceRunner(const RecordedCase& recorded, Device device) {
  const auto workspace = std::make_shared<Workspace>(
      Workspace::Options{.environment = QuietEnvironment(), .threads = kThreads, .device = device});
  DOPPIO_RETURN_IF_ERROR(workspace->RunNetOnce(recorded.init));
  for (const NamedTensor& input : recorded.inputs) workspace->CreateBlob(input.name);
  NetDefinition net = recorded.net;
  net.name = "case";
  DOPPIO_RETURN_IF_ERROR(workspace->CreateNet(std::move(net)));
  return [&recorded, workspace](const Tensors& inputs) -> absl::StatusOr<Tensors> {
    for (const auto& [name, value] : inputs)
      DOPPIO_RETURN_IF_ERROR(workspace->FeedBlob(name, value));
    DOPPIO_RETURN_IF_ERROR(workspace->RunNet("case"));
    Tensors outputs;
    for (const std::string& name : recorded.net.external_outputs) {
      DOPPIO_ASSIGN_OR_RETURN(Tensor value, workspace->FetchBlob(name));
      outputs.push_back({name, value});
    }
    return outputs;
  };
}

Tensors Cloned(Tensors tensors) {
  for (NamedTensor& named : tensors) named.tensor = named.tensor.Clone().value();
  return tensors;
}

// Other values in the same shapes. Indices stay in range, and lengths keep their sum.
Tensors Reversed(const Tensors& tensors) {
  Tensors reversed = Cloned(tensors);
  for (NamedTensor& named : reversed) {
    Visit<kTensorTypes>(named.tensor.dtype(),
                        [&]<typename T>() { std::ranges::reverse(named.tensor.values<T>()); });
  }
  return reversed;
}

// `inputs`, with the values that `others` have for them.
Tensors Replaced(Tensors inputs, const Tensors& others) {
  for (NamedTensor& input : inputs) {
    const auto other = std::ranges::find(others, input.name, &NamedTensor::name);
    if (other != others.end()) input.tensor = other->tensor;
  }
  return inputs;
}

absl::Status CheckRun(const RecordedCase& recorded, const Runner& run) {
  const Tensors inputs = Cloned(recorded.inputs);
  const absl::StatusOr<Tensors> outputs = run(inputs);
  DOPPIO_RETURN_IF_ERROR(Annotate(Compare(inputs, recorded.inputs, 0, 0), "an input has changed"));
  if (recorded.refused) return outputs.ok() ? Invalid("it must be refused") : absl::OkStatus();
  DOPPIO_RETURN_IF_ERROR(outputs.status());
  return Compare(*outputs, recorded.outputs, recorded.tolerance, recorded.slack);
}

}  // namespace

absl::Status Replay(const RecordedCase& recorded, const RecordedCase& other, Route route,
                    Device device) {
  const Tensors weights = Cloned(WeightsOf(recorded, route));
  const absl::StatusOr<Runner> run =
      route == Route::kWorkspace
          ? WorkspaceRunner(recorded, device)
          : PredictorRunner(recorded, weights, route != Route::kAsWritten, device);
  if (!run.ok()) return recorded.refused ? absl::OkStatus() : run.status();

  DOPPIO_RETURN_IF_ERROR(CheckRun(recorded, *run));
  if (KeepsState(recorded, weights)) return absl::OkStatus();
  DOPPIO_RETURN_IF_ERROR(Annotate(CheckRun(recorded, *run), "on the second run"));
  // The other inputs need not suit the net: a failure must leave no trace either.
  (*run)(Reversed(recorded.inputs)).IgnoreError();
  DOPPIO_RETURN_IF_ERROR(Annotate(CheckRun(recorded, *run), "after other values"));
  (*run)(Replaced(recorded.inputs, other.inputs)).IgnoreError();
  return Annotate(CheckRun(recorded, *run), "after the inputs of ", other.name);
}

}  // namespace doppio::golden
