// A hook for profilers.

#ifndef DOPPIO_GRAPH_STEP_OBSERVER_H_
#define DOPPIO_GRAPH_STEP_OBSERVER_H_

#include <span>

#include "doppio/context/tensor.h"

namespace doppio {

class Step;

// Is called around each step of a run, on the caller's thread. A sub-net is part of its step. Work
// on a device other than the CPU may still be under way, or queued, when its step ends.
class StepObserver {
 public:
  virtual ~StepObserver() = default;

  virtual void BeforeStep() = 0;
  // Not called for a step that fails.
  virtual void AfterStep(const Step& step, std::span<Tensor* const> outputs) = 0;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_STEP_OBSERVER_H_
