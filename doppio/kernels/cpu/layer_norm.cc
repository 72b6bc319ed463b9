#include "doppio/kernels/layer_norm.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <type_traits>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/layer_norm.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/moments-inl.h"
#include "doppio/kernels/cpu/short_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

void MeasureRows(int64_t rows, int64_t length, const float* x, RowMoments& moments) {
  moments.Measure(rows, length, x);
}

void MeasureRows(int64_t rows, int64_t length, const double* x, RowMoments& moments) {
  const double share = 1 / static_cast<double>(std::max<int64_t>(length, 1));
  for (int64_t row = 0; row < rows; ++row, x += length) {
    const double mean = std::reduce(x, x + length) * share;
    const auto square = [mean](double value) { return (value - mean) * (value - mean); };
    moments.mean[row] = mean;
    moments.variance[row] =
        std::transform_reduce(x, x + length, 0.0, std::plus<>(), square) * share;
  }
}

HWY_INLINE void StandardizeRow(int64_t count, double mean, double inverse_deviation,
                               const float* gamma, const float* beta, const float* x, float* y) {
  const Standardizer standardize(mean, inverse_deviation, 1, 0);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    Vector value = standardize(lanes.Load(x + i));
    if (gamma != nullptr) value = hn::Mul(value, lanes.Load(gamma + i));
    if (beta != nullptr) value = hn::Add(value, lanes.Load(beta + i));
    lanes.Store(value, y + i);
  });
}

void StandardizeRow(int64_t count, double mean, double inverse_deviation, const double* gamma,
                    const double* beta, const double* x, double* y) {
  for (int64_t i = 0; i < count; ++i) {
    y[i] = (x[i] - mean) * inverse_deviation * (gamma != nullptr ? gamma[i] : 1) +
           (beta != nullptr ? beta[i] : 0);
  }
}

template <typename T>
void NormalizeRows(const LayerNormalization& norm, int64_t begin, int64_t end, const T* x, T* y) {
  const int64_t rows_at_once = RowMoments::RowsFor(norm.columns);
  RowMoments moments;
  for (int64_t first = begin; first < end; first += rows_at_once) {
    const int64_t rows = std::min(rows_at_once, end - first);
    MeasureRows(rows, norm.columns, x + first * norm.columns, moments);
    for (int64_t i = 0; i < rows && !norm.centered; ++i) {
      moments.variance[i] += moments.mean[i] * moments.mean[i];
      moments.mean[i] = 0;
    }
    moments.Invert(rows, norm.epsilon);
    const auto save = [&](const double* values, void* to) {
      for (int64_t i = 0; i < rows && to != nullptr; ++i) {
        static_cast<T*>(to)[first + i] = static_cast<T>(values[i]);
      }
    };
    save(moments.mean, norm.mean);
    save(moments.deviation, norm.deviation);
    save(moments.inverse_deviation, norm.inverse_deviation);
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t at = (first + i) * norm.columns;
      StandardizeRow(norm.columns, moments.mean[i], moments.inverse_deviation[i],
                     static_cast<const T*>(norm.gamma), static_cast<const T*>(norm.beta), x + at,
                     y + at);
    }
  }
}

// A row in each lane. The mean's rounding error shows in the differences from it, and is taken out.
template <typename Lanes>
HWY_INLINE void NormalizeLanes(const LayerNormalization& norm, int64_t row, Lanes lanes,
                               float* values) {
  const auto load = [&](int64_t column) { return lanes.Load(values + column * ShortRows::kPitch); };
  const Vector share = Splat(1 / static_cast<float>(norm.columns));
  const Vector sum = ShortRows::Fold(lanes, norm.columns, values, hn::Zero(kFloats), AddValues());
  const Vector pivot = hn::Mul(sum, share);

  Vector differences = hn::Zero(kFloats);
  Vector squares = hn::Zero(kFloats);
  for (int64_t column = 0; column < norm.columns; ++column) {
    const Vector difference = hn::Sub(load(column), pivot);
    differences = hn::Add(differences, difference);
    squares = hn::MulAdd(difference, difference, squares);
  }
  const Vector offset = hn::Mul(differences, share);
  const Vector variance = Clamp(hn::NegMulAdd(offset, offset, hn::Mul(squares, share)),
                                hn::Zero(kFloats), Splat(INFINITY));
  const Vector deviation = hn::Sqrt(hn::Add(variance, Splat(norm.epsilon)));
  const Vector inverse_deviation = hn::Div(Splat(1), deviation);

  const auto save = [&](Vector statistic, void* to) {
    if (to != nullptr) lanes.Store(statistic, static_cast<float*>(to) + row);
  };
  save(hn::Add(pivot, offset), norm.mean);
  save(deviation, norm.deviation);
  save(inverse_deviation, norm.inverse_deviation);
  const auto* gamma = static_cast<const float*>(norm.gamma);
  const auto* beta = static_cast<const float*>(norm.beta);
  for (int64_t column = 0; column < norm.columns; ++column) {
    Vector value = hn::Mul(hn::Sub(hn::Sub(load(column), pivot), offset), inverse_deviation);
    if (gamma != nullptr) value = hn::Mul(value, Splat(gamma[column]));
    if (beta != nullptr) value = hn::Add(value, Splat(beta[column]));
    Whole::Store(value, values + column * ShortRows::kPitch);
  }
}

