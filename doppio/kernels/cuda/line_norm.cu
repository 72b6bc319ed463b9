// Kernels in which a team measures a line, and then uses the result while the line is in the cache.

#include <cmath>

#include "doppio/kernels/binary_functors.h"
#include "doppio/kernels/cuda/lines.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/layer_norm.h"
#include "doppio/kernels/pairwise.h"
#include "doppio/kernels/softmax.h"

namespace doppio::kernels::gpu {
namespace {

KernelStatus ColumnSoftmax(Context& context, int64_t matrices, int64_t rows, int64_t columns,
                           const float* x, float* y) {
  if (rows == 0) return KernelStatus::kOk;
  const AxisView view = {matrices, rows, columns};
  const auto normalize = [=] DOPPIO_DEVICE(int64_t line, const Team& team) {
    const int64_t start = view.LineStart(line);
    const auto at = [&](int64_t i) { return start + i * columns; };
    const float largest = team.Fold(
        rows, -INFINITY, [&](float so_far, int64_t i) { return fn::Max()(so_far, x[at(i)]); },
        fn::Max());
    const auto power = [&](int64_t i) { return std::exp(x[at(i)] - largest); };
    const float scale = 1 / Sum<float>(team, rows, power);
    team.ForEach(rows, [&](int64_t i) { y[at(i)] = power(i) * scale; });
  };
  return ForEachLine(context, view.lines(), TeamShape::For(rows, columns), normalize);
}

KernelStatus Softmax(Context& context, int64_t rows, int64_t columns, const float* x, float* y) {
  return ColumnSoftmax(context, rows, columns, 1, x, y);
}

template <typename T>
KernelStatus NormalizeRows(Context& context, const LayerNormalization& norm, const T* x, T* y) {
  const auto* const gamma = static_cast<const T*>(norm.gamma);
  const auto* const beta = static_cast<const T*>(norm.beta);
  const auto divisor = static_cast<T>(std::max<int64_t>(norm.columns, 1));
  const auto normalize = [=] DOPPIO_DEVICE(int64_t row, const Team& team) {
    const T* const from = x + row * norm.columns;
    const T mean = norm.centered
                       ? Sum<T>(team, norm.columns, [&](int64_t i) { return from[i]; }) / divisor
                       : 0;
    const T squares =
        Sum<T>(team, norm.columns, [&](int64_t i) { return (from[i] - mean) * (from[i] - mean); });
    const T deviation = std::sqrt(squares / divisor + norm.epsilon);
    const T inverse = 1 / deviation;
    team.Once([&] {
      if (norm.mean != nullptr) static_cast<T*>(norm.mean)[row] = mean;
      if (norm.deviation != nullptr) static_cast<T*>(norm.deviation)[row] = deviation;
      if (norm.inverse_deviation != nullptr) static_cast<T*>(norm.inverse_deviation)[row] = inverse;
    });
    team.ForEach(norm.columns, [&](int64_t i) {
      y[row * norm.columns + i] = (from[i] - mean) * inverse * (gamma != nullptr ? gamma[i] : 1) +
                                  (beta != nullptr ? beta[i] : 0);
    });
  };
  return ForEachLine(context, norm.rows, TeamShape::For(norm.columns), normalize);
}

KernelStatus LayerNorm(Context& context, const LayerNormalization& norm, const void* x, void* y) {
  if (!kRealTypes.contains(norm.dtype)) return KernelStatus::kUnsupported;
  const bool has_statistics =
      norm.mean != nullptr || norm.deviation != nullptr || norm.inverse_deviation != nullptr;
  if (norm.columns == 0 && !has_statistics) return KernelStatus::kOk;
  return Visit<kRealTypes>(norm.dtype, [&]<typename T>() {
    return NormalizeRows(context, norm, static_cast<const T*>(x), static_cast<T*>(y));
  });
}

KernelStatus UnitNorm(Context& context, const AxisView& view, VectorNorm norm, const float* x,
                      float* y) {
  if (view.size == 0) return KernelStatus::kOk;
  const auto normalize = [=] DOPPIO_DEVICE(int64_t line, const Team& team) {
    constexpr float kLeastL2Norm = 1e-12F;
    const int64_t start = view.LineStart(line);
    const auto at = [&](int64_t i) { return start + i * view.inner; };
    const auto total = Sum<float>(team, view.size, [&](int64_t i) {
      return norm == VectorNorm::kL1 ? std::abs(x[at(i)]) : x[at(i)] * x[at(i)];
    });
    const float l1_divisor = total == 0 ? 1 : total;
    const float divisor =
        norm == VectorNorm::kL1 ? l1_divisor : fn::Max()(std::sqrt(total), kLeastL2Norm);
    team.ForEach(view.size, [&](int64_t i) { y[at(i)] = x[at(i)] / divisor; });
  };
  return ForEachLine(context, view.lines(), TeamShape::For(view.size, view.inner), normalize);
}

DOPPIO_DEVICE float MeasurePair(const Team& team, Pairwise measure, int64_t count, const float* a,
                                const float* b) {
  const auto dot = [&](const float* u, const float* v) {
    return Sum<float>(team, count, [&](int64_t i) { return u[i] * v[i]; });
  };
  if (measure == Pairwise::kL1Distance) {
    return Sum<float>(team, count, [&](int64_t i) { return std::abs(a[i] - b[i]); });
  }
  const float product = dot(a, b);
  if (measure == Pairwise::kDot) return product;
  if (measure == Pairwise::kCosine) {
    const float a_squares = fn::Max()(dot(a, a), kLeastSquaredNorm);
    return product / std::sqrt(a_squares * fn::Max()(dot(b, b), kLeastSquaredNorm));
  }
  const auto squares =
      Sum<float>(team, count, [&](int64_t i) { return (a[i] - b[i]) * (a[i] - b[i]); });
  return std::isinf(squares) ? squares - product : squares / 2;  // Caffe2 expands the square.
}

KernelStatus MeasurePairs(Context& context, Pairwise measure, int64_t rows, int64_t columns,
                          const float* a, const float* b, float* y) {
  const auto measure_row = [=] DOPPIO_DEVICE(int64_t row, const Team& team) {
    const float result = MeasurePair(team, measure, columns, a + row * columns, b + row * columns);
    team.Once([&] { y[row] = result; });
  };
  return ForEachLine(context, rows, TeamShape::For(columns), measure_row);
}

}  // namespace

void RegisterLineNorm(KernelTable& table) {
  table.Add(softmax, &Softmax);
  table.Add(column_softmax, &ColumnSoftmax);
  table.Add(layer_norm, &LayerNorm);
  table.Add(unit_norm, &UnitNorm);
  table.Add(pairwise, &MeasurePairs);
}

}  // namespace doppio::kernels::gpu
