// Vector types, and loops whose last vector never touches memory past the end.

#if defined(DOPPIO_KERNELS_CPU_SIMD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_SIMD_INL_H_
#undef DOPPIO_KERNELS_CPU_SIMD_INL_H_
#else
#define DOPPIO_KERNELS_CPU_SIMD_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "hwy/highway.h"

// Loops over registers must be unrolled in full, or their arrays land in memory.
#undef DOPPIO_UNROLLED
#ifdef DOPPIO_SANITIZED  // With a check at each access, they would take minutes to compile.
#define DOPPIO_UNROLLED
#else
#define DOPPIO_UNROLLED _Pragma("GCC unroll 32")
#endif

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// The build turns scalable targets off, so the number of lanes is a constant. It may be 1.
using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
inline constexpr Floats kFloats;
inline constexpr int kLanes = static_cast<int>(hn::MaxLanes(kFloats));

HWY_INLINE Vector Splat(float value) { return hn::Set(kFloats, value); }

// Hides where a pointer came from. Otherwise the compiler works out every address of a tile ahead
// of the loop round it, runs out of registers, and spills them.
template <typename T>
HWY_INLINE T Opaque(T pointer) {
  asm volatile("" : "+r"(pointer));
  return pointer;
}

// Floats near this number are whole, so adding it rounds, and leaves the result in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

// All the lanes of a vector.
struct Whole {
  static HWY_INLINE Vector Load(const float* from, float /*rest*/ = 0) {
    return hn::LoadU(kFloats, from);
  }
  static HWY_INLINE void Store(Vector value, float* to) { hn::StoreU(value, kFloats, to); }
  // `value` in these lanes, and `rest` in the others.
  static HWY_INLINE Vector Keep(Vector value, float /*rest*/) { return value; }
};

// The first `count` lanes, for `count` in [0, kLanes].
class Part {
 public:
  explicit Part(int64_t count) : count_(static_cast<int>(count)) {}

  HWY_INLINE Vector Load(const float* from) const {
#if HWY_TARGET == HWY_AVX2 || !HWY_MEM_OPS_MIGHT_FAULT  // VMASKMOV skips faults in unused lanes.
    return hn::MaskedLoad(mask(), kFloats, from);
#else
    HWY_ALIGN float lanes[kLanes] = {};
    for (int i = 0; i < count_; ++i) lanes[i] = from[i];
    return hn::Load(kFloats, lanes);
#endif
  }
  HWY_INLINE Vector Load(const float* from, float rest) const { return Keep(Load(from), rest); }

  HWY_INLINE void Store(Vector value, float* to) const {
#if !HWY_MEM_OPS_MIGHT_FAULT
    hn::BlendedStore(value, mask(), kFloats, to);
#else  // AVX2 has a masked store too, but it is slow on AMD's cores.
    HWY_ALIGN float lanes[kLanes];
    hn::Store(value, kFloats, lanes);
    int done = 0;
#pragma GCC unroll 4
    for (int run = kLanes; run > 0; run /= 2) {
      if ((count_ & run) == 0) continue;
      __builtin_memcpy(to + done, lanes + done, run * sizeof(float));
      done += run;
    }
#endif
  }

  HWY_INLINE Vector Keep(Vector value, float rest) const {
    return hn::IfThenElse(mask(), value, Splat(rest));
  }

 private:
  HWY_INLINE hn::Mask<Floats> mask() const { return hn::FirstN(kFloats, count_); }

  int count_;
};

// Calls `body(index, lanes)` for each vector of [0, count). `lanes` is a `Whole` or a `Part`:
//
//   ForEachVector(n, [&](int64_t i, auto lanes) { lanes.Store(hn::Abs(lanes.Load(x + i)), y + i);
//   });
template <typename Body>
HWY_INLINE HWY_FLATTEN void ForEachVector(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) body(index, Whole());
  if (index < count) body(index, Part(count - index));
}

// `value` within [low, high]. Unlike Highway's Min and Max, it keeps a NaN on every target.
HWY_INLINE Vector Clamp(Vector value, Vector low, Vector high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3  // These return their second operand if one is a NaN.
  return hn::Min(high, hn::Max(low, value));
#else
  const Vector raised = hn::IfThenElse(hn::Lt(value, low), low, value);
  return hn::IfThenElse(hn::Gt(raised, high), high, raised);
#endif
}

HWY_INLINE float SumOf(Vector value) { return hn::GetLane(hn::SumOfLanes(kFloats, value)); }
#if HWY_TARGET == HWY_EMU128  // There Highway starts from a finite value, which beats an infinity.
HWY_INLINE float MinOf(Vector value) { return *std::min_element(value.raw, value.raw + kLanes); }
HWY_INLINE float MaxOf(Vector value) { return *std::max_element(value.raw, value.raw + kLanes); }
#else
HWY_INLINE float MinOf(Vector value) { return hn::GetLane(hn::MinOfLanes(kFloats, value)); }
HWY_INLINE float MaxOf(Vector value) { return hn::GetLane(hn::MaxOfLanes(kFloats, value)); }
#endif

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_SIMD_INL_H_
