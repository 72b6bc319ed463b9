#include "doppio/operators/fill/fill_shape.h"

namespace doppio {

FillShape::FillShape(Arguments& args)
    : shape_(args.Ints("shape")),
      extra_shape_(args.Ints("extra_shape")),
      input_as_shape_(args.Bool("input_as_shape", false)) {
  if (args.input_count() > 0) {
    args.Require(shape_.rank() == 0, "it has both an input and `shape`");
    return;
  }
  args.Require(extra_shape_.rank() == 0, "`extra_shape` needs an input");
  args.Require(!input_as_shape_, "`input_as_shape` needs an input");
  const Argument* shape = args.definition().Find("shape");
  args.Require(shape == nullptr || !shape->i, "`shape` must be a list, not one number");
}

absl::StatusOr<Shape> FillShape::Find(InputSpecs in) const {
  Shape shape = shape_;
  if (input_as_shape_) {
    DOPPIO_REQUIRE(in[0].dtype() == DType::kInt64 && in[0].rank() == 1 && in[0].count() > 0 &&
                       in[0].count() <= kMaxRank,
                   "with `input_as_shape` the input must be a vector of 1 to ", kMaxRank,
                   " int64 sizes, but is ", in[0]);
    shape = Shape(in.value(0).values<int64_t>());
  } else if (in.size() > 0) {
    shape = in[0].shape();
  }
  shape.Append(extra_shape_);
  DOPPIO_RETURN_IF_ERROR(shape.Validate());
  return shape;
}

Schema& FillShape::Declare(Schema& schema) {
  return schema.Input("input", kTensorTypes, kOptional | kSetsShape).Output("output");
}

absl::Status ShapedFill::Reshape(InputSpecs in, OutputSpecs out) {
  DOPPIO_ASSIGN_OR_RETURN(Shape shape, shape_.Find(in));
  out[0] = {std::move(shape), dtype_};
  return absl::OkStatus();
}

}  // namespace doppio
