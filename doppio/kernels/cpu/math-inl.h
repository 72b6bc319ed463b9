// Elementary functions on vectors that, unlike Highway's, hold over the whole range of float: they
// are good to a few units in the last place, and treat NaN and infinity as <cmath> does. The
// polynomials with unround coefficients are minimax fits.

#if defined(DOPPIO_KERNELS_CPU_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_MATH_INL_H_
#undef DOPPIO_KERNELS_CPU_MATH_INL_H_
#else
#define DOPPIO_KERNELS_CPU_MATH_INL_H_
#endif

#include <limits>
#include <numbers>

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

using FloatBits = hn::Vec<hn::RebindToSigned<Floats>>;
inline constexpr hn::RebindToSigned<Floats> kBitPatterns;
HWY_INLINE FloatBits BitsOf(Vector x) { return hn::BitCast(kBitPatterns, x); }

// The first part is short, so that its products with exponents are exact.
inline constexpr float kLn2High = 0x1.62e4p-1F;
inline constexpr float kLn2Low = 0x1.7f7d1cp-20F;

// c0 + c1 x + c2 x^2 + ...
template <typename... Rest>
HWY_INLINE Vector Polynomial(Vector x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(c0);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(c0));
  }
}

// x as n ln 2 + r, from which e^x = 2^n e^r.
struct ExpParts {
  explicit HWY_INLINE ExpParts(Vector x) {
    const Vector rounder = Splat(kRounder + 127);
    const Vector shifted = hn::MulAdd(x, Splat(std::numbers::log2e_v<float>), rounder);
    const Vector whole = hn::Sub(shifted, rounder);
    r = hn::NegMulAdd(whole, Splat(kLn2Low), hn::NegMulAdd(whole, Splat(kLn2High), x));
    n = hn::Sub(BitsOf(shifted), BitsOf(rounder));
    power = hn::BitCast(kFloats, hn::ShiftLeft<23>(BitsOf(shifted)));
  }

  // e^r - 1
  HWY_INLINE Vector Excess() const {
    const Vector square = hn::Mul(r, r);
    const Vector higher = hn::MulAdd(Polynomial(r, 1.0F / 720, 1.0F / 5040), square,
                                     Polynomial(r, 1.0F / 24, 1.0F / 120));
    return hn::MulAdd(hn::MulAdd(higher, square, Polynomial(r, 1.0F / 2, 1.0F / 6)), square, r);
  }

  Vector r;
  FloatBits n;
  Vector power;  // As `PowerOfTwo(n)`.
};

// 2^n for n in [-126, 127]. One step further it is 0 or infinity.
HWY_INLINE Vector PowerOfTwo(FloatBits n) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(n, hn::Set(kBitPatterns, 127))));
}

HWY_INLINE Vector Exp(Vector x) {
  const ExpParts parts(Clamp(x, Splat(-104.5F), Splat(89.0F)));
  // 2^n comes in two factors, since it may itself be out of range.
  const FloatBits half = hn::ShiftRight<1>(parts.n);
  const Vector first = PowerOfTwo(half);
  return hn::Mul(hn::MulAdd(parts.Excess(), first, first), PowerOfTwo(hn::Sub(parts.n, half)));
}

// A quicker `Exp` that gives 0 for results below 1e-38 and infinity for those above 2e38.
HWY_INLINE Vector MidrangeExp(Vector x) {
  const ExpParts parts(Clamp(x, Splat(-88.0F), Splat(88.5F)));
  return hn::Mul(parts.power, Polynomial(parts.r, 1.0F, 0.999999702F, 0.499991506F, 0.166676357F,
                                         0.0418979377F, 0.00829031318F));
}

// e^min(x, limit) - 1, without the loss near 0. `limit` is at most 88.
HWY_INLINE Vector Expm1(Vector x, float limit) {
  const ExpParts parts(Clamp(x, Splat(-20), Splat(limit)));
  return hn::MulAdd(parts.Excess(), parts.power, hn::Sub(parts.power, Splat(1)));
}

HWY_INLINE Vector Sigmoid(Vector x) {
  return hn::Div(Splat(1), hn::Add(Splat(1), MidrangeExp(hn::Neg(x))));
}

HWY_INLINE Vector Tanh(Vector x) {
  const Vector t = Expm1(hn::Abs(hn::Add(x, x)), 20);
  return hn::CopySignToAbs(hn::Div(t, hn::Add(t, Splat(2))), x);
}

