#include "doppio/kernels/softmax.h"

#include <limits>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/softmax.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

void SoftmaxRow(int64_t count, const float* x, float* y) {
  constexpr float kLowest = -std::numeric_limits<float>::infinity();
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

KernelStatus Softmax(Context& context, int64_t rows, int64_t columns, const float* x, float* y) {
  if (columns == 0) return KernelStatus::kOk;
  context.threads().ParallelFor(rows, 4 * columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      SoftmaxRow(columns, x + row * columns, y + row * columns);
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterSoftmax(KernelTable& table) { table.Add(softmax, &Softmax); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Softmax)
#endif
