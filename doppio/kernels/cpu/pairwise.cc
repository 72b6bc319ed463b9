#include "doppio/kernels/pairwise.h"

#include <algorithm>
#include <cmath>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/pairwise.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

template <Pairwise kMeasure>
HWY_INLINE Vector AddPairTerm(Vector a, Vector b, Vector total) {
  const Vector difference = hn::Sub(a, b);
  if (kMeasure == Pairwise::kDot) return hn::MulAdd(a, b, total);
  if (kMeasure == Pairwise::kL1Distance) return hn::Add(hn::Abs(difference), total);
  return hn::MulAdd(difference, difference, total);
}

template <Pairwise kMeasure>
float SumPairTerms(int64_t count, const float* a, const float* b) {
  constexpr int kChains = 4;  // Hides the latency of the additions.
  Vector totals[kChains];
  for (Vector& total : totals) total = hn::Zero(kFloats);
  for (; count >= kChains * kLanes; count -= kChains * kLanes) {
    for (int chain = 0; chain < kChains; ++chain, a += kLanes, b += kLanes) {
      totals[chain] = AddPairTerm<kMeasure>(Whole::Load(a), Whole::Load(b), totals[chain]);
    }
  }
  Vector total = hn::Add(hn::Add(totals[0], totals[1]), hn::Add(totals[2], totals[3]));
  ForEachVector(count, [&](int64_t i, auto lanes) {
    total = AddPairTerm<kMeasure>(lanes.Load(a + i), lanes.Load(b + i), total);
  });
  return SumOf(total);
}

float MeasurePair(Pairwise measure, int64_t count, const float* a, const float* b) {
  using enum Pairwise;
  if (measure == kL1Distance) return SumPairTerms<kL1Distance>(count, a, b);
  if (measure == kHalfSquaredDistance) {
    const float squares = SumPairTerms<kHalfSquaredDistance>(count, a, b);
    // Caffe2 expands the square, which is less exact, and where it overflows may give NaN.
    return std::isinf(squares) ? squares - SumPairTerms<kDot>(count, a, b) : squares / 2;
  }
  const float dot = SumPairTerms<kDot>(count, a, b);
  if (measure == kDot) return dot;
  return dot / std::sqrt(std::max(SumPairTerms<kDot>(count, a, a), kLeastSquaredNorm) *
                         std::max(SumPairTerms<kDot>(count, b, b), kLeastSquaredNorm));
}

KernelStatus MeasurePairs(Context& context, Pairwise measure, int64_t rows, int64_t columns,
                          const float* a, const float* b, float* y) {
  context.threads().ParallelFor(rows, columns, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      y[row] = MeasurePair(measure, columns, a + row * columns, b + row * columns);
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterPairwise(KernelTable& table) { table.Add(pairwise, &MeasurePairs); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Pairwise)
#endif
