#include "doppio/operators/operator.h"

#include <algorithm>
#include <stdexcept>

#include "doppio/operators/schema.h"

namespace doppio {

const Tensor& InputSpecs::value(int index) const {
  // Otherwise the first run would be right, and later ones would keep its shapes.
  if (!schema_->input(index).is(kSetsShape)) {
    throw std::logic_error("Reshape read an input that the schema does not mark kSetsShape");
  }
  return inputs_[index];
}

absl::Status Outputs::Resize(int index, TensorSpec spec) const {
  Tensor& tensor = *tensors_[index];
  DOPPIO_RETURN_IF_ERROR(spec.shape().Validate());
  DOPPIO_RETURN_IF_ERROR(tensor.storage()->Reserve(spec.dtype(), spec.count()));
  tensor = Tensor(std::move(spec), tensor.storage());
  return absl::OkStatus();
}

absl::Status Outputs::Resize(int index, Shape shape) const {
  return Resize(index, tensors_[index]->WithShape(std::move(shape)));
}

absl::Status CopyElements(Context& context, const Tensor& from, Tensor& to) {
  if (from.raw_data() == to.raw_data() || from.count() == 0) return absl::OkStatus();
  if (IsPlain(from.dtype())) {
    return AsStatus(context.CopyBytes(from.raw_data(), to.raw_data(), from.bytes()));
  }
  Visit<DType::kString | DType::kObject>(
      from.dtype(), [&]<typename T>() { std::copy_n(from.data<T>(), from.count(), to.data<T>()); });
  return absl::OkStatus();
}

}  // namespace doppio
