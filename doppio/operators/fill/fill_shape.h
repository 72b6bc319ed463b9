// How every fill operator finds the shape of its output.

#ifndef DOPPIO_OPERATORS_FILL_FILL_SHAPE_H_
#define DOPPIO_OPERATORS_FILL_FILL_SHAPE_H_

#include "doppio/operators/schema.h"

namespace doppio {

// Without an input, the shape is the argument `shape`. Otherwise it is the first input's shape, or
// with `input_as_shape` its elements, followed by `extra_shape`.
class FillShape {
 public:
  explicit FillShape(Arguments& args);

  absl::StatusOr<Shape> Find(InputSpecs in) const;

  // Declares the optional first input, and the output.
  static Schema& Declare(Schema& schema);

 private:
  Shape shape_;
  Shape extra_shape_;
  bool input_as_shape_;
};

// The base of fills whose output has that shape and a fixed type.
class ShapedFill : public Operator {
 public:
  ShapedFill(Arguments& args, DType dtype) : shape_(args), dtype_(dtype) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override;

 protected:
  DType dtype() const { return dtype_; }

 private:
  FillShape shape_;
  DType dtype_;
};

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_FILL_FILL_SHAPE_H_
