#include "doppio/kernels/softmax.h"

#include <algorithm>
#include <limits>

#include "doppio/kernels/cpu/register.h"
#include "doppio/kernels/cpu/softmax_rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/softmax.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/math-inl.h"
#include "doppio/kernels/cpu/short_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

constexpr float kLowest = -std::numeric_limits<float>::infinity();

// Each stage of a row waits for the one before, so a few rows go through them together.
// `load(row, i, lanes)` gives the values, which the first stage leaves in `y` if `kKeeps`.
template <bool kKeeps, typename Load>
HWY_INLINE void SoftmaxStages(const SoftmaxRows& block, const Load& load) {
  constexpr int64_t kFloatsInCache = 1024;
  constexpr int64_t kMostRows = 8;
  const int64_t columns = block.columns;
  const int64_t together = std::clamp<int64_t>(kFloatsInCache / columns, 1, kMostRows);
  for (int64_t top = 0; top < block.rows; top += together) {
    const int64_t rows = std::min(together, block.rows - top);
    float folded[kMostRows];
    for (int64_t row = 0; row < rows; ++row) {
      float* const y = block.y + (top + row) * block.stride;
      Vector largest = Splat(kLowest);
      ForEachVector(columns, [&](int64_t i, auto lanes) {
        const Vector value = load(top + row, i, lanes);
        if constexpr (kKeeps) lanes.Store(value, y + i);
        largest = hn::Max(largest, lanes.Keep(value, kLowest));
      });
      folded[row] = MaxOf(largest);
    }
    for (int64_t row = 0; row < rows; ++row) {
      float* const y = block.y + (top + row) * block.stride;
      const float* const x = kKeeps ? y : block.x + (top + row) * block.stride;
      const Vector largest = Splat(folded[row]);
      Vector total = hn::Zero(kFloats);
      ForEachVector(columns, [&](int64_t i, auto lanes) {
        const Vector power = MidrangeExp(hn::Sub(lanes.Load(x + i), largest));
        lanes.Store(power, y + i);
        total = hn::Add(total, lanes.Keep(power, 0));
      });
      folded[row] = 1 / SumOf(total);
    }
    for (int64_t row = 0; row < rows; ++row) {
      float* const y = block.y + (top + row) * block.stride;
      const Vector scale = Splat(folded[row]);
      ForEachVector(columns, [&](int64_t i, auto lanes) {
        lanes.Store(hn::Mul(lanes.Load(y + i), scale), y + i);
      });
    }
  }
}

void SoftmaxOfRows(const SoftmaxRows& given) {
  const SoftmaxRows block = given;  // Stores could alias the original.
  const auto load = [&](int64_t row, int64_t i, auto lanes)
                        HWY_ATTR { return lanes.Load(block.x + row * block.stride + i); };
  if (block.scale == 1 && block.shift == nullptr) return SoftmaxStages<false>(block, load);
  SoftmaxStages<true>(block, [&](int64_t row, int64_t i, auto lanes) HWY_ATTR {
    const Vector shift =
        block.shift ? lanes.Load(block.shift + row * block.shift_stride + i) : Splat(0);
    return hn::MulAdd(load(row, i, lanes), Splat(block.scale), shift);
  });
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
    SoftmaxOfRows({end - begin, columns, columns, x + begin * columns, y + begin * columns});
  });
  return KernelStatus::kOk;
}

KernelStatus ColumnSoftmax(Context& context, int64_t matrices, int64_t rows, int64_t columns,
                           const float* x, float* y) {
  if (matrices == 0 || rows == 0 || columns == 0) return KernelStatus::kOk;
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

const SoftmaxRoutines& GetSoftmaxRoutines() {
  static constexpr SoftmaxRoutines kRoutines = {&SoftmaxOfRows};
  return kRoutines;
}

}  // namespace

void RegisterSoftmax(KernelTable& table) {
  table.Add(softmax_routines, &GetSoftmaxRoutines);
  table.Add(softmax, &Softmax);
  table.Add(column_softmax, &ColumnSoftmax);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Softmax)
#endif
