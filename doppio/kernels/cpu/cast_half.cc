#include <algorithm>

#include "doppio/kernels/cast.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/cast_half.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// Where the hardware cannot convert, Highway's stand-in neither rounds nor keeps infinities.
constexpr bool kConvertsHalves =
    HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON;
constexpr hn::Rebind<hwy::float16_t, Floats> kHalfLanes;

void NarrowToHalves(bool clip, int64_t count, const float* x, Half* y) {
  int64_t i = 0;
  for (; kConvertsHalves && i + kLanes <= count; i += kLanes) {
    Vector value = Whole::Load(x + i);
    if (clip) {
      const Vector lowest = Splat(-kLargestHalf);
      value = hn::Min(hn::IfThenElse(hn::Gt(value, lowest), value, lowest), Splat(kLargestHalf));
    }
    hn::StoreU(hn::DemoteTo(kHalfLanes, value), kHalfLanes,
               reinterpret_cast<hwy::float16_t*>(y + i));
  }
  for (; i < count; ++i) {
    y[i] = Half(clip ? std::min(std::max(-kLargestHalf, x[i]), kLargestHalf) : x[i]);
  }
}

void WidenHalves(int64_t count, const Half* x, float* y) {
  int64_t i = 0;
  for (; kConvertsHalves && i + kLanes <= count; i += kLanes) {
    const auto halves = hn::LoadU(kHalfLanes, reinterpret_cast<const hwy::float16_t*>(x + i));
    Whole::Store(hn::PromoteTo(kFloats, halves), y + i);
  }
  for (; i < count; ++i) y[i] = x[i];
}

KernelStatus FloatToHalf(Context& context, bool clip, int64_t count, const float* x, Half* y) {
  context.threads().ParallelFor(count, 1, [&](int64_t begin, int64_t end) {
    NarrowToHalves(clip, end - begin, x + begin, y + begin);
  });
  return KernelStatus::kOk;
}

KernelStatus HalfToFloat(Context& context, int64_t count, const Half* x, float* y) {
  context.threads().ParallelFor(count, 1, [&](int64_t begin, int64_t end) {
    WidenHalves(end - begin, x + begin, y + begin);
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterCastHalf(KernelTable& table) {
  table.Add(float_to_half, &FloatToHalf);
  table.Add(half_to_float, &HalfToFloat);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(CastHalf)
#endif
