#include "doppio/kernels/cast.h"

#include <algorithm>

#include "doppio/kernels/cpu/cast_plain.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/cast.cc"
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

// The common casts with a range check, which gain most from wider vectors.
template <typename To>
void TruncateFloats(int64_t count, const void* x, void* y) {
  const auto* from = static_cast<const float*>(x);
  auto* to = static_cast<To*>(y);
  for (int64_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
}

KernelStatus CastElements(Context& context, DType from, DType to, int64_t count, const void* x,
                          void* y) {
  CastSpan convert = PlainCastSpan(from, to);
  if (from == DType::kFloat && to == DType::kUInt8) convert = &TruncateFloats<uint8_t>;
  if (from == DType::kFloat && to == DType::kInt32) convert = &TruncateFloats<int32_t>;
  if (from == DType::kFloat && to == DType::kInt64) convert = &TruncateFloats<int64_t>;
  context.threads().ParallelFor(count, 1, [&](int64_t begin, int64_t end) {
    convert(end - begin, static_cast<const char*>(x) + begin * ElementBytes(from),
            static_cast<char*>(y) + begin * ElementBytes(to));
  });
  return KernelStatus::kOk;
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

void RegisterCast(KernelTable& table) {
  table.Add(cast, &CastElements);
  table.Add(float_to_half, &FloatToHalf);
  table.Add(half_to_float, &HalfToFloat);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Cast)
#endif
