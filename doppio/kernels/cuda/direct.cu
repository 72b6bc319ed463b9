#include "doppio/kernels/cuda/direct.h"

#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/window_walk.h"
#include "doppio/kernels/unary_functors.h"

namespace doppio::kernels::gpu {
namespace {

// Rows are pixels, and columns channels.
DOPPIO_DEVICE void Finish(Floats sums, const Epilogue& epilogue, QuadGrid::Place at, float* y,
                          int64_t y_stride) {
  const int64_t offset = at.row * y_stride + at.column;
  const auto load = [&](const float* array, int64_t first, float otherwise) {
    return array != nullptr ? Floats::Load(array + first, at.count) : Floats::Splat(otherwise);
  };
  const Floats scale = load(epilogue.scale, at.column, 1);
  const Floats shift = load(epilogue.shift, at.column, 0);
  const Floats residual = load(epilogue.residual, offset, 0);
  const fn::Clip clamp = {epilogue.low, epilogue.high};
  const Floats result =
      Floats::Of([&](int k) { return clamp(sums[k] * scale[k] + shift[k] + residual[k]); });
  result.Store(y + offset, at.count);
}

// Each channel is a group of its own, and the filter is [taps, channels].
KernelStatus DepthwiseConv(Context& context, const ConvShape& shape, const WindowWalk& walk,
                           const ConvOperands& operands) {
  const QuadGrid grid(shape.batch * shape.window.output_pixels(), shape.output_channels);
  const auto* const filter = static_cast<const float*>(operands.filter);
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    Floats sums = {};
    walk.ForEachTap(at.row, [&](int64_t pixel, int64_t tap) {
      const Floats x = Floats::Load(operands.x + pixel * shape.input_stride + at.column, at.count);
      const Floats weights = Floats::Load(filter + tap * shape.groups + at.column, at.count);
      sums = Floats::Of([&](int k) { return sums[k] + x[k] * weights[k]; });
    });
    Finish(sums, operands.epilogue, at, operands.y, shape.output_stride);
  });
}

}  // namespace

KernelStatus DirectConv(Context& context, const ConvShape& shape, bool transposed,
                        const PackedFilterStrides& filter, const ConvOperands& operands) {
  const WindowWalk walk(shape.window, transposed);
  const int64_t inputs = shape.group_inputs();
  if (inputs == 1 && shape.group_outputs() == 1 && filter.group == 1 &&
      filter.within.tap == shape.groups) {
    return DepthwiseConv(context, shape, walk, operands);
  }
  const Divisor channels(shape.output_channels);
  const Divisor group_outputs(shape.group_outputs());
  const int64_t count = shape.batch * shape.window.output_pixels() * shape.output_channels;
  return ForEach(context, count, [=] DOPPIO_DEVICE(int64_t output_pixel) {
    const int64_t channel = channels.Peel(output_pixel);
    int64_t group = channel;
    const int64_t output = group_outputs.Peel(group);
    const float* const weights = static_cast<const float*>(operands.filter) + group * filter.group +
                                 output * filter.within.output;
    float sum = 0;
    walk.ForEachTap(output_pixel, [&](int64_t pixel, int64_t tap) {
      const float* const x = operands.x + pixel * shape.input_stride + group * inputs;
      for (int64_t input = 0; input < inputs; ++input) {
        sum += x[input] * weights[tap * filter.within.tap + input * filter.within.input];
      }
    });
    Finish(Floats::Splat(sum), operands.epilogue, {output_pixel, channel, 1}, operands.y,
           shape.output_stride);
  });
}

KernelStatus ApplyEpilogue(Context& context, int64_t pixels, int64_t channels,
                           const Epilogue& epilogue, const float* x, int64_t x_stride, float* y,
                           int64_t y_stride) {
  const QuadGrid grid(pixels, channels);
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    const Floats values =
        x != nullptr ? Floats::Load(x + at.row * x_stride + at.column, at.count) : Floats{};
    Finish(values, epilogue, at, y, y_stride);
  });
}

KernelStatus DirectMatMul(Context& context, const MatMulShape& shape, const Matrices& a,
                          const Matrices& b, float* c) {
  const Divisor columns(shape.columns);
  const Divisor rows(shape.rows);
  return ForEach(context, shape.batch * shape.rows * shape.columns, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t item = i;
    const int64_t column = columns.Peel(item);
    const int64_t row = rows.Peel(item);
    const int64_t a_row = item * a.batch_stride + row * a.row_stride;
    const int64_t b_column = item * b.batch_stride + column * b.column_stride;
    float sum = 0;
    for (int64_t k = 0; k < shape.depth; ++k) {
      sum += a.data[a_row + k * a.column_stride] * b.data[b_column + k * b.row_stride];
    }
    c[i] = sum;
  });
}

}  // namespace doppio::kernels::gpu
