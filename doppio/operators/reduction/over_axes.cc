// Reductions over the axes that an argument lists.

#include <span>

#include "doppio/operators/reduction/reduction.h"
#include "doppio/operators/reduction/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

using kernels::Reducer;

class ReduceAxes : public Reduction {
 public:
  ReduceAxes(Arguments& args, Reducer reducer)
      : Reduction(reducer), listed_(args.Ints("axes")), keep_axes_(args.Bool("keepdims", true)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    uint32_t mask = listed_.empty() ? kAllAxes : 0;
    for (const int64_t listed : listed_) {
      DOPPIO_ASSIGN_OR_RETURN(const int axis, in[0].shape().Axis(listed));
      mask |= 1U << axis;
    }
    const TensorSpec result = in[0].WithShape(ChooseAxes(in[0].shape(), mask, keep_axes_));
    for (int index = 0; index < out.size(); ++index) out[index] = result;
    return absl::OkStatus();
  }

 private:
  std::span<const int64_t> listed_;
  bool keep_axes_;
};

class MeanAndVariance final : public ReduceAxes {
 public:
  explicit MeanAndVariance(Arguments& args) : ReduceAxes(args, Reducer::kMean) {}

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(Reduction::Run(context, in, out));
    if (!deviations_.defined() || deviations_.count() < in[0].count()) {
      DOPPIO_ASSIGN_OR_RETURN(deviations_, Tensor::Empty({in[0].count()}));
    }
    if (in[0].count() > 0) {
      Subtract(0, in[0].count(), out[0].count(), in[0].data<float>(), out[0].data<float>(),
               deviations_.data<float>());
    }
    return Reduce(context, Reducer::kMeanOfSquares, deviations_, out[1]);
  }

 private:
  // y = x - mean over the axes from `axis` on, which span `count` elements and `means` means.
  void Subtract(int axis, int64_t count, int64_t means, const float* x, const float* mean,
                float* y) const {
    if (means == 1 || means == count) {
      const int64_t step = means == 1 ? 0 : 1;
      for (int64_t i = 0; i < count; ++i) y[i] = x[i] - mean[i * step];
      return;
    }
    const int64_t size = axes().sizes[axis];
    const int64_t stride = count / size;
    const bool reduced = axes().reduced[axis];
    if (!reduced) means /= size;
    for (int64_t i = 0; i < size; ++i) {
      Subtract(axis + 1, stride, means, x + i * stride, mean + (reduced ? 0 : i * means),
               y + i * stride);
    }
  }

  Tensor deviations_;
};

}  // namespace

void RegisterReductionsOverAxes(OperatorRegistry& registry) {
  const auto add = [&](const char* name, Reducer reducer, DTypeSet types, const char* doc) {
    registry.Add<ReduceAxes>(name, doc, reducer)
        .Input("X", types)
        .Output("Y")
        .Calls(kernels::reduce);
  };
  add("ReduceSum", Reducer::kSum, kNumberTypes, "The sum over `axes`, by default all.");
  add("ReduceMean", Reducer::kMean, DType::kFloat, "The mean over `axes`, by default all.");
  add("ReduceMax", Reducer::kMax, kNumberTypes, "The maximum over `axes`, by default all.");
  add("ReduceMin", Reducer::kMin, kNumberTypes, "The minimum over `axes`, by default all.");
  add("ReduceL1", Reducer::kL1, DType::kFloat, "The L1 norm over `axes`, by default all.");
  add("ReduceL2", Reducer::kL2, DType::kFloat, "The L2 norm over `axes`, by default all.");
  registry.Add<MeanAndVariance>("Moments", "The mean and the variance over `axes`, by default all.")
      .Input("X", DType::kFloat)
      .Output("mean")
      .Output("variance");
}

}  // namespace doppio
