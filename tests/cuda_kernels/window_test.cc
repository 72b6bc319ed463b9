// Pooling, convolutions and matrix products.

#include <memory>

#include "doppio/kernels/conv.h"
#include "doppio/kernels/matmul.h"
#include "doppio/kernels/pool.h"
#include "tests/cuda_kernels/comparison.h"

namespace doppio::kernels {
namespace {

// Of the CPU's Winograd convolutions, and of sums over a thousand terms in another order.
constexpr float kProductTolerance = 1e-4F;
// TF32 and half precision both keep 11 bits of each factor.
constexpr float kRoundedFactorTolerance = 1e-2F;

enum class Sliding : uint8_t { kPool, kConv, kTransposed };

WindowAxis AnyAxis(Trial& t, Sliding sliding) {
  WindowAxis axis = {.kernel = t.Between(1, 3), .stride = t.Between(1, 3)};
  axis.dilation = sliding == Sliding::kConv && t.OneIn(4) ? 2 : 1;
  axis.pad_begin = t.Between(0, axis.kernel - 1);
  axis.pad_end = t.OneIn(3) ? t.Between(0, axis.kernel - 1) : axis.pad_begin;
  const int64_t extent = (axis.kernel - 1) * axis.dilation + 1;
  const int64_t pads = axis.pad_begin + axis.pad_end;
  axis.input = extent + t.Between(0, 4);
  axis.output = sliding == Sliding::kTransposed
                    ? (axis.input - 1) * axis.stride + extent - pads + t.Between(0, axis.stride - 1)
                    : (axis.input + pads - extent) / axis.stride + 1;
  return axis;
}

Window AnyWindow(Trial& t, Sliding sliding) {
  Window window;
  const bool is_special = t.OneIn(4);  // A global pool, or one tap.
  for (int axis = t.OneOf({0, 1, 1, 1, 2}); axis < 3; ++axis) {
    const int64_t size = t.Between(1, 7);
    if (!is_special) {
      window.axes[axis] = AnyAxis(t, sliding);
    } else if (sliding == Sliding::kPool) {
      window.axes[axis] = {.input = size, .kernel = size};
    } else {
      window.axes[axis] = {.input = size, .output = size};
    }
  }
  return window;
}

Epilogue AnyEpilogue(Trial& t, int64_t channels, int64_t count, float* y) {
  Epilogue epilogue = {.shift = t.FloatsOrNull(channels)};
  if (epilogue.shift != nullptr && t.OneIn(4)) epilogue.scale = t.Floats(channels);
  if (t.OneIn(3)) epilogue.residual = t.OneIn(2) ? y : t.Floats(count);
  if (t.OneIn(2)) epilogue.low = 0;
  if (t.OneIn(6)) epilogue.high = 6;
  return epilogue;
}

void RunConv(Trial& t, const DispatchStub<ConvPlanner>& plan, const ConvShape& shape) {
  std::unique_ptr<ConvKernel> kernel;
  ASSERT_EQ(plan(t.context(), shape, kernel), KernelStatus::kOk);
  const float* x = t.Floats(shape.batch * shape.window.input_pixels() * shape.input_stride);
  const float* filter =
      t.Floats(shape.output_channels * shape.group_inputs() * shape.window.taps());
  const int64_t count = shape.batch * shape.window.output_pixels() * shape.output_stride;
  float* y = t.Floats(count);
  const Epilogue epilogue = AnyEpilogue(t, shape.output_channels, count, y);
  Epilogue input_map;
  if (shape.maps_input) {
    input_map = {t.Floats(shape.input_channels), t.Floats(shape.input_channels), nullptr, 0};
  }

  const int64_t packed_floats = RoundUp(kernel->packing()->bytes(), 256) / int64_t{sizeof(float)};
  t.Run([&] {
    auto* packed = t.context().Scratch<float>(packed_floats + kernel->scratch_floats());
    DOPPIO_KERNEL_TRY(kernel->packing()->Pack(t.context(), filter, packed));
    return kernel->Run(t.context(), {x, packed, y, packed + packed_floats, epilogue, input_map});
  });
}

void RunSmallConv(Trial& t, Sliding sliding) {
  ConvShape shape = {.batch = t.Between(1, 2), .groups = t.OneOf({1, 1, 1, 2, 3})};
  shape.input_channels = shape.groups * t.Between(1, 8);
  shape.output_channels = shape.groups * t.Between(1, 5);
  if (t.OneIn(6)) shape.groups = shape.output_channels = shape.input_channels;
  shape.input_stride = shape.input_channels + t.OneOf({0, 0, 0, 3, 4});
  shape.output_stride = shape.output_channels + t.OneOf({0, 0, 0, 3, 4});
  shape.window = AnyWindow(t, sliding);
  const bool transposed = sliding == Sliding::kTransposed;
  shape.maps_input = !transposed && shape.groups == 1 && IsPointwise(shape.window) && t.OneIn(2);
  const bool inputs_first =
      transposed || (shape.groups == 1 && shape.window.taps() == 1 && t.OneIn(2));
  shape.filter_order = static_cast<FilterOrder>(t.Between(0, 1) + (inputs_first ? 2 : 0));
  RunConv(t, transposed ? plan_conv_transpose : plan_conv, shape);
}

// With the channel counts for which the libraries have their fast kernels.
void RunWideConv(Trial& t) {
  const int64_t inputs = 16 * t.Between(1, 2);
  const int64_t outputs = 16 * t.Between(1, 2);
  const int64_t pad = t.Between(0, 1);
  const WindowAxis axis = {6, 6, 2 * pad + 1, 1, 1, pad, pad};
  RunConv(t, plan_conv, {1, 1, inputs, outputs, inputs, outputs, {{WindowAxis(), axis, axis}}});
}

void RunProduct(Trial& t, const MatMulShape& shape) {
  const auto matrices = [&](int64_t rows, int64_t columns) {
    const int64_t spacing = t.OneIn(6) ? 2 : 1;
    const float* data = t.Floats(spacing * shape.batch * rows * columns);
    const Matrices dense = Matrices::Dense(data, rows, columns, t.OneIn(2));
    return Matrices{data, t.OneIn(4) ? 0 : spacing * dense.batch_stride, spacing * dense.row_stride,
                    spacing * dense.column_stride};
  };
  const Matrices a = matrices(shape.rows, shape.depth);
  const Matrices b = matrices(shape.depth, shape.columns);
  t.Run(matmul, shape, a, b, t.Output(shape.batch * shape.rows * shape.columns));
}

void RunMatMul(Trial& t) { RunProduct(t, {t.Size(3), t.Size(24), t.Size(40), t.Size(24)}); }

TEST_P(CudaKernel, Pool) {
  Compare(120, [](Trial& t) {
    const Pooling pooling = {static_cast<PoolKind>(t.Between(0, 3)), t.OneIn(2), t.Size(2),
                             t.Between(1, 12), AnyWindow(t, Sliding::kPool)};
    const int64_t planes = pooling.batch * pooling.channels;
    const int64_t count = planes * pooling.window.input_pixels();
    // A sum's order decides whether it overflows, and the CPU sums planes one axis at a time.
    const bool has_one_order = pooling.channels_last && pooling.channels > 1;
    const bool is_wild = (has_one_order || pooling.kind == PoolKind::kMax) && t.OneIn(2);
    const float* x = is_wild ? t.WildFloats(count) : t.Floats(count);
    t.Run(pool, pooling, x, t.Output(planes * pooling.window.output_pixels()));
  });
}

TEST_P(CudaKernel, Conv) {
  Compare(
      200, [](Trial& t) { RunSmallConv(t, Sliding::kConv); }, kProductTolerance);
  Compare(12, RunWideConv, kProductTolerance);
}

TEST_P(CudaKernel, ConvTranspose) {
  Compare(
      80, [](Trial& t) { RunSmallConv(t, Sliding::kTransposed); }, kProductTolerance);
}

TEST_P(CudaKernel, MatMul) { Compare(120, RunMatMul); }

TEST_P(CudaKernel, MatMulOfMoreItemsThanCublasTakes) {
  Compare(4, [](Trial& t) { RunProduct(t, {(1 << 16) + t.Between(0, 2), 1, 2, 2}); });
}

TEST_P(CudaKernel, ProductsWithRoundedFactors) {
  for (const Precision precision : {Precision::kTf32, Precision::kFp16}) {
    UsePrecision(precision);
    Compare(6, RunWideConv, kRoundedFactorTolerance);
    Compare(20, RunMatMul, kRoundedFactorTolerance);
  }
}

TEST_P(CudaKernel, EmptySum) {
  Compare(30, [](Trial& t) {
    const int64_t pixels = t.Size(9);
    const int64_t channels = t.Size(20);
    float* y = t.Floats(pixels * channels);
    t.Run(empty_sum, pixels, channels, AnyEpilogue(t, channels, pixels * channels, y), y);
  });
}

}  // namespace
}  // namespace doppio::kernels
