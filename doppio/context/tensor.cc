#include "doppio/context/tensor.h"

#include "doppio/context/backend.h"

namespace doppio {

std::string ToString(const TensorSpec& spec) {
  if (!spec.defined()) return "nothing";
  return Cat(spec.quantization() ? "quantized " : "", spec.dtype(), spec.shape());
}

absl::StatusOr<Tensor> Tensor::Empty(TensorSpec spec, Device device) {
  DOPPIO_RETURN_IF_ERROR(spec.shape().Validate());
  auto storage = std::make_shared<Storage>(device);
  DOPPIO_RETURN_IF_ERROR(storage->Reserve(spec.dtype(), spec.count()));
  return Tensor(std::move(spec), std::move(storage));
}

absl::StatusOr<Tensor> Tensor::Empty(Shape shape, TensorOptions options) {
  return Empty(TensorSpec(std::move(shape), options.dtype), options.device);
}

absl::StatusOr<Tensor> Tensor::Borrow(void* data, Shape shape, TensorOptions options,
                                      std::shared_ptr<const void> owner) {
  DOPPIO_RETURN_IF_ERROR(shape.Validate());
  DOPPIO_REQUIRE(IsPlain(options.dtype), "a ", options.dtype, " tensor cannot borrow its elements");
  TensorSpec spec(std::move(shape), options.dtype);
  if (spec.count() == 0) return Empty(std::move(spec), options.device);
  DOPPIO_REQUIRE(data != nullptr, "cannot borrow ", spec, " from a null pointer");
  DOPPIO_REQUIRE(reinterpret_cast<uintptr_t>(data) % ElementBytes(spec.dtype()) == 0,
                 "cannot borrow ", spec, " from an address that is not aligned to its elements");
  auto storage = std::make_shared<Storage>(DataPtr::Borrow(data, options.device, std::move(owner)),
                                           spec.bytes());
  return Tensor(std::move(spec), std::move(storage));
}

absl::StatusOr<Tensor> Tensor::Reshaped(Shape shape) const {
  DOPPIO_RETURN_IF_ERROR(shape.Validate());
  DOPPIO_REQUIRE(shape.count() == count(), "cannot view ", spec(), " as ", shape);
  return Tensor(WithShape(std::move(shape)), storage_);
}

absl::StatusOr<Tensor> Tensor::CopyTo(Device device) const {
  DOPPIO_ASSIGN_OR_RETURN(Tensor copy, Empty(spec(), device));
  DOPPIO_RETURN_IF_ERROR(copy.CopyFrom(*this));
  return copy;
}

absl::Status Tensor::CopyFrom(const Tensor& source) {
  DOPPIO_REQUIRE(dtype() == source.dtype() && count() == source.count(), "cannot copy ",
                 source.spec(), " into ", spec());
  if (count() == 0 || raw_data() == source.raw_data()) return absl::OkStatus();
  if (IsPlain(dtype())) {
    return BackendRegistry::Global().Copy(source.raw_data(), source.device(), raw_data(), device(),
                                          bytes());
  }
  Visit<DType::kString | DType::kObject>(
      dtype(), [&]<typename T>() { std::copy_n(source.data<T>(), count(), data<T>()); });
  return absl::OkStatus();
}

}  // namespace doppio
