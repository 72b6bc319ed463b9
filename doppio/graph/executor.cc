#include "doppio/graph/executor.h"

#include <algorithm>
#include <functional>

#include "doppio/context/context_group.h"
#include "doppio/graph/dispatcher.h"
#include "doppio/graph/exceptions.h"
#include "doppio/graph/memory_plan.h"

namespace doppio {
namespace {

bool Overlap(const Tensor& a, const Tensor& b) {
  const auto a_begin = reinterpret_cast<uintptr_t>(a.raw_data());
  const auto b_begin = reinterpret_cast<uintptr_t>(b.raw_data());
  return a_begin < b_begin + b.bytes() && b_begin < a_begin + a.bytes();
}

OutputSharing SharingOf(Executor::Results results) {
  if (results == Executor::Results::kOwned) return OutputSharing::kNone;
  return results == Executor::Results::kCarried ? OutputSharing::kUpdates : OutputSharing::kViews;
}

// Most runs find a tensor as the last one left it, and comparing costs less than copying.
void Rebind(Tensor& tensor, const TensorSpec& spec, const std::shared_ptr<Storage>& storage) {
  if (tensor.storage() != storage || tensor.spec() != spec) tensor = Tensor(spec, storage);
}

}  // namespace

Executor::Executor(std::shared_ptr<const Graph> graph, const Environment& environment,
                   Results results)
    : graph_(std::move(graph)),
      environment_(&environment),
      results_(results),
      cells_(graph_->value_count()),
      output_storages_(graph_->outputs.size()) {}

Executor::~Executor() = default;

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(std::shared_ptr<const Graph> graph,
                                                           const Environment& environment,
                                                           Results results) {
  std::unique_ptr<Executor> executor(new Executor(std::move(graph), environment, results));
  DOPPIO_RETURN_IF_ERROR(executor->Build());
  return executor;
}

absl::Status Executor::Build() {
  // A blob outlasts the run, so its cell may hold it until the next.
  const bool on_blobs = results_ == Results::kShared;
  MemoryPlan plan = PlanMemory(*graph_, SharingOf(results_));
  buffers_.resize(plan.buffer_count);
  if (!on_blobs) {
    for (const Value* input : graph_->inputs) on_loan_.push_back(&CellOf(input));
  }
  for (int i = 0; i < std::ssize(graph_->outputs); ++i) {
    const Value* output = graph_->outputs[i];
    if (output->constant) {
      DOPPIO_ASSIGN_OR_RETURN(CellOf(output).tensor, output->constant->Original());
    } else if (output->producer == nullptr) {
      passed_on_.push_back(i);
    }
  }
  instructions_.reserve(graph_->nodes.size());
  for (const Node& node : graph_->nodes) {
    DOPPIO_RETURN_IF_ERROR(AddInstruction(node));
    for (const Value* output : node.outputs) {
      const Placement& placement = plan.placements[output];
      Cell& cell = CellOf(output);
      cell.shares = placement.shares ? &CellOf(placement.shares) : nullptr;
      cell.updates_blob = placement.updates_blob;
      cell.buffer = placement.buffer;
      cell.output = placement.output;
      if (placement.on_loan && !(on_blobs && cell.output >= 0)) on_loan_.push_back(&cell);
      instructions_.back().always_binds |= placement.on_loan || placement.shares != nullptr;
    }
  }
  return absl::OkStatus();
}

absl::Status Executor::AddInstruction(const Node& node) {
  std::vector<const Cell*> inputs;
  std::vector<const Tensor*> input_tensors;
  std::vector<const Cell*> shape_inputs;
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    const Value* value = node.inputs[i];
    Cell& cell = CellOf(value);
    cell.weight = value->constant;
    if (cell.weight && !cell.tensor.storage()) {
      cell.tensor = Tensor(cell.weight->spec(), nullptr);
      if (!node.InputIs(i, kPacked)) {
        DOPPIO_ASSIGN_OR_RETURN(cell.tensor, cell.weight->Original());
      }
    }
    if (node.InputIs(i, kSetsShape)) shape_inputs.push_back(&cell);
    inputs.push_back(&cell);
    input_tensors.push_back(&cell.tensor);
  }
  DOPPIO_ASSIGN_OR_RETURN(Step step, Step::Create(node, *environment_, std::move(input_tensors)));
  Instruction& instruction = instructions_.emplace_back(Instruction{std::move(step), inputs});
  for (const Value* value : node.outputs) {
    instruction.outputs.push_back(&CellOf(value));
    instruction.output_tensors.push_back(&CellOf(value).tensor);
  }
  instruction.dynamic = node.schema->is(kDynamic);
  instruction.shape_inputs = std::move(shape_inputs);
  return absl::OkStatus();
}

