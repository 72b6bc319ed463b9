// What the predictors of one model share.

#ifndef DOPPIO_GRAPH_MODEL_CORE_H_
#define DOPPIO_GRAPH_MODEL_CORE_H_

#include <deque>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "doppio/graph/graph.h"
#include "doppio/graph/model.h"

namespace doppio {

// All that a compiled graph depends on.
struct Signature {
  struct Input {
    DType dtype;
    int rank;

    friend bool operator==(const Input&, const Input&) = default;
  };

  std::vector<std::string> input_names;
  std::vector<Input> inputs;
  std::vector<std::string> outputs;
  bool optimized = true;
  bool uses_devices = false;  // Some fused operators exist only for the CPU.

  friend bool operator==(const Signature&, const Signature&) = default;
};

// A graph for one signature. Its inputs and its outputs each end with `state`: the blobs that a run
// writes and the next one reads.
struct Program {
  std::shared_ptr<const Graph> graph;
  std::vector<std::string> state;
};

class Model::Core {
 public:
  // A program's working memory is kept with it, so a caller that keeps changing signatures must not
  // collect them for ever.
  static constexpr size_t kMostProgramsKept = 16;

  static absl::StatusOr<std::shared_ptr<Core>> Create(ModelDefinition definition,
                                                      Environment environment,
                                                      const RunOptions& run);

  const NetDefinition& net() const { return *net_; }
  const Environment& environment() const { return environment_; }
  const std::vector<std::string>& inputs() const { return inputs_; }
  const std::vector<std::string>& outputs() const { return outputs_; }

  std::vector<std::string> InputsFor(std::span<const std::string> outputs) const;

  // What the init net left in `name`, or an undefined tensor.
  absl::StatusOr<Tensor> InitialValue(const std::string& name) const;
  TensorSpec StoredSpec(const std::string& name) const;
  // That of an equal model, with weights in place of what the init net made. Nobody writes to them.
  absl::StatusOr<ModelDefinition> Definition() const;
  // Gives each of the graph's initial values its weight, or the reason why it has none.
  void ProvideWeights(Graph& graph) const;

  // Compiles on first need, with `samples` as the inputs. Thread-safe.
  absl::StatusOr<Program> ProgramFor(const Signature& signature,
                                     std::span<const Tensor* const> samples,
                                     Context& context) const;

 private:
  absl::Status RunInitNet(NetDefinition net, const RunOptions& run);
  // Gives a new graph of the net its inputs, outputs and weights.
  void Connect(Graph& graph, std::span<const std::string> fed,
               std::span<const std::string> outputs) const;
  // `graph` is not connected yet.
  absl::Status CheckNames(const Graph& graph, const Signature& signature) const;

  std::shared_ptr<const NetDefinition> net_;
  Environment environment_;
  std::unordered_map<std::string, std::shared_ptr<Weight>> weights_;
  std::unordered_map<std::string, std::string> why_absent_;  // Blobs that the init net cannot make.
  NetDefinition failing_init_net_;  // Fails to make those, for the same reasons.
  std::vector<std::string> known_inputs_;
  std::vector<std::string> inputs_;
  std::vector<std::string> outputs_;

  mutable std::mutex mutex_;
  mutable std::deque<std::pair<Signature, Program>> programs_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_MODEL_CORE_H_
