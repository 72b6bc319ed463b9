// The base of the operators that reduce their first input over some of its axes.

#ifndef DOPPIO_OPERATORS_REDUCTION_REDUCTION_H_
#define DOPPIO_OPERATORS_REDUCTION_REDUCTION_H_

#include <cstdint>

#include "doppio/kernels/reduce.h"
#include "doppio/operators/operator.h"

namespace doppio {

class Reduction : public Operator {
 public:
  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return Reduce(context, reducer_, in[0], out[0]);
  }

 protected:
  explicit Reduction(kernels::Reducer reducer) : reducer_(reducer) {}

  // Chooses the axes of `shape` whose bits are set in `mask`, and returns the result's shape.
  Shape ChooseAxes(const Shape& shape, uint32_t mask, bool keep_axes = false) {
    axes_ = {};
    Shape result;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const bool reduced = (mask >> axis & 1U) != 0;
      axes_.Append(shape[axis], reduced);
      if (!reduced || keep_axes) result.Append(reduced ? 1 : shape[axis]);
    }
    return result;
  }

  // The mask of axes [first, last).
  static uint32_t AxisRange(int first, int last) { return (1U << last) - (1U << first); }
  static constexpr uint32_t kAllAxes = ~0U;

  absl::Status Reduce(Context& context, kernels::Reducer reducer, const Tensor& x,
                      Tensor& y) const {
    return AsStatus(
        kernels::reduce(context, reducer, x.dtype(), axes_, x.raw_data(), y.raw_data()));
  }

  kernels::Reducer reducer() const { return reducer_; }
  const kernels::ReducedAxes& axes() const { return axes_; }

 private:
  kernels::Reducer reducer_;
  kernels::ReducedAxes axes_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_REDUCTION_REDUCTION_H_
