// Caffe2's two rules for combining tensors of different shapes.

#ifndef DOPPIO_OPERATORS_ELEMENTWISE_BROADCAST_H_
#define DOPPIO_OPERATORS_ELEMENTWISE_BROADCAST_H_

#include <cstdint>

#include "doppio/context/shape.h"
#include "doppio/kernels/elementwise.h"
#include "doppio/operators/arguments.h"

namespace doppio {

// The shape of the result under NumPy's rule.
absl::StatusOr<Shape> BroadcastShapes(const Shape& a, const Shape& b);

// The fewest loops that combine two shapes for which `BroadcastShapes` succeeds.
kernels::BroadcastLoops PlanBroadcast(const Shape& a, const Shape& b);

// The rule that an operator's arguments choose: NumPy's, or with `broadcast` the old one, under
// which B's axes are those of A from `axis` on, and the result has A's shape.
class BroadcastRule {
 public:
  explicit BroadcastRule(Arguments& args);

  bool is_legacy() const { return legacy_; }

  // B's shape, with axes of size 1 added or dropped so that NumPy's rule gives this rule's result.
  absl::StatusOr<Shape> Align(const Shape& a, const Shape& b) const;

 private:
  bool legacy_;
  int64_t axis_;  // -1 lines up the last axes.
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_ELEMENTWISE_BROADCAST_H_
