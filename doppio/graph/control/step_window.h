// A view that slides along the first axis of a sequence.

#ifndef DOPPIO_GRAPH_CONTROL_STEP_WINDOW_H_
#define DOPPIO_GRAPH_CONTROL_STEP_WINDOW_H_

#include <memory>
#include <optional>
#include <utility>

#include "doppio/context/tensor.h"

namespace doppio {

// Moving it allocates nothing, and moves all copies of `tensor()` too.
class StepWindow {
 public:
  const Tensor& tensor() const { return tensor_; }

  void Reshape(TensorSpec spec) {
    tensor_ = Tensor(std::move(spec), std::shared_ptr<Storage>(storage_, &**storage_));
  }

  // `sequence` has plain elements, and enough of them from `step` on.
  void MoveTo(const Tensor& sequence, int64_t step) {
    const size_t offset = step * (sequence.bytes() / sequence.size(0));
    char* const data = static_cast<char*>(sequence.storage()->data()) + offset;
    storage_->emplace(DataPtr(data, sequence.device(), [](void* /*borrowed*/) {}), tensor_.bytes());
  }

 private:
  std::shared_ptr<std::optional<Storage>> storage_ =
      std::make_shared<std::optional<Storage>>(std::in_place, Device{});
  Tensor tensor_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_CONTROL_STEP_WINDOW_H_
