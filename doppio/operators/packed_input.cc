#include "doppio/operators/packed_input.h"

#include "doppio/context/weight.h"

namespace doppio {

absl::Status PackedInput::Prepare(Context& context, Weight* weight,
                                  std::shared_ptr<const Packing> packing) {
  packing_ = std::move(packing);
  if (weight != nullptr) {
    DOPPIO_ASSIGN_OR_RETURN(
        packed_, packing_ ? weight->Packed(context, packing_) : weight->On(context.device()));
  } else if (packing_ &&
             (is_weight_ || !packed_.defined() || packed_.count() < packing_->bytes())) {
    DOPPIO_ASSIGN_OR_RETURN(packed_,
                            Tensor::Empty({packing_->bytes()}, {DType::kUInt8, context.device()}));
  } else if (is_weight_) {
    packed_ = {};
  }
  is_weight_ = weight != nullptr;
  return absl::OkStatus();
}

absl::StatusOr<const void*> PackedInput::Get(Context& context, const Tensor& input) {
  if (!is_weight_) {
    if (!packing_) return input.raw_data();
    DOPPIO_RETURN_IF_ERROR(AsStatus(packing_->Pack(context, input.raw_data(), packed_.raw_data())));
  }
  return packed_.raw_data();
}

}  // namespace doppio
