// The interface that every operator implements.

#ifndef DOPPIO_OPERATORS_OPERATOR_H_
#define DOPPIO_OPERATORS_OPERATOR_H_

#include <span>

#include "doppio/base/integers.h"
#include "doppio/base/status.h"
#include "doppio/context/context.h"
#include "doppio/context/kernel_error.h"
#include "doppio/context/tensor.h"
#include "doppio/operators/arguments.h"

namespace doppio {

class Schema;
class Weight;

// An operator's inputs while it runs.
class Inputs {
 public:
  explicit Inputs(std::span<const Tensor* const> tensors) : tensors_(tensors) {}

  int size() const { return static_cast<int>(tensors_.size()); }
  bool has(int index) const { return index < size() && tensors_[index]->defined(); }
  const Tensor& operator[](int index) const { return *tensors_[index]; }

  // The elements of an optional input, or null.
  template <typename T>
  const T* data_or_null(int index) const {
    return has(index) ? tensors_[index]->data<T>() : nullptr;
  }

 private:
  std::span<const Tensor* const> tensors_;
};

// Its inputs before it runs. Their number and element types are as its schema says.
class InputSpecs {
 public:
  InputSpecs(Inputs inputs, const Schema& schema) : inputs_(inputs), schema_(&schema) {}

  int size() const { return inputs_.size(); }
  bool has(int index) const { return inputs_.has(index); }
  const TensorSpec& operator[](int index) const { return inputs_[index]; }

  // An input that the schema marks `kSetsShape`, elements included. They are on the host.
  const Tensor& value(int index) const;

 private:
  Inputs inputs_;
  const Schema* schema_;
};

// One for each output that the net names. One that is left undefined holds nothing afterwards.
class OutputSpecs {
 public:
  explicit OutputSpecs(std::span<TensorSpec> specs) : specs_(specs) {}

  int size() const { return static_cast<int>(specs_.size()); }
  bool has(int index) const { return index < size(); }
  TensorSpec& operator[](int index) const { return specs_[index]; }

 private:
  std::span<TensorSpec> specs_;
};

// Its outputs while it runs: allocated as `Reshape` said, with stale contents.
class Outputs {
 public:
  explicit Outputs(std::span<Tensor* const> tensors) : tensors_(tensors) {}

  int size() const { return static_cast<int>(tensors_.size()); }
  bool has(int index) const { return index < size(); }
  Tensor& operator[](int index) const { return *tensors_[index]; }

  template <typename T>
  T* data_or_null(int index) const {
    return has(index) ? tensors_[index]->data<T>() : nullptr;
  }

  // The rest is for `kDynamic` operators alone. Resizing loses the contents.
  absl::Status Resize(int index, TensorSpec spec) const;
  absl::Status Resize(int index, Shape shape) const;
  // Makes the output another handle to `tensor`, which nobody writes to again. No input will do:
  // its memory goes to other blobs later.
  void Adopt(int index, Tensor tensor) const { *tensors_[index] = std::move(tensor); }

 private:
  std::span<Tensor* const> tensors_;
};

// For each input, its `Weight` if its elements stay the same until the next `Prepare`, or null.
using Weights = std::span<Weight* const>;

// An operator is written once for all devices, and lives in phases:
//
//   constructor  once                            reads and checks `Arguments`
//   Reshape      when an input's spec changes    checks the inputs, describes the outputs
//   Prepare      after that, if it is to run     picks a kernel, packs weights
//   Run          every time                      computes: no parsing, look-up or allocation
//
// An error says only what is wrong; the executor adds the operator and its blobs.
class Operator {
 public:
  Operator() = default;
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  virtual absl::Status Reshape(InputSpecs in, OutputSpecs out) = 0;
  // After `Reshape`: whether these inputs take a path that touches elements itself, and so has to
  // run on the CPU although the schema names kernels.
  virtual bool NeedsHost() const { return false; }
  virtual absl::Status Prepare(Context& /*context*/, Weights /*weights*/) {
    return absl::OkStatus();
  }
  // Also called when tensors are empty.
  virtual absl::Status Run(Context& context, Inputs in, Outputs out) = 0;
};

// Copies the elements of `from`, of any type, over the first of `to`, unless they are the same.
absl::Status CopyElements(Context& context, const Tensor& from, Tensor& to);

// The base of `kView` operators, whose first output is their first input's elements.
class ViewOperator : public Operator {
 public:
  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return CopyElements(context, in[0], out[0]);
  }
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_OPERATOR_H_
