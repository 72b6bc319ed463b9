// Gives steps to devices other than the CPU.

#ifndef DOPPIO_GRAPH_LAUNCH_QUEUE_H_
#define DOPPIO_GRAPH_LAUNCH_QUEUE_H_

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "doppio/graph/step.h"

namespace doppio {

// Steps wait here until the host needs a result. A sequence of them that keeps coming, unchanged
// and on the same addresses, is recorded, and from then on replayed with one call.
class LaunchQueue {
 public:
  struct Launch {
    int position;       // In the constructor's `steps`.
    uint64_t revision;  // Changes when the step is reshaped.
    std::span<Tensor* const> outputs;
  };

  // `callers` is the context of the step that these are a sub-net of, unless that is a CPU's.
  LaunchQueue(std::vector<Step*> steps, Context* callers)
      : steps_(std::move(steps)), callers_(callers), sequences_(steps_.size()) {}

  // A run begins with `Open` and ends with `Close`, which leaves only the caller's context busy.
  absl::Status Open() { return callers_ != nullptr ? Use(*callers_) : absl::OkStatus(); }
  absl::Status Close();
  void Abandon();  // After a failure.

  // Makes `context` the one that the calls below use, once any other has finished.
  absl::Status Use(Context& context);

  // The step's operator has run before with this revision, and touches none of the host's memory.
  void Add(const Launch& launch) { waiting_.push_back(launch); }
  absl::Status Flush();
  absl::Status RunNow(const Launch& launch);

  // This overtakes the waiting steps, so none of them may use `to`.
  absl::Status Upload(const Tensor& from, Tensor& to);
  absl::Status Download(const Tensor& from, Tensor& to);

  // Flushes, and waits for the device.
  absl::Status Finish();

  // Adds what the context knows to the error of an operator that has just used it.
  absl::Status WithDetail(absl::Status status);

 private:
  // Callers often take turns with a few tensors of their own.
  static constexpr size_t kMostSequencesPerStep = 4;

  struct Sequence {
    std::vector<uint64_t> identity;
    bool recorded = false;  // Or tried to.
    std::unique_ptr<Recording> recording;
  };

  Context& context() { return scope_->context(); }
  const Step* Culprit(const Context::Failure& failure);
  Recording* RecordingOfWaiting();
  void IdentifyWaiting();
  absl::Status RunWaiting();
  absl::Status Run(const Launch& launch);
  absl::Status Explain(KernelStatus status);

  std::vector<Step*> steps_;
  Context* callers_;
  std::vector<std::list<Sequence>> sequences_;  // By their first step. Last used first.
  std::vector<Launch> waiting_;
  std::vector<uint64_t> identity_;
  std::optional<Context::Scope> scope_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_LAUNCH_QUEUE_H_
