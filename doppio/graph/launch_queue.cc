#include "doppio/graph/launch_queue.h"

#include <algorithm>
#include <utility>

#include "doppio/graph/exceptions.h"

namespace doppio {

absl::Status LaunchQueue::Use(Context& context) {
  if (scope_ && &scope_->context() == &context) return absl::OkStatus();
  DOPPIO_RETURN_IF_ERROR(Finish());
  scope_.emplace(context);
  return absl::OkStatus();
}

absl::Status LaunchQueue::Flush() {
  if (waiting_.empty()) return absl::OkStatus();
  Recording* recording = RecordingOfWaiting();
  absl::Status status = recording != nullptr ? Explain(recording->Replay()) : RunWaiting();
  waiting_.clear();
  return status;
}

absl::Status LaunchQueue::RunNow(const Launch& launch) {
  DOPPIO_RETURN_IF_ERROR(Flush());
  return Run(launch);
}

absl::Status LaunchQueue::Upload(const Tensor& from, Tensor& to) {
  return Explain(context().Upload(from.raw_data(), to.raw_data(), from.bytes()));
}

absl::Status LaunchQueue::Download(const Tensor& from, Tensor& to) {
  DOPPIO_RETURN_IF_ERROR(Flush());
  return Explain(context().Download(from.raw_data(), to.raw_data(), from.bytes()));
}

absl::Status LaunchQueue::Finish() {
  if (!scope_) return absl::OkStatus();
  DOPPIO_RETURN_IF_ERROR(Flush());
  absl::Status status = Explain(context().Synchronize());
  scope_.reset();
  return status;
}

absl::Status LaunchQueue::Close() {
  if (!scope_ || &context() != callers_) return Finish();
  DOPPIO_RETURN_IF_ERROR(Flush());
  scope_.reset();
  return absl::OkStatus();
}

void LaunchQueue::Abandon() {
  waiting_.clear();
  Finish().IgnoreError();
}

absl::Status LaunchQueue::WithDetail(absl::Status status) {
  if (status.ok() || !scope_) return status;
  const Context::Failure failure = context().TakeFailure();
  if (const Step* culprit = Culprit(failure)) {
    return Error(status.code(), status.message(), "\n  found late, and caused by ",
                 culprit->node());
  }
  if (failure.text.empty()) return status;
  return Error(status.code(), status.message(), "\n  ", failure.text);
}

// The work of a sub-net on its caller's context bears the caller's number.
const Step* LaunchQueue::Culprit(const Context::Failure& failure) {
  const bool is_ours =
      &context() != callers_ && failure.step >= 0 && failure.step < std::ssize(steps_);
  return is_ours ? steps_[failure.step] : nullptr;
}

Recording* LaunchQueue::RecordingOfWaiting() {
  if (waiting_.size() < 2) return nullptr;
  IdentifyWaiting();
  std::list<Sequence>& sequences = sequences_[waiting_.front().position];
  const auto known = std::ranges::find(sequences, identity_, &Sequence::identity);
  if (known == sequences.end()) {
    // Recording costs more than running, so it waits until a sequence has shown that it repeats.
    if (sequences.size() < kMostSequencesPerStep) sequences.emplace_back();
    sequences.splice(sequences.begin(), sequences, std::prev(sequences.end()));
    Sequence& oldest = sequences.front();
    oldest.identity = identity_;
    oldest.recorded = false;
    oldest.recording.reset();
    return nullptr;
  }
  sequences.splice(sequences.begin(), sequences, known);
  if (!std::exchange(known->recorded, true) && context().BeginRecording()) {
    const absl::Status status = WithoutExceptions([&] { return RunWaiting(); });
    known->recording = context().EndRecording();
    if (!status.ok()) known->recording.reset();  // Nothing has been done, so it can still be run.
  }
  return known->recording.get();
}

// All that the work of the waiting steps depends on, apart from the elements.
void LaunchQueue::IdentifyWaiting() {
  const auto add_address = [&](const void* address) {
    identity_.push_back(reinterpret_cast<uintptr_t>(address));
  };
  identity_.clear();
  identity_.push_back(context().scratch_bytes());  // It moves only when it grows.
  for (const Launch& launch : waiting_) {
    identity_.push_back(launch.position);
    identity_.push_back(launch.revision);
    for (const Tensor* input : steps_[launch.position]->inputs()) {
      if (!input->device().is_cpu()) add_address(input->raw_data());
    }
    for (const Tensor* output : launch.outputs) add_address(output->raw_data());
  }
}

absl::Status LaunchQueue::RunWaiting() {
  for (const Launch& launch : waiting_) DOPPIO_RETURN_IF_ERROR(Run(launch));
  return absl::OkStatus();
}

absl::Status LaunchQueue::Run(const Launch& launch) {
  if (&context() != callers_) context().set_step(launch.position);
  context().set_failure({});  // A kernel may have got round an earlier one.
  return WithDetail(steps_[launch.position]->Run(context(), launch.outputs));
}

absl::Status LaunchQueue::Explain(KernelStatus status) {
  if (status == KernelStatus::kOk) return absl::OkStatus();
  const Context::Failure failure = context().TakeFailure();
  if (const Step* culprit = Culprit(failure)) return culprit->Explain(KernelError(status));
  return Annotate(KernelError(status), context().device(), failure.text.empty() ? "" : ": ",
                  failure.text);
}

}  // namespace doppio
