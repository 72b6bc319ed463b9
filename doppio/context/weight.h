// A tensor that does not change, with the forms that kernels have packed it in.

#ifndef DOPPIO_CONTEXT_WEIGHT_H_
#define DOPPIO_CONTEXT_WEIGHT_H_

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "doppio/context/packing.h"
#include "doppio/context/tensor.h"

namespace doppio {

// Thread-safe, so that all predictors of a model share one copy of each form. Once a reversible
// form exists, the original lives only while somebody holds it, and is rebuilt on demand.
class Weight : public std::enable_shared_from_this<Weight> {
 public:
  explicit Weight(const Tensor& tensor);

  // The `parts` one after another along their first axis, in which alone they differ. It replaces
  // their originals as a reversible form does, and the same parts give the same stack again.
  static absl::StatusOr<std::shared_ptr<Weight>> Stack(
      std::span<const std::shared_ptr<Weight>> parts);

  const TensorSpec& spec() const { return spec_; }

  // The tensor as it was given, on the host. Nobody may write to it.
  absl::StatusOr<Tensor> Original();

  // The same on `device`, where it is copied on first need.
  absl::StatusOr<Tensor> On(Device device);

  // The bytes of `packing` on the context's device, made on first need.
  absl::StatusOr<Tensor> Packed(Context& context, const std::shared_ptr<const Packing>& packing);

 private:
  struct Form {
    Device device;
    std::shared_ptr<const Packing> packing;
    Tensor bytes;
  };

  struct Place {
    friend bool operator==(const Place&, const Place&) = default;

    std::shared_ptr<Weight> stack;
    size_t offset = 0;  // In bytes.
  };

  Place PlaceInStack();
  absl::StatusOr<Tensor> OriginalLocked();
  absl::Status Rebuild(Tensor& original);
  void ReleaseOriginal();
  bool MayOverwrite(const Tensor& packed) const;

  const TensorSpec spec_;
  const Device home_;
  std::mutex mutex_;
  std::shared_ptr<Storage> kept_;
  std::weak_ptr<Storage> original_;
  std::vector<Tensor> copies_;
  std::vector<Form> forms_;
  Place place_;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_WEIGHT_H_
