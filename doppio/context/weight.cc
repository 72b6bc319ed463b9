#include "doppio/context/weight.h"

#include <algorithm>
#include <cstring>

#include "doppio/context/kernel_error.h"

namespace doppio {

Weight::Weight(const Tensor& tensor)
    : spec_(tensor.spec()), home_(tensor.device()), kept_(tensor.storage()), original_(kept_) {}

absl::StatusOr<std::shared_ptr<Weight>> Weight::Stack(
    std::span<const std::shared_ptr<Weight>> parts) {
  std::shared_ptr<Weight> stack = parts.front()->PlaceInStack().stack;
  Shape shape = parts.front()->spec_.shape();
  shape[0] = 0;
  size_t bytes = 0;
  for (const std::shared_ptr<Weight>& part : parts) {
    if (part->PlaceInStack() != Place{stack, bytes}) stack = nullptr;
    shape[0] += part->spec_.size(0);
    bytes += part->spec_.bytes();
  }
  if (stack && stack->spec_.bytes() == bytes) return stack;

  DOPPIO_ASSIGN_OR_RETURN(Tensor whole,
                          Tensor::Empty(parts.front()->spec_.WithShape(shape), Device{}));
  auto* next = static_cast<std::byte*>(whole.raw_data());
  for (const std::shared_ptr<Weight>& part : parts) {
    DOPPIO_ASSIGN_OR_RETURN(const Tensor original, part->Original());
    next = std::copy_n(static_cast<const std::byte*>(original.raw_data()), original.bytes(), next);
  }
  Place place = {std::make_shared<Weight>(whole)};
  for (const std::shared_ptr<Weight>& part : parts) {
    const std::lock_guard lock(part->mutex_);
    part->place_ = place;
    place.offset += part->spec_.bytes();
    if (part->home_.is_cpu()) part->ReleaseOriginal();
  }
  return place.stack;
}

Weight::Place Weight::PlaceInStack() {
  const std::lock_guard lock(mutex_);
  return place_;
}

absl::StatusOr<Tensor> Weight::Original() { return On(Device{}); }

absl::StatusOr<Tensor> Weight::On(Device device) {
  const std::lock_guard lock(mutex_);
  if (device == home_ || !spec_.defined()) return OriginalLocked();
  const auto known = std::ranges::find(copies_, device, &Tensor::device);
  if (known != copies_.end()) return *known;
  DOPPIO_ASSIGN_OR_RETURN(const Tensor original, OriginalLocked());
  DOPPIO_ASSIGN_OR_RETURN(Tensor copy, original.CopyTo(device));
  return copies_.emplace_back(std::move(copy));
}

absl::StatusOr<Tensor> Weight::OriginalLocked() {
  std::shared_ptr<Storage> storage = original_.lock();
  if (storage || !spec_.defined()) return Tensor(spec_, std::move(storage));
  DOPPIO_ASSIGN_OR_RETURN(Tensor rebuilt, Tensor::Empty(spec_, Device{}));
  DOPPIO_RETURN_IF_ERROR(Rebuild(rebuilt));
  original_ = rebuilt.storage();
  // The kernels of a form that cannot be undone may read the original too. Requests of changing
  // sizes would have it rebuilt each time that they came back to one.
  const auto is_one_way = [](const Form& f) {
    return f.device.is_cpu() && !f.packing->reversible();
  };
  if (std::ranges::any_of(forms_, is_one_way)) kept_ = rebuilt.storage();
  return rebuilt;
}

absl::Status Weight::Rebuild(Tensor& original) {
  const auto form = std::ranges::find_if(
      forms_, [](const Form& f) { return f.device.is_cpu() && f.packing->reversible(); });
  if (form != forms_.end()) {
    form->packing->Unpack(form->bytes.raw_data(), original.raw_data());
    return absl::OkStatus();
  }
  DOPPIO_ASSIGN_OR_RETURN(const Tensor stack, place_.stack->Original());
  std::memcpy(original.raw_data(), static_cast<const std::byte*>(stack.raw_data()) + place_.offset,
              spec_.bytes());
  return absl::OkStatus();
}

void Weight::ReleaseOriginal() {
  kept_.reset();
  original_.reset();  // Its last holder, this or another weight, may pack over it.
}

// A caller's borrowed memory has no room beyond its elements, so it is never overwritten.
bool Weight::MayOverwrite(const Tensor& packed) const {
  constexpr int kOwnHandles = 3;  // `kept_`, and the two tensors of `Packed`.
  return packed.storage() == kept_ && kept_.use_count() == kOwnHandles &&
         kept_->device().is_cpu() && spec_.bytes() < packed.bytes() &&
         packed.bytes() <= kept_->bytes();
}

absl::StatusOr<Tensor> Weight::Packed(Context& context,
                                      const std::shared_ptr<const Packing>& packing) {
  const std::lock_guard lock(mutex_);
  const Packing::Key key = packing->key();
  for (const Form& form : forms_) {
    if (form.device == context.device() && form.packing->key() == key) return form.bytes;
  }
  DOPPIO_ASSIGN_OR_RETURN(Tensor original, OriginalLocked());
  if (original.device() != context.device()) {
    DOPPIO_ASSIGN_OR_RETURN(original, original.CopyTo(context.device()));
  }
  forms_.reserve(forms_.size() + 1);  // Nothing may fail once the original is overwritten.
  Tensor bytes({{packing->bytes()}, DType::kUInt8}, original.storage());
  const bool in_place = packing->packs_in_place() && MayOverwrite(bytes);
  if (!in_place) {
    DOPPIO_ASSIGN_OR_RETURN(bytes, Tensor::Empty(bytes.spec(), context.device()));
  }
  const ThreadPool::Watch unstoppable(context.threads(), nullptr);
  DOPPIO_RETURN_IF_ERROR(AsStatus(packing->Pack(context, original.raw_data(), bytes.raw_data())));
  DOPPIO_RETURN_IF_ERROR(AsStatus(context.Synchronize()));  // Other contexts may read it next.
  forms_.push_back({context.device(), packing, bytes});
  if (kept_ && packing->reversible() && home_.is_cpu() && context.device().is_cpu()) {
    ReleaseOriginal();
  }
  return bytes;
}

}  // namespace doppio
