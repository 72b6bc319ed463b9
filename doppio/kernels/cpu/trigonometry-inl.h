// Trigonometric functions on vectors, for targets with a fused multiply-add.

#if defined(DOPPIO_KERNELS_CPU_TRIGONOMETRY_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_TRIGONOMETRY_INL_H_
#undef DOPPIO_KERNELS_CPU_TRIGONOMETRY_INL_H_
#else
#define DOPPIO_KERNELS_CPU_TRIGONOMETRY_INL_H_
#endif

#include <numbers>

#include "doppio/kernels/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// `Angle` is accurate up to this magnitude.
inline constexpr float kLargestAngle = 0x1p16F;

// An angle, as a number of quarter turns and a rest of at most an eighth.
class Angle {
 public:
  explicit HWY_INLINE Angle(Vector x) {
    const Vector shifted = hn::MulAdd(x, Splat(2 * std::numbers::inv_pi_v<float>), Splat(kRounder));
    const Vector whole = hn::Sub(shifted, Splat(kRounder));
    Vector rest = hn::NegMulAdd(whole, Splat(0x1.921fb6p0F), x);  // pi / 2, in three parts.
    rest = hn::NegMulAdd(whole, Splat(-0x1.777a5cp-25F), rest);
    rest = hn::NegMulAdd(whole, Splat(-0x1.ee59dap-50F), rest);
    const Vector square = hn::Mul(rest, rest);
    quarters_ = BitsOf(shifted);
    rest_sine_ =
        hn::Mul(rest, Polynomial(square, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880));
    rest_cosine_ =
        Polynomial(square, 1.0F, -1.0F / 2, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);
  }

  HWY_INLINE Vector Sine() const { return SineAfter(quarters_); }
  HWY_INLINE Vector Cosine() const {
    return SineAfter(hn::Add(quarters_, hn::Set(kBitPatterns, 1)));
  }

 private:
  HWY_INLINE Vector SineAfter(FloatBits quarters) const {
    const auto odd = hn::RebindMask(kFloats, hn::TestBit(quarters, hn::Set(kBitPatterns, 1)));
    const FloatBits sign = hn::ShiftLeft<31>(hn::ShiftRight<1>(quarters));
    return hn::Xor(hn::IfThenElse(odd, rest_cosine_, rest_sine_), hn::BitCast(kFloats, sign));
  }

  FloatBits quarters_;
  Vector rest_sine_;
  Vector rest_cosine_;
};

// atan(y / x) for y >= 0 and x >= 0, which are not both 0 or both infinite.
HWY_INLINE Vector FirstQuadrantAngle(Vector y, Vector x) {
  constexpr float kEighthTurn = std::numbers::pi_v<float> / 4;
  const Vector limit = Splat(std::numbers::sqrt2_v<float> - 1);  // tan(pi / 8)
  // Turn the point back by up to two eighths, so that the series converges quickly.
  const auto once = hn::Gt(y, hn::Mul(x, limit));
  const auto twice = hn::Gt(hn::Mul(y, limit), x);
  const Vector t =
      hn::Div(hn::IfThenElse(twice, hn::Neg(x), hn::Sub(y, hn::IfThenElseZero(once, x))),
              hn::IfThenElse(twice, y, hn::Add(x, hn::IfThenElseZero(once, y))));
  const Vector turned =
      hn::IfThenElse(twice, Splat(2 * kEighthTurn), hn::IfThenElseZero(once, Splat(kEighthTurn)));
  const Vector series = Polynomial(hn::Mul(t, t), 1.0F, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9,
                                   -1.0F / 11, 1.0F / 13, -1.0F / 15);
  return hn::MulAdd(t, series, turned);
}

HWY_INLINE Vector Atan(Vector x) {
  return hn::CopySign(FirstQuadrantAngle(hn::Abs(x), Splat(1)), x);
}

HWY_INLINE Vector Asin(Vector x) {
  return hn::CopySign(FirstQuadrantAngle(hn::Abs(x), hn::Sqrt(hn::NegMulAdd(x, x, Splat(1)))), x);
}

HWY_INLINE Vector Acos(Vector x) {
  const Vector angle = FirstQuadrantAngle(hn::Sqrt(hn::NegMulAdd(x, x, Splat(1))), hn::Abs(x));
  return hn::IfThenElse(hn::Lt(x, Splat(0)), hn::Sub(Splat(std::numbers::pi_v<float>), angle),
                        angle);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_TRIGONOMETRY_INL_H_
