// An operator's input in the layout that its kernel wants.

#ifndef DOPPIO_OPERATORS_PACKED_INPUT_H_
#define DOPPIO_OPERATORS_PACKED_INPUT_H_

#include <memory>

#include "doppio/context/packing.h"
#include "doppio/operators/operator.h"

namespace doppio {

// Serves a `kPacked` input: a weight is packed once and shared, anything else on every run.
class PackedInput {
 public:
  // `weight` may be null. A null `packing` stands for the input's own layout.
  absl::Status Prepare(Context& context, Weight* weight, std::shared_ptr<const Packing> packing);

  absl::StatusOr<const void*> Get(Context& context, const Tensor& input);

 private:
  std::shared_ptr<const Packing> packing_;
  Tensor packed_;
  bool is_weight_ = false;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_PACKED_INPUT_H_