void Executor::SetInputWeight(int index, const std::shared_ptr<Weight>& weight) {
  Cell& cell = CellOf(graph_->inputs[index]);
  if (cell.weight == weight) return;
  cell.weight = weight;
  ++cell.version;
}

absl::Status Executor::Run(Context& context, std::span<const Tensor* const> inputs,
                           std::span<Tensor> outputs, std::span<const Effect> done) {
  inputs_ = inputs;
  outputs_ = outputs;
  done_ = done;
  return Finish(WithoutExceptions([&] {
    DOPPIO_RETURN_IF_ERROR(RunInstructions(context));
    return DeliverAll();
  }));
}

absl::Status Executor::RunOnBlobs(Context& context, std::span<const Tensor* const> inputs,
                                  std::span<Tensor* const> blobs) {
  inputs_ = inputs;
  blobs_ = blobs;
  resizing_.clear();
  absl::Status status = WithoutExceptions([&] {
    DOPPIO_RETURN_IF_ERROR(Finish(WithoutExceptions([&] { return RunInstructions(context); })));
    for (size_t i = 0; i < blobs.size(); ++i) {
      const Tensor& result = CellOf(graph_->outputs[i]).tensor;
      if (result.defined()) {
        Rebind(*blobs[i], result, result.storage());
      } else {
        *blobs[i] = {};
      }
    }
    return absl::OkStatus();
  });
  if (!status.ok()) EmptyResizedBlobs();
  return status;
}

absl::Status Executor::Finish(absl::Status status) {
  if (dispatcher_) status = dispatcher_->Finish(std::move(status));
  for (Cell* cell : on_loan_) cell->tensor = {};
  return status;
}

std::vector<StepReport> Executor::Steps() const {
  std::vector<StepReport> steps;
  for (const Node& node : graph_->nodes) {
    const Site site = dispatcher_ ? dispatcher_->site(static_cast<int>(steps.size())) : Site();
    steps.push_back({node.index, node.type(), node.outputs.empty() ? "" : node.outputs[0]->name,
                     site.device, site.reason});
  }
  return steps;
}

absl::Status Executor::RunInstructions(Context& context) {
  if (std::exchange(failed_to_reshape_, false)) effects_.clear();
  ThreadPool& threads = (context.group() ? context.group()->host() : context).threads();
  threads.ThrowIfStopped();  // A loop's body may be empty.
  if (context.group() != nullptr) {
    if (!dispatcher_) dispatcher_ = std::make_unique<Dispatcher>(*this, context);
    DOPPIO_RETURN_IF_ERROR(dispatcher_->Start());
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    Cell& cell = CellOf(graph_->inputs[i]);
    Rebind(cell.tensor, *inputs_[i], inputs_[i]->storage());
    Announce(cell);
  }
  if (observer_) observer_->BeforeRun();
  for (Instruction& instruction : instructions_) {
    try {
      if (!done_.empty() && TakeOver(instruction)) continue;
      if (observer_) observer_->BeforeStep();
      DOPPIO_RETURN_IF_ERROR(dispatcher_ ? dispatcher_->Execute(instruction)
                                         : Execute(context, instruction));
      threads.ThrowIfStopped();
      if (!observer_) continue;
      if (dispatcher_) DOPPIO_RETURN_IF_ERROR(dispatcher_->Wait());
      observer_->AfterStep(instruction.step, instruction.output_tensors);
    } catch (const std::exception& exception) {
      return instruction.step.Explain(AsStatus(exception));
    }
  }
  return absl::OkStatus();
}

bool Executor::TakeOver(Instruction& instruction) {
  const int index = instruction.step.node().index;
  const auto effect = std::ranges::lower_bound(done_, index, {}, &Effect::node_index);
  if (effect == done_.end() || effect->node_index != index) return false;
  instruction.seen_versions = 0;
  for (size_t i = 0; i < instruction.outputs.size(); ++i) {
    instruction.outputs[i]->tensor = effect->outputs[i];
    Announce(*instruction.outputs[i]);
  }
  return true;
}

void Executor::KeepEffectsBefore(const Instruction& failed) {
  const std::vector<bool> unrepeatable = FindUnrepeatable(*graph_);
  for (size_t i = 0; &instructions_[i] != &failed; ++i) {
    if (!unrepeatable[i]) continue;
    Effect& effect = effects_.emplace_back(Effect{instructions_[i].step.node().index});
    for (const Cell* output : instructions_[i].outputs) effect.outputs.push_back(output->tensor);
  }
}

