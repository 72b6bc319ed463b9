// A dense, row-major array on some device.

#ifndef DOPPIO_CONTEXT_TENSOR_H_
#define DOPPIO_CONTEXT_TENSOR_H_

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "doppio/base/status.h"
#include "doppio/context/device.h"
#include "doppio/context/dtype.h"
#include "doppio/context/shape.h"
#include "doppio/context/storage.h"

namespace doppio {

// An element `q` of an Int8 blob stands for `scale * (q - zero_point)`.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;

  friend bool operator==(const Quantization&, const Quantization&) = default;
};

// All that describes a tensor but its elements and their place.
class TensorSpec {
 public:
  TensorSpec() = default;  // Undefined.
  TensorSpec(Shape shape, DType dtype, std::optional<Quantization> quantization = std::nullopt)
      : shape_(std::move(shape)),
        count_(shape_.count()),
        dtype_(dtype),
        quantization_(quantization) {}

  bool defined() const { return dtype_ != DType::kUndefined; }
  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return shape_.rank(); }
  int64_t size(int axis) const { return shape_[axis]; }
  int64_t count() const { return count_; }
  size_t bytes() const { return count_ * ElementBytes(dtype_); }
  const std::optional<Quantization>& quantization() const { return quantization_; }

  TensorSpec WithShape(Shape shape) const { return {std::move(shape), dtype_, quantization_}; }
  TensorSpec WithDType(DType dtype) const { return {shape_, dtype}; }

  friend bool operator==(const TensorSpec&, const TensorSpec&) = default;

 private:
  Shape shape_;
  int64_t count_ = 0;
  DType dtype_ = DType::kUndefined;
  std::optional<Quantization> quantization_;
};

std::string ToString(const TensorSpec& spec);  // "float32[1, 1000]"

struct TensorOptions {
  DType dtype = DType::kFloat;
  Device device = {};
};

// A cheap handle: copies share their elements.
class Tensor : public TensorSpec {
 public:
  Tensor() = default;  // Undefined.
  // `storage` has room for `spec`, or is null for a tensor whose elements are not at hand.
  Tensor(TensorSpec spec, std::shared_ptr<Storage> storage)
      : TensorSpec(std::move(spec)), storage_(std::move(storage)) {}

  // Plain elements are left uninitialised.
  static absl::StatusOr<Tensor> Empty(TensorSpec spec, Device device);
  static absl::StatusOr<Tensor> Empty(Shape shape, TensorOptions options = {});

  // A view of the caller's plain elements. They outlive it, or belong to `owner`, which it holds.
  static absl::StatusOr<Tensor> Borrow(void* data, Shape shape, TensorOptions options = {},
                                       std::shared_ptr<const void> owner = nullptr);

  // A CPU tensor with a copy of `values`.
  template <typename T>
  static absl::StatusOr<Tensor> Of(Shape shape, std::span<const T> values) {
    DOPPIO_REQUIRE(std::cmp_equal(shape.count(), values.size()), values.size(),
                   " values do not fill shape ", shape);
    DOPPIO_ASSIGN_OR_RETURN(Tensor tensor, Empty(std::move(shape), {kDTypeOf<T>}));
    std::ranges::copy(values, tensor.data<T>());
    return tensor;
  }
  template <typename T>
  static absl::StatusOr<Tensor> Of(Shape shape, std::initializer_list<T> values) {
    return Of(std::move(shape), std::span<const T>(values));
  }

  const TensorSpec& spec() const { return *this; }
  Device device() const { return storage_ ? storage_->device() : Device{}; }
  TensorOptions options() const { return {dtype(), device()}; }
  const std::shared_ptr<Storage>& storage() const { return storage_; }

  const void* raw_data() const { return storage_ ? storage_->data() : nullptr; }
  void* raw_data() { return storage_ ? storage_->data() : nullptr; }

  // `T` is the element type.
  template <typename T>
  const T* data() const {
    assert(dtype() == kDTypeOf<T>);
    return static_cast<const T*>(raw_data());
  }
  template <typename T>
  T* data() {
    assert(dtype() == kDTypeOf<T>);
    return static_cast<T*>(raw_data());
  }
  template <typename T>
  std::span<const T> values() const {
    return {data<T>(), static_cast<size_t>(count())};
  }
  template <typename T>
  std::span<T> values() {
    return {data<T>(), static_cast<size_t>(count())};
  }

  // The same elements in another shape.
  absl::StatusOr<Tensor> Reshaped(Shape shape) const;

  // A tensor with elements of its own.
  absl::StatusOr<Tensor> CopyTo(Device device) const;
  absl::StatusOr<Tensor> Clone() const { return CopyTo(device()); }

  // Overwrites the elements with as many of the same type, from any device, and waits for that.
  absl::Status CopyFrom(const Tensor& source);

 private:
  std::shared_ptr<Storage> storage_;
};

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_TENSOR_H_
