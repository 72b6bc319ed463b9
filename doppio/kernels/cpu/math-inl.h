// Elementary functions on vectors that, unlike Highway's, hold over the whole range of float.

#if defined(DOPPIO_KERNELS_CPU_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_MATH_INL_H_
#undef DOPPIO_KERNELS_CPU_MATH_INL_H_
#else
#define DOPPIO_KERNELS_CPU_MATH_INL_H_
#endif

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// c0 + c1 x + c2 x^2 + ...
template <typename... Rest>
HWY_INLINE Vector Polynomial(Vector x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return Splat(c0);
  } else {
    return hn::MulAdd(Polynomial(x, rest...), x, Splat(c0));
  }
}

// e^x to about 2 units in the last place. It overflows to infinity, underflows to 0, and keeps NaN.
HWY_INLINE Vector Exp(Vector x) {
  const hn::RebindToSigned<Floats> ints;
  x = Clamp(x, Splat(-104.5F), Splat(89.0F));
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, which the low bits then hold.
  const Vector rounder = Splat(0x1.8p23F);
  const Vector shifted = hn::MulAdd(x, Splat(1.44269504F), rounder);
  const Vector n = hn::Sub(shifted, rounder);
  Vector r = hn::NegMulAdd(n, Splat(0x1.62e4p-1F), x);  // Exact: the constant is short.
  r = hn::NegMulAdd(n, Splat(0x1.7f7d1cp-20F), r);
  const Vector series =
      Polynomial(r, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720, 1.0F / 5040);
  // 2^n comes in two factors, since it may itself be out of range.
  const auto exponent = hn::Sub(hn::BitCast(ints, shifted), hn::BitCast(ints, rounder));
  const auto half = hn::ShiftRight<1>(exponent);
  const auto power = [&](auto e) {
    return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(e, hn::Set(ints, 127))));
  };
  return hn::Mul(hn::Mul(series, power(half)), power(hn::Sub(exponent, half)));
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_MATH_INL_H_
