#include "tests/support/plain_conv.h"

#include <Eigen/Core>
#include <algorithm>

#include "tests/support/window_taps.h"

namespace doppio {
namespace {

using kernels::FilterOrder;

double Apply(const kernels::Epilogue& epilogue, double value, int64_t offset, int64_t channel) {
  if (epilogue.scale != nullptr) value *= epilogue.scale[channel];
  if (epilogue.shift != nullptr) value += epilogue.shift[channel];
  if (epilogue.residual != nullptr) value += epilogue.residual[offset];
  return std::clamp<double>(value, epilogue.low, epilogue.high);
}

// One tap of one group, as outputs x inputs.
Eigen::MatrixXd TapMatrix(const kernels::ConvShape& shape, const float* filter, int64_t group,
                          int64_t tap) {
  const int64_t outputs = shape.group_outputs();
  const int64_t inputs = shape.group_inputs();
  const int64_t taps = shape.window.taps();
  filter += group * outputs * inputs * taps;
  return Eigen::MatrixXd::NullaryExpr(outputs, inputs, [&](int64_t o, int64_t i) -> double {
    switch (shape.filter_order) {
      case FilterOrder::kOutputInputTaps:
        return filter[(o * inputs + i) * taps + tap];
      case FilterOrder::kOutputTapsInput:
        return filter[(o * taps + tap) * inputs + i];
      case FilterOrder::kInputOutputTaps:
        return filter[(i * outputs + o) * taps + tap];
      default:
        return filter[(i * taps + tap) * outputs + o];
    }
  });
}

}  // namespace

void PlainConv(const kernels::ConvShape& shape, bool transposed,
               const kernels::ConvOperands& operands) {
  const int64_t inputs = shape.window.input_pixels();
  const int64_t outputs = shape.window.output_pixels();
  const Eigen::MatrixXd x = Eigen::MatrixXd::NullaryExpr(
      shape.input_channels, shape.batch * inputs, [&](int64_t channel, int64_t pixel) {
        const double value = operands.x[pixel * shape.input_stride + channel];
        return shape.maps_input ? Apply(operands.input_map, value, 0, channel) : value;
      });
  Eigen::MatrixXd sums = Eigen::MatrixXd::Zero(shape.output_channels, shape.batch * outputs);
  for (int64_t group = 0; group < shape.groups; ++group) {
    for (int64_t tap = 0; tap < shape.window.taps(); ++tap) {
      const Eigen::MatrixXd products =
          TapMatrix(shape, static_cast<const float*>(operands.filter), group, tap) *
          x.middleRows(group * shape.group_inputs(), shape.group_inputs());
      ForEachPairOfPixels(
          shape.batch, shape.window, transposed, tap, [&](int64_t to, int64_t from) {
            sums.col(to).segment(group * shape.group_outputs(), shape.group_outputs()) +=
                products.col(from);
          });
    }
  }
  for (int64_t pixel = 0; pixel < sums.cols(); ++pixel) {
    for (int64_t channel = 0; channel < sums.rows(); ++channel) {
      const int64_t offset = pixel * shape.output_stride + channel;
      operands.y[offset] =
          static_cast<float>(Apply(operands.epilogue, sums(channel, pixel), offset, channel));
    }
  }
}

void PlainMatMul(const kernels::MatMulShape& shape, const kernels::Matrices& a,
                 const kernels::Matrices& b, float* c) {
  for (int64_t i = 0; i < shape.batch; ++i) {
    const auto matrix = [&](const kernels::Matrices& from, int64_t rows, int64_t columns) {
      return Eigen::MatrixXd(Eigen::MatrixXd::NullaryExpr(rows, columns, [&](int64_t r, int64_t k) {
        return double{
            from.data[i * from.batch_stride + r * from.row_stride + k * from.column_stride]};
      }));
    };
    const Eigen::MatrixXd product =
        matrix(a, shape.rows, shape.depth) * matrix(b, shape.depth, shape.columns);
    Eigen::MatrixXf::Map(c + i * product.size(), shape.columns, shape.rows) =
        product.transpose().cast<float>();
  }
}

}  // namespace doppio
