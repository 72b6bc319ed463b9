// Runs a graph.

#ifndef DOPPIO_GRAPH_EXECUTOR_H_
#define DOPPIO_GRAPH_EXECUTOR_H_

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "doppio/graph/effects.h"
#include "doppio/graph/graph.h"
#include "doppio/graph/step.h"
#include "doppio/graph/step_observer.h"
#include "doppio/graph/step_report.h"

namespace doppio {

// Owns the operators and the working memory. An operator is reshaped just before it runs, and only
// if one of its own inputs has changed, so sizes that depend on the data need no special path.
// If the context has a group, operators run on the devices that they ask for.
class Executor {
 public:
  enum class Results : uint8_t {
    kOwned,  // For `Run`. An output's memory is the caller's alone, and on the host.
    // The same, but one that comes back as the input of its name may be updated in place, if
    // nothing else holds it.
    kCarried,
    // For `RunOnBlobs`. It stays on its device, and may be that of any other value. Nobody writes
    // to it, except for the next value of the same blob while nothing else holds it.
    kShared,
  };

  // `graph` has passed `CheckRunnable`. `environment` outlives the executor.
  static absl::StatusOr<std::unique_ptr<Executor>> Create(std::shared_ptr<const Graph> graph,
                                                          const Environment& environment,
                                                          Results results = Results::kOwned);

  ~Executor();

  const Graph& graph() const { return *graph_; }

  // Promises that input `index` is `weight` from now on, so that it is packed only once. Null
  // takes the promise back.
  void SetInputWeight(int index, const std::shared_ptr<Weight>& weight);

  // One tensor for each of the graph's inputs and outputs. An output that is defined is filled in,
  // and must have the right type and shape; one that is not is replaced. Memory that the caller has
  // let go of is used again. Every run has the same context. If that is not a CPU's, the caller
  // is in its scope, operators run there by default, and the work may still be under way on return.
  // The nodes in `done` are not run again.
  absl::Status Run(Context& context, std::span<const Tensor* const> inputs,
                   std::span<Tensor> outputs, std::span<const Effect> done = {});

  // The same, but each output replaces its blob, which may be an input too. After a failure a blob
  // has its old shape, with elements that may have been overwritten, or else holds nothing.
  absl::Status RunOnBlobs(Context& context, std::span<const Tensor* const> inputs,
                          std::span<Tensor* const> blobs);

  // Whether the last run ended in an operator's `Reshape`.
  bool failed_to_reshape() const { return failed_to_reshape_; }
  // If so, what it had done by then.
  std::vector<Effect> TakeEffects() { return std::exchange(effects_, {}); }

  std::vector<StepReport> Steps() const;
  void set_observer(StepObserver* observer) { observer_ = observer; }

 private:
  class Dispatcher;

  // A value while the graph runs.
  struct Cell {
    Tensor tensor;
    TensorSpec announced;  // What its readers know it as.
    Device announced_on;
    uint64_t version = 1;  // Grows when these two or `weight` change.
    std::shared_ptr<Weight> weight;
    const Cell* shares = nullptr;
    bool updates_blob = false;
    int buffer = -1;
    int output = -1;
    std::shared_ptr<Storage> own;  // For when none of the three above will do.
  };

  struct Instruction {
    uint64_t InputVersions() const {
      uint64_t versions = 1;
      for (const Cell* input : inputs) versions += input->version;
      return versions;
    }

    // Whether its outputs' shapes may change although its inputs' versions do not.
    bool AlwaysReshapes() const {
      return dynamic ||
             std::ranges::any_of(shape_inputs, [](const Cell* cell) { return !cell->weight; });
    }

    Step step;
    std::vector<const Cell*> inputs;
    std::vector<Cell*> outputs;
    std::vector<Tensor*> output_tensors;
    std::vector<const Cell*> shape_inputs;  // The `kSetsShape` ones.
    uint64_t seen_versions = 0;             // At the last good reshape.
    bool dynamic = false;
    bool always_binds = false;  // Where an output lives may change from run to run.
  };

  // Where outputs go.
  struct Memory {
    Device device;
    std::span<std::shared_ptr<Storage>> buffers;  // Those of the plan, or none.
  };

  Executor(std::shared_ptr<const Graph> graph, const Environment& environment, Results results);

  absl::Status Build();
  absl::Status AddInstruction(const Node& node);
  Cell& CellOf(const Value* value) { return cells_[value->id]; }

  absl::Status RunInstructions(Context& context);
  absl::Status Finish(absl::Status status);
  bool TakeOver(Instruction& instruction);
  void KeepEffectsBefore(const Instruction& failed);
  absl::Status Execute(Context& context, Instruction& instruction);
  absl::Status Reshape(Instruction& instruction);
  absl::Status Prepare(Context& context, Instruction& instruction);
  absl::Status Bind(const Memory& memory, const TensorSpec& spec, bool dynamic, Cell& cell);
  bool CanShare(const Cell& cell, const TensorSpec& spec, Device device) const;
  bool CanWriteTo(const Tensor& destination, const TensorSpec& spec) const;
  bool CanOverwriteBlob(const Cell& cell, const TensorSpec& spec, bool dynamic) const;
  bool IsOutputStorage(const std::shared_ptr<Storage>& storage, int output) const;
  std::shared_ptr<Storage> UnusedOutputStorage(Device device, int output);
  void EmptyResizedBlobs();
  absl::Status DeliverAll();
  absl::Status RescueIfOverwritten(int output);
  absl::Status Deliver(int output);
  absl::StatusOr<Tensor> CopyToOutputStorage(const Tensor& from, int output);
  absl::Status Copy(const Tensor& from, Tensor& to);
  static void Announce(Cell& cell);

  std::shared_ptr<const Graph> graph_;
  const Environment* environment_;
  Results results_;
  std::vector<Cell> cells_;
  std::vector<Instruction> instructions_;
  std::vector<std::shared_ptr<Storage>> buffers_;
  // Three for each output: a caller usually still holds the last result when it asks for the next,
  // and a loop that of its previous run as well.
  std::vector<std::array<std::shared_ptr<Storage>, 3>> output_storages_;
  std::vector<Cell*> on_loan_;    // They let go of their tensors after each run.
  std::vector<int> passed_on_;    // The outputs that are inputs.
  std::vector<Weight*> weights_;  // Of the instruction that is being prepared.
  bool failed_to_reshape_ = false;
  std::vector<Effect> effects_;
  StepObserver* observer_ = nullptr;
  std::unique_ptr<Dispatcher> dispatcher_;  // Null while the CPU is the only device.

  // During a run.
  std::span<const Tensor* const> inputs_;
  std::span<Tensor> outputs_;
  std::span<Tensor* const> blobs_;
  std::vector<const Cell*> resizing_;  // Dynamic outputs in the memory of their blobs' old values.
  std::span<const Effect> done_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_EXECUTOR_H_
