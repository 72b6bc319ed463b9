#include "doppio/graph/dispatcher.h"

#include <algorithm>
#include <utility>

#include "doppio/graph/exceptions.h"
#include "doppio/graph/passes/rewriting.h"

namespace doppio {
namespace {

std::vector<Step*> StepsOf(auto& instructions) {
  std::vector<Step*> steps;
  steps.reserve(instructions.size());
  for (auto& instruction : instructions) steps.push_back(&instruction.step);
  return steps;
}

bool InvolvesHost(const Node& node, ValueMap<int>& uses) {
  for (int i = 0; i < std::ssize(node.inputs); ++i) {
    if (node.InputIs(i, kOnHost) && !node.inputs[i]->constant) return true;
  }
  for (int i = 0; i < std::ssize(node.outputs); ++i) {
    if (WritesOnHost(node, i) && uses[node.outputs[i]] > 0) return true;
  }
  return node.schema->is(kRandom) || node.schema->is(kSideEffect);
}

}  // namespace

Executor::Dispatcher::Dispatcher(Executor& executor, Context& callers)
    : executor_(executor),
      contexts_(*callers.group()),
      placer_(executor.graph(), contexts_, callers.device()),
      queue_(StepsOf(executor.instructions_), callers.device().is_cpu() ? nullptr : &callers),
      mirrors_(executor.cells_.size()) {
  ValueMap<int> uses = CountUses(executor.graph());
  for (Instruction& instruction : executor.instructions_) {
    const Node& node = instruction.step.node();
    // An effect must not follow a failure that is yet to show, and a sub-net has its own queue.
    const bool waits = node.schema->is(kSideEffect) || node.schema->capture_finder() != nullptr;
    // The executor may have run on the CPU alone before.
    Context* context = std::exchange(instruction.seen_versions, 0) > 0 ? &callers : nullptr;
    tasks_.push_back(
        {.context = context, .can_wait = !InvolvesHost(node, uses), .waits_for_devices = waits});
  }
}

absl::Status Executor::Dispatcher::Execute(Instruction& instruction) {
  const auto position = static_cast<int>(&instruction - executor_.instructions_.data());
  const uint64_t versions = instruction.InputVersions();
  const uint64_t seen_versions = std::exchange(instruction.seen_versions, 0);
  DOPPIO_ASSIGN_OR_RETURN(const bool sizes_changed, SizesChanged(position));
  if (versions == seen_versions && !sizes_changed && !instruction.dynamic) {
    DOPPIO_RETURN_IF_ERROR(Connect(position));
    DOPPIO_RETURN_IF_ERROR(Run(position, /*first_time=*/false));
  } else {
    DOPPIO_RETURN_IF_ERROR(Reshape(position));
    const bool first_is_weight = !instruction.inputs.empty() && instruction.inputs[0]->weight;
    const Site site = placer_.Place(position, instruction.step, first_is_weight);
    absl::Status status = PrepareAndRun(position, site);
    if (absl::IsUnimplemented(status) && !site.device.is_cpu()) {
      status = PrepareAndRun(position, {.reason = "it has no kernel there for these inputs"});
    }
    DOPPIO_RETURN_IF_ERROR(std::move(status));
    for (Cell* output : instruction.outputs) Announce(*output);
  }
  instruction.seen_versions = versions;
  return absl::OkStatus();
}

// The CPU simply reshapes such a step on every run. Here that would keep it from being recorded.
absl::StatusOr<bool> Executor::Dispatcher::SizesChanged(int position) {
  const Instruction& instruction = executor_.instructions_[position];
  if (!instruction.AlwaysReshapes()) return false;
  sizes_.clear();
  for (int i = 0; i < std::ssize(instruction.inputs); ++i) {
    if (!instruction.step.node().InputIs(i, kSetsShape)) continue;
    DOPPIO_ASSIGN_OR_RETURN(const Tensor* input, Fetch(*instruction.inputs[i], Device{}));
    if (input->count() == 0) continue;
    if (!IsPlain(input->dtype())) return true;
    sizes_.append(static_cast<const char*>(input->raw_data()), input->bytes());
  }
  std::string& known = tasks_[position].sizes;
  if (known == sizes_) return false;
  known = sizes_;
  return true;
}

absl::Status Executor::Dispatcher::Reshape(int position) {
  Instruction& instruction = executor_.instructions_[position];
  for (int i = 0; i < std::ssize(instruction.inputs); ++i) {
    const Tensor* input = &instruction.inputs[i]->tensor;
    if (instruction.step.node().InputIs(i, kSetsShape)) {
      DOPPIO_ASSIGN_OR_RETURN(input, Fetch(*instruction.inputs[i], Device{}));
    }
    instruction.step.set_input(i, input);
  }
  return executor_.Reshape(instruction);
}

absl::Status Executor::Dispatcher::PrepareAndRun(int position, Site site) {
  Instruction& instruction = executor_.instructions_[position];
  Task& task = tasks_[position];
  DOPPIO_ASSIGN_OR_RETURN(Context * context, contexts_.Get(site.device));
  if (task.context != nullptr && task.context != context) {
    // An operator keeps kernels and memory of the device that it was prepared for.
    const std::span<const Tensor* const> inputs = instruction.step.inputs();
    DOPPIO_ASSIGN_OR_RETURN(instruction.step,
                            Step::Create(instruction.step.node(), *executor_.environment_,
                                         {inputs.begin(), inputs.end()}));
    DOPPIO_RETURN_IF_ERROR(Reshape(position));
  }
  task.site = site;
  task.context = context;
  ++task.revision;
  if (!site.device.is_cpu()) {
    DOPPIO_RETURN_IF_ERROR(queue_.Use(*context));
    DOPPIO_RETURN_IF_ERROR(queue_.Flush());  // The waiting steps use buffers that may now grow.
  }
  DOPPIO_RETURN_IF_ERROR(queue_.WithDetail(executor_.Prepare(*context, instruction)));
  DOPPIO_RETURN_IF_ERROR(Connect(position));
  return Run(position, /*first_time=*/true);
}

// Gives the step its inputs and outputs, each where the step wants it.
absl::Status Executor::Dispatcher::Connect(int position) {
  Instruction& instruction = executor_.instructions_[position];
  const Node& node = instruction.step.node();
  const Device device = tasks_[position].site.device;
  for (int i = 0; i < std::ssize(instruction.inputs); ++i) {
    const Cell& cell = *instruction.inputs[i];
    const Tensor* input = &cell.tensor;
    if (!node.InputIs(i, kSpecOnly) && !(cell.weight && node.InputIs(i, kPacked))) {
      DOPPIO_ASSIGN_OR_RETURN(input, Fetch(cell, ReadsOnHost(node, i) ? Device{} : device));
    }
    instruction.step.set_input(i, input);
  }
  if (!device.is_cpu()) DOPPIO_RETURN_IF_ERROR(Use(device));
  for (int i = 0; i < std::ssize(instruction.outputs); ++i) {
    // A waiting step writes such an output late, when a shared buffer would be another value's.
    const bool apart = !device.is_cpu() && WritesOnHost(node, i);
    const Memory memory = apart ? Memory() : Memory{device, BuffersOn(device)};
    DOPPIO_RETURN_IF_ERROR(instruction.step.Explain(executor_.Bind(
        memory, instruction.step.output_specs()[i], instruction.dynamic, *instruction.outputs[i])));
  }
  return absl::OkStatus();
}

absl::Status Executor::Dispatcher::Run(int position, bool first_time) {
  Instruction& instruction = executor_.instructions_[position];
  Step& step = instruction.step;
  const Task& task = tasks_[position];
  const std::span<Tensor* const> outputs = instruction.output_tensors;
  if (task.waits_for_devices && task.site.device.is_cpu()) DOPPIO_RETURN_IF_ERROR(queue_.Finish());
  const bool is_mere_view =
      step.node().schema->is(kView) && step.inputs()[0]->raw_data() == outputs[0]->raw_data();
  if (task.site.device.is_cpu() || is_mere_view) return step.Run(*task.context, outputs);

  const LaunchQueue::Launch launch = {position, task.revision, outputs};
  if (first_time || !task.can_wait) return queue_.RunNow(launch);
  queue_.Add(launch);
  return absl::OkStatus();
}

absl::StatusOr<const Tensor*> Executor::Dispatcher::Fetch(const Cell& cell, Device device) {
  const Tensor& original = cell.tensor;
  // Strings that a step does not expect are for its `Reshape` to refuse.
  if (!original.defined() || original.device() == device || !IsPlain(original.dtype())) {
    return &original;
  }
  std::list<Mirror>& mirrors = mirrors_[&cell - executor_.cells_.data()];
  const auto known = std::ranges::find(mirrors, device, &Mirror::device);
  Mirror& mirror = known != mirrors.end() ? *known : mirrors.emplace_back(Mirror{device});
  const bool of_weight = cell.weight != nullptr;
  const uint64_t stamp = of_weight ? cell.version : run_;
  if (mirror.stamp == stamp && mirror.of_weight == of_weight) return &mirror.tensor;

  if (of_weight) {
    DOPPIO_ASSIGN_OR_RETURN(mirror.tensor, cell.weight->On(device));
  } else {
    if (mirror.of_weight || !mirror.tensor.storage()) {
      mirror = {device, Tensor({}, std::make_shared<Storage>(device))};
    }
    DOPPIO_RETURN_IF_ERROR(mirror.tensor.storage()->Reserve(original.dtype(), original.count()));
    if (mirror.tensor.spec() != original.spec()) {
      mirror.tensor = Tensor(original.spec(), mirror.tensor.storage());
    }
    DOPPIO_RETURN_IF_ERROR(Transfer(original, mirror.tensor));
  }
  mirror.stamp = stamp;
  mirror.of_weight = of_weight;
  return &mirror.tensor;
}

absl::Status Executor::Dispatcher::Copy(const Tensor& from, Tensor& to) {
  if (from.raw_data() == to.raw_data()) return absl::OkStatus();
  DOPPIO_RETURN_IF_ERROR(queue_.Flush());
  return Transfer(from, to);
}

absl::Status Executor::Dispatcher::Transfer(const Tensor& from, Tensor& to) {
  if (from.count() == 0) return absl::OkStatus();
  const bool from_host = from.device().is_cpu();
  if (from_host && to.device().is_cpu()) return to.CopyFrom(from);
  DOPPIO_RETURN_IF_ERROR(Use(from_host ? to.device() : from.device()));
  if (from_host) return queue_.Upload(from, to);
  if (to.device().is_cpu()) return queue_.Download(from, to);
  DOPPIO_RETURN_IF_ERROR(queue_.Finish());
  return to.CopyFrom(from);
}

absl::Status Executor::Dispatcher::Finish(absl::Status status) {
  if (status.ok()) status = WithoutExceptions([&] { return queue_.Close(); });
  queue_.Abandon();
  ++run_;
  return status;
}

absl::Status Executor::Dispatcher::Use(Device device) {
  DOPPIO_ASSIGN_OR_RETURN(Context * context, contexts_.Get(device));
  return queue_.Use(*context);
}

std::span<std::shared_ptr<Storage>> Executor::Dispatcher::BuffersOn(Device device) {
  if (device.is_cpu()) return executor_.buffers_;
  const auto known = std::ranges::find(arenas_, device, &Arena::device);
  Arena& arena = known != arenas_.end() ? *known : arenas_.emplace_back(Arena{device});
  arena.buffers.resize(executor_.buffers_.size());
  return arena.buffers;
}

}  // namespace doppio
