// Pooling of Int8 images.

#include <algorithm>

#include "doppio/kernels/int8_pool.h"
#include "doppio/operators/quantized/grid.h"
#include "doppio/operators/quantized/register.h"
#include "doppio/operators/registry.h"
#include "doppio/operators/window.h"

namespace doppio {
namespace {

using kernels::Int8Pooling;

class Int8Pool : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    const Shape& x = in[0].shape();
    DOPPIO_ASSIGN_OR_RETURN(problem_.window, window_.Resolve(x));
    const int64_t channels = ChannelsOf(x, window_.order());
    // With channels second, each is an image of its own.
    const bool planar = window_.order() == Order::kNchw;
    problem_.batch = planar ? x[0] * channels : x[0];
    problem_.channels = planar ? 1 : channels;
    DOPPIO_ASSIGN_OR_RETURN(const Quantization grid, ChooseArithmetic(in[0], problem_));
    out[0] = {ImageShape(x[0], channels, problem_.window, x.rank() - 2, window_.order()),
              DType::kUInt8, grid};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) final {
    if (out[0].count() == 0) return absl::OkStatus();
    return AsStatus(
        kernels::int8_pool(context, problem_, in[0].data<uint8_t>(), out[0].data<uint8_t>()));
  }

 protected:
  explicit Int8Pool(Arguments& args) : window_(args, WindowKind::kPooling) {}

 private:
  // Completes `problem`, which has its sizes, and returns the output's grid.
  virtual absl::StatusOr<Quantization> ChooseArithmetic(
      const TensorSpec& x, kernels::Int8PoolProblem& problem) const = 0;

  WindowArguments window_;
  kernels::Int8PoolProblem problem_;
};

class Int8MaxPool final : public Int8Pool {
 public:
  Int8MaxPool(Arguments& args, Rectify rectify)
      : Int8Pool(args),
        kept_grid_(args),
        rectify_(rectify),
        pooling_(UsesDnnlowp(args.definition()) ? Int8Pooling::kMax : Int8Pooling::kMaxWithEdges) {}

 private:
  absl::StatusOr<Quantization> ChooseArithmetic(const TensorSpec& x,
                                                kernels::Int8PoolProblem& problem) const override {
    DOPPIO_RETURN_IF_ERROR(kept_grid_.Check(x));
    DOPPIO_ASSIGN_OR_RETURN(const Quantization grid, GridOf(x));
    problem.pooling = pooling_;
    problem.output.lowest = LowestByte(grid, rectify_);
    return grid;
  }

  KeptGrid kept_grid_;
  Rectify rectify_;
  Int8Pooling pooling_;
};

class Int8AveragePool final : public Int8Pool {
 public:
  Int8AveragePool(Arguments& args, Rectify rectify)
      : Int8Pool(args),
        grid_(ReadOutputGrid(args)),
        rectify_(rectify),
        pooling_(UsesDnnlowp(args.definition()) ? Int8Pooling::kAverage
                                                : Int8Pooling::kAverageWithPadding) {}

 private:
  absl::StatusOr<Quantization> ChooseArithmetic(const TensorSpec& x,
                                                kernels::Int8PoolProblem& problem) const override {
    constexpr int64_t kMost = kernels::Int8PoolProblem::kMaxAveragedPixels;
    const int64_t pixels = std::min(problem.window.taps(), problem.window.input_pixels());
    DOPPIO_REQUIRE(pixels <= kMost, "a window may cover ", kMost, " pixels, not ", pixels);
    DOPPIO_ASSIGN_OR_RETURN(const Quantization input, GridOf(x));
    problem.pooling = pooling_;
    problem.input_zero_point = input.zero_point;
    DOPPIO_ASSIGN_OR_RETURN(problem.output, RequantizationTo(grid_, input.scale, rectify_));
    return grid_;
  }

  Quantization grid_;
  Rectify rectify_;
  Int8Pooling pooling_;
};

}  // namespace

void RegisterInt8Pools(OperatorRegistry& registry) {
  const auto pool = [](Schema& schema) {
    schema.Input("X", DType::kUInt8, kQuantized).Output("Y").Calls(kernels::int8_pool);
  };
  pool(registry.Add<Int8MaxPool>("Int8MaxPool", "MaxPool of an Int8 image.", Rectify::kNo));
  pool(registry.Add<Int8MaxPool>("Int8MaxPoolRelu", "MaxPool of an Int8 image, then ReLU.",
                                 Rectify::kYes));
  pool(registry.Add<Int8AveragePool>(
      "Int8AveragePool", "The mean of each window of an Int8 image; only DNNLOWP omits padding.",
      Rectify::kNo));
  pool(registry.Add<Int8AveragePool>("Int8AveragePoolRelu", "Int8AveragePool, then ReLU.",
                                     Rectify::kYes));
}

}  // namespace doppio
