#include "doppio/kernels/softmax.h"

#include <algorithm>
#include <limits>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/softmax.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/math-inl.h"
#include "doppio/kernels/cpu/short_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

void SoftmaxRow(int64_t count, const float* x, float* y) {
  Vector largest = Splat(kLowest);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    largest = hn::Max(largest, lanes.Load(x + i, kLowest));
  });
  largest = Splat(MaxOf(largest));

  Vector total = hn::Zero(kFloats);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    const Vector power = MidrangeExp(hn::Sub(lanes.Load(x + i), largest));
    lanes.Store(power, y + i);
    total = hn::Add(total, lanes.Keep(power, 0));
  });

  const Vector scale = Splat(1 / SumOf(total));
  ForEachVector(
      count, [&](int64_t i, auto lanes) { lanes.Store(hn::Mul(lanes.Load(y + i), scale), y + i); });
}

// A softmax in each lane, over `count` vectors that are `stride` floats apart.
template <typename Lanes>
HWY_INLINE void SoftmaxLanes(Lanes lanes, int64_t count, int64_t stride, const float* x, float* y) {
  const int64_t end = count * stride;
  Vector largest = Splat(kLowest);
  for (int64_t i = 0; i < end; i += stride) largest = hn::Max(largest, lanes.Load(x + i));
  Vector total = hn::Zero(kFloats);
  for (int64_t i = 0; i < end; i += stride) {
    const Vector power = MidrangeExp(hn::Sub(lanes.Load(x + i), largest));
    lanes.Store(power, y + i);
    total = hn::Add(total, power);
  }
  const Vector scale = hn::Div(Splat(1), total);
  for (int64_t i = 0; i < end; i += stride) lanes.Store(hn::Mul(lanes.Load(y + i), scale), y + i);
}

KernelStatus Softmax(Context& context, int64_t rows, int64_t columns, const float* x, float* y) {
  if (columns == 0) return KernelStatus::kOk;
  context.threads().ParallelFor(rows, 4 * columns, [&](int64_t begin, int64_t end) {
    if (ShortRows::Suit(rows, columns)) {
      return ShortRows::Map(begin, end, columns, x, y, [&](int64_t, auto lanes, float* values) {
        SoftmaxLanes(lanes, columns, ShortRows::kPitch, values, values);
      });
    }
    for (int64_t row = begin; row < end; ++row) {
      SoftmaxRow(columns, x + row * columns, y + row * columns);
    }
  });
  return KernelStatus::kOk;
}

KernelStatus ColumnSoftmax(Context& context, int64_t matrices, int64_t rows, int64_t columns,
                           const float* x, float* y) {
  if (rows == 0 || columns == 0) return KernelStatus::kOk;
  context.threads().ParallelFor(matrices, 4 * rows * columns, [&](int64_t begin, int64_t end) {
    for (int64_t start = begin * rows * columns; start < end * rows * columns;
         start += rows * columns) {
      ForEachVector(columns, [&](int64_t i, auto lanes) {
        SoftmaxLanes(lanes, rows, columns, x + start + i, y + start + i);
      });
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterSoftmax(KernelTable& table) {
  table.Add(softmax, &Softmax);
  table.Add(column_softmax, &ColumnSoftmax);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Softmax)
#endif
