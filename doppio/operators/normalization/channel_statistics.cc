// The first two moments of each channel, about zero: BatchMoments and ChannelStats.

#include "doppio/operators/normalization/channels.h"
#include "doppio/operators/normalization/register.h"
#include "doppio/operators/reduction/reduction.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

using kernels::Reducer;

class ChannelStatistics final : public Reduction {
 public:
  ChannelStatistics(Arguments& args, Reducer of_values, Reducer of_squares)
      : Reduction(of_values), of_squares_(of_squares), order_(args.ImageOrder()) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const kernels::AxisView view, ViewAlongChannels(in[0].shape(), order_));
    out[0] = out[1] =
        in[0].WithShape(ChooseAxes({view.outer, view.size, view.inner}, ~AxisRange(1, 2)));
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(Reduction::Run(context, in, out));
    return Reduce(context, of_squares_, in[0], out[1]);
  }

 private:
  Reducer of_squares_;
  Order order_;
};

}  // namespace

void RegisterChannelStatistics(OperatorRegistry& registry) {
  registry
      .Add<ChannelStatistics>("BatchMoments", "The mean and the mean square of each channel.",
                              Reducer::kMean, Reducer::kMeanOfSquares)
      .Input("X", DType::kFloat)
      .Output("mean")
      .Output("mean_square")
      .Calls(kernels::reduce);
  registry
      .Add<ChannelStatistics>("ChannelStats", "The sum and the sum of squares of each channel.",
                              Reducer::kSum, Reducer::kSumOfSquares)
      .Input("X", DType::kFloat)
      .Output("sum")
      .Output("sumsq")
      .Calls(kernels::reduce);
}

}  // namespace doppio