void NormalizeFloatRows(const LayerNormalization& norm, int64_t begin, int64_t end, const float* x,
                        float* y) {
  if (!norm.centered || !ShortRows::Suit(norm.rows, norm.columns)) {
    return NormalizeRows(norm, begin, end, x, y);
  }
  ShortRows::Map(begin, end, norm.columns, x, y, [&](int64_t row, auto lanes, float* values) {
    NormalizeLanes(norm, row, lanes, values);
  });
}

KernelStatus LayerNorm(Context& context, const LayerNormalization& norm, const void* x, void* y) {
  if (!kRealTypes.contains(norm.dtype)) return KernelStatus::kUnsupported;
  const bool has_statistics =
      norm.mean != nullptr || norm.deviation != nullptr || norm.inverse_deviation != nullptr;
  if (norm.columns == 0 && !has_statistics) return KernelStatus::kOk;
  context.threads().ParallelFor(norm.rows, 2 * norm.columns, [&](int64_t begin, int64_t end) {
    if (norm.dtype == DType::kFloat) {
      NormalizeFloatRows(norm, begin, end, static_cast<const float*>(x), static_cast<float*>(y));
    } else {
      NormalizeRows(norm, begin, end, static_cast<const double*>(x), static_cast<double*>(y));
    }
  });
  return KernelStatus::kOk;
}

// What to divide by, given the total of `Step`.
template <typename Step>
Vector DivisorFor(Vector total) {
  if constexpr (std::is_same_v<Step, AddSquares>) {
    const Vector norm = hn::Sqrt(total);
    const Vector least = Splat(1e-12F);
    return hn::IfThenElse(hn::Lt(norm, least), least, norm);
  } else {
    return hn::IfThenElse(hn::Eq(total, hn::Zero(kFloats)), Splat(1), total);
  }
}

template <typename Step>
void DivideRow(int64_t count, const float* x, float* y) {
  const Vector divisor = DivisorFor<Step>(Splat(SumRun<Step>(count, x)));
  ForEachVector(count, [&](int64_t i, auto lanes) {
    lanes.Store(hn::Div(lanes.Load(x + i), divisor), y + i);
  });
}

template <typename Step>
void DivideShortRows(int64_t begin, int64_t end, int64_t columns, const float* x, float* y) {
  ShortRows::Map(begin, end, columns, x, y, [&](int64_t, auto lanes, float* values) {
    const Vector divisor =
        DivisorFor<Step>(ShortRows::Fold(lanes, columns, values, hn::Zero(kFloats), Step()));
    for (int64_t at = 0; at < columns * ShortRows::kPitch; at += ShortRows::kPitch) {
      Whole::Store(hn::Div(lanes.Load(values + at), divisor), values + at);
    }
  });
}

constexpr int64_t kStripColumns = 256;

// The first `columns` lines of one outer index.
template <typename Step>
void DivideColumns(const AxisView& view, int64_t columns, const float* x, float* y) {
  HWY_ALIGN float totals[kStripColumns] = {};
  for (int64_t at = 0; at < view.size * view.inner; at += view.inner) {
    ForEachVector(columns, [&](int64_t i, auto lanes) {
      Whole::Store(Step()(Whole::Load(totals + i), lanes.Load(x + at + i)), totals + i);
    });
  }
  for (int64_t i = 0; i < columns; i += kLanes) {
    Whole::Store(DivisorFor<Step>(Whole::Load(totals + i)), totals + i);
  }
  for (int64_t at = 0; at < view.size * view.inner; at += view.inner) {
    ForEachVector(columns, [&](int64_t i, auto lanes) {
      lanes.Store(hn::Div(lanes.Load(x + at + i), Whole::Load(totals + i)), y + at + i);
    });
  }
}

template <typename Step>
void DivideLines(ThreadPool& threads, const AxisView& view, const float* x, float* y) {
  const int64_t strips = DivideRoundingUp(view.inner, kStripColumns);
  const int64_t cost = 2 * view.size * view.inner / strips;
  threads.ParallelFor(view.outer * strips, cost, [&](int64_t begin, int64_t end) {
    if (view.inner == 1 && ShortRows::Suit(view.outer, view.size)) {
      return DivideShortRows<Step>(begin, end, view.size, x, y);
    }
    for (int64_t task = begin; task < end; ++task) {
      if (view.inner == 1) {
        DivideRow<Step>(view.size, x + task * view.size, y + task * view.size);
      } else {
        const int64_t first = task % strips * kStripColumns;
        const int64_t at = task / strips * view.size * view.inner + first;
        DivideColumns<Step>(view, std::min(kStripColumns, view.inner - first), x + at, y + at);
      }
    }
  });
}

KernelStatus UnitNorm(Context& context, const AxisView& view, VectorNorm norm, const float* x,
                      float* y) {
  if (view.count() == 0) return KernelStatus::kOk;
  (norm == VectorNorm::kL1 ? DivideLines<AddMagnitudes>
                           : DivideLines<AddSquares>)(context.threads(), view, x, y);
  return KernelStatus::kOk;
}

}  // namespace

void RegisterLayerNorm(KernelTable& table) {
  table.Add(layer_norm, &LayerNorm);
  table.Add(unit_norm, &UnitNorm);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(LayerNorm)
#endif
