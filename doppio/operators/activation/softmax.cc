#include "doppio/kernels/softmax.h"

#include "doppio/operators/activation/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class Softmax final : public Operator {
 public:
  explicit Softmax(Arguments& args) : axis_(args.Int("axis", 1)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    rows_ = shape.Count(0, axis);
    columns_ = shape.CountFrom(axis);
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return AsStatus(
        kernels::softmax(context, rows_, columns_, in[0].data<float>(), out[0].data<float>()));
  }

 private:
  int64_t axis_;
  int64_t rows_ = 0;
  int64_t columns_ = 0;
};

class GroupSpatialSoftmax final : public Operator {
 public:
  explicit GroupSpatialSoftmax(Arguments& args) : classes_(args.Int("num_classes", 81)) {
    args.Require(classes_ > 0, "`num_classes` must be positive, not ", classes_);
    args.Require(args.ImageOrder() == Order::kNchw, "`order` must be NCHW");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() == 4 && in[0].size(1) % classes_ == 0,
                   "the scores must be NCHW, with groups of ", classes_, " channels, but are ",
                   in[0]);
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const Shape& shape = in[0].shape();
    return AsStatus(kernels::column_softmax(context, shape.Count(0, 2) / classes_, classes_,
                                            shape.CountFrom(2), in[0].data<float>(),
                                            out[0].data<float>()));
  }

 private:
  int64_t classes_;
};

}  // namespace

void RegisterSoftmax(OperatorRegistry& registry) {
  registry.Add<Softmax>("Softmax", "Softmax of each row of X, seen as a matrix split at `axis`.")
      .Input("X", DType::kFloat, kInPlace)
      .Output("Y")
      .Calls(kernels::softmax);
  registry
      .Add<GroupSpatialSoftmax>("GroupSpatialSoftmax",
                                "Softmax at each pixel over each group of `num_classes` channels. "
                                "Not compared with Caffe2.")
      .Input("scores", DType::kFloat, kInPlace)
      .Output("probabilities")
      .Calls(kernels::column_softmax);
}

}  // namespace doppio
