// Moving between bytes in memory and 32-bit lanes, and the rounding that int8 kernels share.

#if defined(DOPPIO_KERNELS_CPU_INT8_BYTES_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_INT8_BYTES_INL_H_
#undef DOPPIO_KERNELS_CPU_INT8_BYTES_INL_H_
#else
#define DOPPIO_KERNELS_CPU_INT8_BYTES_INL_H_
#endif

#include <bit>
#include <cstdint>
#include <cstring>

#include "doppio/kernels/cpu/simd-inl.h"
#include "doppio/kernels/int8.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE::int8 {

using IntVector = hn::Vec<hn::ScalableTag<int32_t>>;
inline constexpr hn::ScalableTag<int32_t> kInts;
inline constexpr hn::Rebind<uint8_t, Floats> kLaneBytes;  // One for each 32-bit lane.
inline constexpr hn::ScalableTag<uint8_t> kBytes;         // A whole vector of them.

// Calls `body(index, count)` for each vector of type `tag` in [0, total). After inlining, `count`
// is a constant in all but the last call.
template <typename Tag, typename Body>
HWY_INLINE HWY_FLATTEN void ForEachChunk(Tag tag, int64_t total, const Body& body) {
  constexpr auto kStep = static_cast<int64_t>(hn::MaxLanes(tag));
  int64_t index = 0;
  for (; index + kStep <= total; index += kStep) body(index, kStep);
  if (index < total) body(index, total - index);
}

// These two touch only the first `count` bytes.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> LoadBytes(Tag tag, const uint8_t* from, int64_t count) {
  if (count == int64_t{hn::MaxLanes(Tag())}) return hn::LoadU(tag, from);
#if !HWY_MEM_OPS_MIGHT_FAULT
  return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
#else
  uint8_t lanes[hn::MaxLanes(tag)] = {};
  std::memcpy(lanes, from, count);
  return hn::LoadU(tag, lanes);
#endif
}

template <typename Tag>
HWY_INLINE void StoreBytes(hn::Vec<Tag> bytes, Tag tag, uint8_t* to, int64_t count) {
  if (count == int64_t{hn::MaxLanes(Tag())}) return hn::StoreU(bytes, tag, to);
#if !HWY_MEM_OPS_MIGHT_FAULT
  hn::BlendedStore(bytes, hn::FirstN(tag, count), tag, to);
#else
  uint8_t lanes[hn::MaxLanes(tag)];
  hn::StoreU(bytes, tag, lanes);
  std::memcpy(to, lanes, count);
#endif
}

HWY_INLINE IntVector LoadWidened(const uint8_t* from, int64_t count) {
  return hn::PromoteTo(kInts, LoadBytes(kLaneBytes, from, count));
}

// Stores the low byte of each lane.
HWY_INLINE void StoreNarrowed(IntVector value, uint8_t* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3  // One instruction, where Highway takes two.
  const hn::Vec128<uint8_t> bytes{_mm512_maskz_cvtepi32_epi8(0xFFFF, value.raw)};
#else
  const auto bytes = hn::TruncateTo(kLaneBytes, hn::BitCast(hn::ScalableTag<uint32_t>(), value));
#endif
  StoreBytes(bytes, kLaneBytes, to, count);
}

inline constexpr int32_t kRounderBits = std::bit_cast<int32_t>(kRounder);

// From `kRounder + q` to lanes whose low byte is `q` clamped to [lowest, 255].
class ByteClamp {
 public:
  explicit ByteClamp(int32_t lowest)
      : low_(Splat(kRounder + static_cast<float>(lowest))), high_(Splat(kRounder + 255)) {}

  HWY_INLINE IntVector operator()(Vector rounded) const {
    return hn::BitCast(kInts, hn::Min(hn::Max(rounded, low_), high_));
  }
  // `q` itself, raised to `lowest`. One far above 255 may become any number above 255.
  HWY_INLINE IntVector FromBelow(Vector rounded) const {
    return hn::Sub(hn::BitCast(kInts, hn::Max(rounded, low_)), hn::Set(kInts, kRounderBits));
  }

 private:
  Vector low_;
  Vector high_;
};

// Applies a `Requantization`. Each lane of the result is `kRounderBits` plus the byte.
class Requantizer {
 public:
  explicit Requantizer(const Requantization& rule)
      : multiplier_(Splat(rule.multiplier * PowerOfTwo(rule.places))),
        // A little too large, which moves halves away from zero.
        step_(Splat(0x1.000002p0F * PowerOfTwo(-rule.places))),
        offset_(Splat(kRounder + static_cast<float>(rule.zero_point))),
        clamp_(rule.lowest) {}

  HWY_INLINE IntVector operator()(IntVector sums) const { return clamp_(Rounded(sums)); }
  // The bytes themselves, for a caller that lowers larger numbers to 255.
  HWY_INLINE IntVector Unbounded(IntVector sums) const { return clamp_.FromBelow(Rounded(sums)); }

 private:
  static float PowerOfTwo(int32_t exponent) { return std::bit_cast<float>((127 + exponent) << 23); }

  HWY_INLINE Vector Rounded(IntVector sums) const {
    const Vector fixed = hn::MulAdd(hn::ConvertTo(kFloats, sums), multiplier_, Splat(kRounder));
    return hn::MulAdd(hn::Sub(fixed, Splat(kRounder)), step_, offset_);
  }

  Vector multiplier_;
  Vector step_;
  Vector offset_;
  ByteClamp clamp_;
};

// Applies an `Int8Addition` to lanes that hold `a + a_excess` and `b`. Sums wrap round, so the
// offset can cancel the excess.
class Adder {
 public:
  Adder(const Int8Addition& rule, uint32_t a_excess)
      : a_multiplier_(hn::Set(kInts, rule.a_multiplier)),
        b_multiplier_(hn::Set(kInts, rule.b_multiplier)),
        offset_(hn::Set(kInts, static_cast<int32_t>(rule.offset - a_excess * rule.a_multiplier))),
        shift_(hn::Set(kInts, rule.shift)),
        low_(hn::Set(kInts, rule.lowest)) {}

  HWY_INLINE IntVector Unclamped(IntVector a, IntVector b) const {
    const IntVector sum =
        hn::Add(hn::Mul(a, a_multiplier_), hn::Add(hn::Mul(b, b_multiplier_), offset_));
    return hn::Shr(sum, shift_);
  }
  HWY_INLINE IntVector operator()(IntVector a, IntVector b) const {
    return hn::Min(hn::Max(Unclamped(a, b), low_), hn::Set(kInts, 255));
  }

 private:
  IntVector a_multiplier_;
  IntVector b_multiplier_;
  IntVector offset_;
  IntVector shift_;
  IntVector low_;
};

}  // namespace doppio::kernels::HWY_NAMESPACE::int8
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_INT8_BYTES_INL_H_
