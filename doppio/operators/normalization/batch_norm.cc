// SpatialBN, and the operators that scale and shift by channel with no statistics.

#include "doppio/kernels/affine.h"
#include "doppio/kernels/channel_norm.h"
#include "doppio/kernels/reduce.h"
#include "doppio/operators/normalization/channels.h"
#include "doppio/operators/normalization/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class SpatialBN final : public Operator {
 public:
  // Old nets have no `is_test`, and then the outputs tell.
  explicit SpatialBN(Arguments& args)
      : is_test_(args.Bool("is_test", args.output_count() == 1)),
        epsilon_(args.Float("epsilon", 1e-5F)),
        momentum_(args.Float("momentum", 0.9F)),
        batches_(args.Int("num_batches", 1)),
        order_(args.ImageOrder()) {
    args.Require(args.output_count() == (is_test_ ? 1 : 5), "it has ", args.output_count(),
                 " outputs, but needs ", is_test_ ? "1 with is_test=1" : "5 with is_test=0");
    args.Require(epsilon_ > 0, "epsilon is ", epsilon_, ", but must be positive");
    args.Require(momentum_ >= 0 && momentum_ <= 1, "momentum is ", momentum_,
                 ", but must be from 0 to 1");
    args.Require(!uses_sums() || args.input_count() == 7, "num_batches is ", batches_,
                 ", which needs the inputs sums and sumsq");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(view_, ViewAlongChannels(in[0].shape(), order_));
    DOPPIO_RETURN_IF_ERROR(CheckParameterCounts(in, 1, uses_sums() ? 7 : 5, view_.size, "channel"));
    out[0] = in[0];
    if (is_test_) return absl::OkStatus();
    out[1] = in[3];
    out[2] = in[4];
    out[3] = out[4] = in[0].WithShape({view_.size});
    has_images_ = in[0].size(0) > 0;
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const kernels::BatchNormalization norm = {epsilon_, in[1].data<float>(), in[2].data<float>(),
                                              in[3].data<float>(), in[4].data<float>()};
    const auto* x = in[0].data<float>();
    auto* y = out[0].data<float>();
    if (is_test_) return AsStatus(kernels::batch_norm(context, view_, norm, x, y));
    if (!has_images_) return KeepStatistics(context, in, out);
    const kernels::BatchTraining training = {
        .momentum = momentum_,
        .batches = batches_,
        .sums = uses_sums() ? in[5].data<float>() : nullptr,
        .sums_of_squares = uses_sums() ? in[6].data<float>() : nullptr,
        .running_mean = out[1].data<float>(),
        .running_variance = out[2].data<float>(),
        .batch_mean = out[3].data<float>(),
        .batch_inverse_deviation = out[4].data<float>()};
    return AsStatus(kernels::batch_norm_training(context, view_, norm, training, x, y));
  }

 private:
  bool uses_sums() const { return !is_test_ && batches_ > 1; }

  // An empty batch leaves the running statistics alone, and its own are sums of nothing.
  absl::Status KeepStatistics(Context& context, Inputs in, Outputs out) const {
    const auto axes = kernels::ReducedAxes::Along({1, 0, view_.size});
    for (const int index : {1, 2}) {
      DOPPIO_RETURN_IF_ERROR(CopyElements(context, in[index + 2], out[index]));
      DOPPIO_RETURN_IF_ERROR(
          AsStatus(kernels::reduce(context, kernels::Reducer::kSum, DType::kFloat, axes,
                                   in[0].raw_data(), out[index + 2].raw_data())));
    }
    return absl::OkStatus();
  }

  bool is_test_;
  float epsilon_;
  float momentum_;
  int64_t batches_;
  Order order_;
  kernels::AxisView view_;
  bool has_images_ = false;
};

class ScaleAndShift : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    DOPPIO_ASSIGN_OR_RETURN(view_, ViewOf(in));
    out[0] = in[0];
    return CheckParameterCounts(in, 1, 3, view_.size, "channel");
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    return AsStatus(kernels::affine(context, view_, {in[1].data<float>(), in[2].data<float>()},
                                    in[0].data<float>(), out[0].data<float>()));
  }

 private:
  virtual absl::StatusOr<kernels::AxisView> ViewOf(InputSpecs in) const = 0;

  kernels::AxisView view_;
};

class AffineChannel final : public ScaleAndShift {
 public:
  explicit AffineChannel(Arguments& args) : order_(args.ImageOrder()) {}

 private:
  absl::StatusOr<kernels::AxisView> ViewOf(InputSpecs in) const override {
    return ViewAlongChannels(in[0].shape(), order_);
  }

  Order order_;
};

class ElementwiseLinear final : public ScaleAndShift {
 public:
  explicit ElementwiseLinear(Arguments& args) : axis_(args.Int("axis", 1)) {}

 private:
  absl::StatusOr<kernels::AxisView> ViewOf(InputSpecs in) const override {
    DOPPIO_REQUIRE(in[1].rank() == 1 && in[2].rank() == 1, "w and b must be vectors");
    const Shape& shape = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(const int axis, shape.Axis(axis_));
    return kernels::AxisView{shape.Count(0, axis), shape.CountFrom(axis), 1};
  }

  int64_t axis_;
};

}  // namespace

void RegisterBatchNorm(OperatorRegistry& registry) {
  registry
      .Add<SpatialBN>("SpatialBN",
                      "Batch normalization, by the given statistics or, in training, the batch's.")
      .Input("X", DType::kFloat, kInPlace)
      .Input("scale", DType::kFloat, kParameter)
      .Input("bias", DType::kFloat, kParameter)
      .Input("mean", DType::kFloat, kParameter)
      .Input("var", DType::kFloat, kParameter)
      .Input("sums", DType::kFloat, kOptional)
      .Input("sumsq", DType::kFloat, kOptional)
      .Output("Y")
      .Output("running_mean", kOptional)
      .Output("running_var", kOptional)
      .Output("saved_mean", kOptional)
      .Output("saved_inv_std", kOptional)
      .Is(kHasOrder)
      .Calls(kernels::batch_norm)
      .Calls(kernels::batch_norm_training)
      .Calls(kernels::reduce);
  registry.Add<AffineChannel>("AffineChannel", "X * scale + bias, with one of each per channel.")
      .Input("X", DType::kFloat, kInPlace)
      .Input("scale", DType::kFloat, kParameter)
      .Input("bias", DType::kFloat, kParameter)
      .Output("Y")
      .Is(kHasOrder)
      .Calls(kernels::affine);
  registry
      .Add<ElementwiseLinear>("ElementwiseLinear",
                              "X * w + b for each row of X, seen as a matrix split at `axis`.")
      .Input("X", DType::kFloat, kInPlace)
      .Input("w", DType::kFloat, kParameter)
      .Input("b", DType::kFloat, kParameter)
      .Output("Y")
      .Calls(kernels::affine);
}

}  // namespace doppio