absl::Status Executor::Execute(Context& context, Instruction& instruction) {
  const uint64_t versions = instruction.InputVersions();
  const bool stale = versions != instruction.seen_versions || instruction.AlwaysReshapes();
  if (stale) {
    instruction.seen_versions = 0;
    DOPPIO_RETURN_IF_ERROR(Reshape(instruction));
    DOPPIO_RETURN_IF_ERROR(Prepare(context, instruction));
  }
  if (stale || instruction.always_binds) {
    const std::span<const TensorSpec> specs = instruction.step.output_specs();
    for (size_t i = 0; i < specs.size(); ++i) {
      DOPPIO_RETURN_IF_ERROR(instruction.step.Explain(
          Bind({Device{}, buffers_}, specs[i], instruction.dynamic, *instruction.outputs[i])));
    }
  }
  DOPPIO_RETURN_IF_ERROR(instruction.step.Run(context, instruction.output_tensors));
  if (stale) {
    for (Cell* output : instruction.outputs) Announce(*output);
    instruction.seen_versions = versions;
  }
  return absl::OkStatus();
}

absl::Status Executor::Reshape(Instruction& instruction) {
  absl::Status reshaped = instruction.step.Reshape();
  if (!reshaped.ok()) {
    effects_.clear();
    KeepEffectsBefore(instruction);
    failed_to_reshape_ = true;
  }
  return reshaped;
}

absl::Status Executor::Prepare(Context& context, Instruction& instruction) {
  weights_.clear();
  for (const Cell* input : instruction.inputs) weights_.push_back(input->weight.get());
  return instruction.step.Prepare(context, weights_);
}

// Gives `cell` a tensor of `spec`, where the memory plan wants it if that fits.
absl::Status Executor::Bind(const Memory& memory, const TensorSpec& spec, bool dynamic,
                            Cell& cell) {
  const Device device = memory.device;
  const auto use = [&](const std::shared_ptr<Storage>& storage) {
    Rebind(cell.tensor, spec, storage);
    return absl::OkStatus();
  };
  const auto reserve = [&](std::shared_ptr<Storage>& storage) {
    if (!storage || storage->device() != device) storage = std::make_shared<Storage>(device);
    DOPPIO_RETURN_IF_ERROR(storage->Reserve(spec.dtype(), spec.count()));
    return use(storage);
  };

  if (CanShare(cell, spec, device)) return use(cell.shares->tensor.storage());
  if (cell.output >= 0 && results_ == Results::kShared) {
    if (device.is_cpu() && CanOverwriteBlob(cell, spec, dynamic)) {
      if (dynamic) {
        resizing_.push_back(&cell);
        DOPPIO_RETURN_IF_ERROR(cell.tensor.storage()->Reserve(spec.dtype(), spec.count()));
      }
      return use(cell.tensor.storage());
    }
    cell.tensor = {};
    std::shared_ptr<Storage> storage = UnusedOutputStorage(device, cell.output);
    return reserve(storage);
  }
  if (cell.output >= 0) {
    const Tensor& destination = outputs_[cell.output];
    if (!dynamic && destination.device() == device && CanWriteTo(destination, spec)) {
      return use(destination.storage());
    }
    if (device.is_cpu()) {
      std::shared_ptr<Storage> storage = UnusedOutputStorage(device, cell.output);
      return reserve(storage);
    }
  }
  const bool in_buffer = cell.buffer >= 0 && !memory.buffers.empty() && IsPlain(spec.dtype());
  return reserve(in_buffer ? memory.buffers[cell.buffer] : cell.own);
}

bool Executor::CanShare(const Cell& cell, const TensorSpec& spec, Device device) const {
  if (cell.shares == nullptr) return false;
  const Tensor& host = cell.shares->tensor;
  if (host.dtype() != spec.dtype() || host.count() != spec.count() || host.device() != device) {
    return false;
  }
  if (!cell.updates_blob) return true;
  // The blob, its one or two cells, and one of `output_storages_`.
  const int own_handles = cell.tensor.storage() == host.storage() ? 4 : 3;
  return device.is_cpu() && host.storage().use_count() == own_handles &&
         IsOutputStorage(host.storage(), cell.output);
}

