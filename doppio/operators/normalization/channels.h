// What the operators that work along one axis, or channel by channel, share.

#ifndef DOPPIO_OPERATORS_NORMALIZATION_CHANNELS_H_
#define DOPPIO_OPERATORS_NORMALIZATION_CHANNELS_H_

#include <cstdint>
#include <string_view>

#include "doppio/kernels/axis_view.h"
#include "doppio/operators/operator.h"

namespace doppio {

inline kernels::AxisView ViewAlong(const Shape& shape, int axis) {
  return {shape.Count(0, axis), shape[axis], shape.CountFrom(axis + 1)};
}

inline absl::StatusOr<kernels::AxisView> ViewAlongChannels(const Shape& shape, Order order) {
  DOPPIO_REQUIRE(shape.rank() >= 2, "X needs a batch axis and a channel axis, but is ", shape);
  return ViewAlong(shape, order == Order::kNchw ? 1 : shape.rank() - 1);
}

// Checks that the inputs in [first, last) have `count` elements each, one for each `unit` of X.
inline absl::Status CheckParameterCounts(InputSpecs in, int first, int last, int64_t count,
                                         std::string_view unit) {
  for (int index = first; index < last; ++index) {
    DOPPIO_REQUIRE(in[index].count() == count, "input ", index, " has ", in[index].count(),
                   " elements, but needs ", count, ": one for each ", unit, " of X");
  }
  return absl::OkStatus();
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_NORMALIZATION_CHANNELS_H_