// 1 / sqrt(x), for an x that is not subnormal. On x86 it leaves the divider free.
HWY_INLINE Vector InverseRoot(Vector x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3  // Its estimates have 12 bits or more.
  const Vector estimate = hn::ApproximateReciprocalSqrt(x);
  const Vector error = hn::NegMulAdd(hn::Mul(x, estimate), estimate, Splat(1));
  const Vector refined = hn::MulAdd(hn::Mul(estimate, Splat(0.5F)), error, estimate);
  return hn::IfThenElse(hn::Eq(refined, refined), refined, estimate);  // Exact at 0 and infinity.
#else
  return hn::Div(Splat(1), hn::Sqrt(x));
#endif
}

// A normal, positive x as 2^exponent times a fraction between the roots of 1/2 and of 2.
struct LogParts {
  explicit HWY_INLINE LogParts(Vector x) {
    const FloatBits whole = hn::ShiftRight<23>(hn::Sub(BitsOf(x), BitsOf(Splat(0.707106781F))));
    exponent = hn::ConvertTo(kFloats, whole);
    fraction = hn::BitCast(kFloats, hn::Sub(BitsOf(x), hn::ShiftLeft<23>(whole)));
  }

  Vector exponent;
  Vector fraction;
};

HWY_INLINE Vector Log(Vector x) {
  using Limits = std::numeric_limits<float>;
  const auto subnormal = hn::Lt(x, Splat(Limits::min()));
  const LogParts parts(hn::IfThenElse(subnormal, hn::Mul(x, Splat(0x1p23F)), x));
  const Vector f = hn::Sub(parts.fraction, Splat(1));
  const Vector e = hn::Sub(parts.exponent, hn::IfThenElseZero(subnormal, Splat(23)));
  const Vector curve =
      Polynomial(f, -0.5F, 0.333333164F, -0.250008076F, 0.200022861F, -0.166245937F, 0.141812235F,
                 -0.131284341F, 0.12881346F, -0.0786005259F);
  const Vector small = hn::MulAdd(e, Splat(kLn2Low), hn::MulAdd(hn::Mul(f, f), curve, f));
  Vector y = hn::MulAdd(e, Splat(kLn2High), small);
  y = hn::IfThenElse(hn::Lt(x, Splat(Limits::infinity())), y, x);
  y = hn::IfThenElse(hn::Lt(x, Splat(0)), Splat(Limits::quiet_NaN()), y);
  return hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-Limits::infinity()), y);
}

// log(1 + x), without the loss near 0.
HWY_INLINE Vector Log1p(Vector x) {
  const Vector sum = hn::Add(x, Splat(1));
  const Vector lost = hn::Div(hn::Sub(x, hn::Sub(sum, Splat(1))), sum);
  return hn::Add(Log(sum), hn::IfThenElseZero(hn::Eq(lost, lost), lost));
}

HWY_INLINE Vector Erf(Vector x) {
  const Vector size = Clamp(hn::Abs(x), Splat(0), Splat(4));
  const Vector near =
      hn::Mul(size, Polynomial(hn::Mul(size, size), 1.12837917F, -0.37612626F, 0.112835854F,
                               -0.026853811F, 0.00518832728F, -0.000801019138F, 7.85385346e-5F));
  const Vector log_tail =
      Polynomial(hn::Sub(size, Splat(1)), -1.84960568F, -2.63895583F, -0.843236029F, -0.0410916172F,
                 0.00931541808F, -0.00148661202F, 0.000115246621F);
  const Vector far = hn::Sub(Splat(1), MidrangeExp(log_tail));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Lt(size, Splat(1)), near, far), x);
}

// The standard normal distribution function. Unlike (1 + erf) / 2 it is accurate in the left tail.
HWY_INLINE Vector NormalCdf(Vector x) {
  const Vector t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.282842712F), Splat(1)));
  const Vector ratio =
      Polynomial(t, 0.11282032F, 0.113167122F, 0.101330765F, 0.0951907785F, 0.043395292F,
                 0.0389187F, 0.0463948473F, -0.0722774045F, 0.0210596118F);
  const Vector bell = MidrangeExp(hn::Mul(hn::Mul(x, Splat(-0.5F)), x));
  const Vector tail = hn::Mul(hn::Mul(t, ratio), bell);
  return hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail));
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_MATH_INL_H_