// Writing over the last run's value keeps one buffer in the cache instead of two.
bool Executor::CanOverwriteBlob(const Cell& cell, const TensorSpec& spec, bool dynamic) const {
  constexpr int kOwnHandles = 3;  // The blob, its cell, and one of `output_storages_`.
  const Tensor& blob = *blobs_[cell.output];
  return blob.storage() == cell.tensor.storage() && blob.storage().use_count() == kOwnHandles &&
         IsOutputStorage(blob.storage(), cell.output) && blob.device().is_cpu() &&
         IsPlain(blob.dtype()) && (dynamic ? blob.dtype() == spec.dtype() : blob.spec() == spec);
}

bool Executor::IsOutputStorage(const std::shared_ptr<Storage>& storage, int output) const {
  return std::ranges::count(output_storages_[output], storage) > 0;
}

// A caller may pass one buffer as an input and an output, which operators do not expect.
bool Executor::CanWriteTo(const Tensor& destination, const TensorSpec& spec) const {
  return destination.defined() && destination.dtype() == spec.dtype() &&
         destination.shape() == spec.shape() &&
         std::ranges::none_of(inputs_, [&](const Tensor* in) { return Overlap(*in, destination); });
}

std::shared_ptr<Storage> Executor::UnusedOutputStorage(Device device, int output) {
  auto& storages = output_storages_[output];
  for (const std::shared_ptr<Storage>& storage : storages) {
    if (storage.use_count() == 1 && storage->device() == device) return storage;
  }
  std::shift_right(storages.begin(), storages.end(), 1);  // NOLINT(*-use-ranges): that is C++23.
  return storages[0] = std::make_shared<Storage>(device);
}

// After a failure, a blob's shape no longer describes memory that was written in another.
void Executor::EmptyResizedBlobs() {
  for (const Cell* cell : resizing_) {
    Tensor& blob = *blobs_[cell->output];
    const bool is_untouched = cell->tensor.count() == 0 && cell->tensor.dtype() == blob.dtype();
    if (!is_untouched && cell->tensor.spec() != blob.spec()) blob = {};
  }
}

absl::Status Executor::DeliverAll() {
  for (const int output : passed_on_) DOPPIO_RETURN_IF_ERROR(RescueIfOverwritten(output));
  for (int i = 0; i < std::ssize(outputs_); ++i) DOPPIO_RETURN_IF_ERROR(Deliver(i));
  return absl::OkStatus();
}

// An output that only passes an input on is still in the caller's memory, where the delivery of an
// earlier output may land.
absl::Status Executor::RescueIfOverwritten(int output) {
  Tensor& input = CellOf(graph_->outputs[output]).tensor;
  const auto lands_on_it = [&](const Tensor& destination) { return Overlap(destination, input); };
  if (std::ranges::none_of(outputs_.first(output), lands_on_it)) return absl::OkStatus();
  DOPPIO_ASSIGN_OR_RETURN(input, CopyToOutputStorage(input, output));
  return absl::OkStatus();
}

absl::Status Executor::Deliver(int output) {
  const Value& value = *graph_->outputs[output];
  const Tensor& result = CellOf(&value).tensor;
  Tensor& destination = outputs_[output];
  if (destination.defined()) {
    DOPPIO_REQUIRE(destination.dtype() == result.dtype() && destination.shape() == result.shape(),
                   "output ", Quote(value.name), " is ", result.spec(),
                   ", but the tensor given for it is ", destination.spec());
    if (destination.quantization() != result.quantization()) {
      destination = Tensor(result.spec(), destination.storage());
    }
    return Copy(result, destination);
  }
  if (!result.defined()) return absl::OkStatus();
  if (IsOutputStorage(result.storage(), output)) {
    destination = result;
    return absl::OkStatus();
  }
  DOPPIO_ASSIGN_OR_RETURN(destination, CopyToOutputStorage(result, output));
  return absl::OkStatus();
}

absl::StatusOr<Tensor> Executor::CopyToOutputStorage(const Tensor& from, int output) {
  Tensor copy(from.spec(), UnusedOutputStorage(Device{}, output));
  DOPPIO_RETURN_IF_ERROR(copy.storage()->Reserve(from.dtype(), from.count()));
  DOPPIO_RETURN_IF_ERROR(Copy(from, copy));
  return copy;
}

absl::Status Executor::Copy(const Tensor& from, Tensor& to) {
  return dispatcher_ ? dispatcher_->Copy(from, to) : to.CopyFrom(from);
}

void Executor::Announce(Cell& cell) {
  if (cell.announced == cell.tensor.spec() && cell.announced_on == cell.tensor.device()) return;
  cell.announced = cell.tensor.spec();
  cell.announced_on = cell.tensor.device();
  ++cell.version;
}

}  // namespace doppio
