// Powers on vectors of two or more lanes. They go through double, so that 10^2 is exactly 100.

#if defined(DOPPIO_KERNELS_CPU_POWER_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_POWER_INL_H_
#undef DOPPIO_KERNELS_CPU_POWER_INL_H_
#else
#define DOPPIO_KERNELS_CPU_POWER_INL_H_
#endif

#include <numbers>

#include "doppio/kernels/cpu/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

using Doubles = hn::Repartition<double, Floats>;
using DoubleVector = hn::Vec<Doubles>;
inline constexpr Doubles kDoubles;

// (2^exponent fraction)^power, for a fraction between the roots of 1/2 and of 2.
HWY_INLINE DoubleVector SplitPower(DoubleVector exponent, DoubleVector fraction,
                                   DoubleVector power) {
  const auto constant = [](double value) { return hn::Set(kDoubles, value); };
  // log(fraction) = 2 (s + s^3 / 3 + s^5 / 5 + ...)
  const DoubleVector s = hn::Div(hn::Sub(fraction, constant(1)), hn::Add(fraction, constant(1)));
  DoubleVector series = constant(1.0 / 13);
#pragma GCC unroll 6
  for (int odd = 11; odd > 0; odd -= 2)
    series = hn::MulAdd(series, hn::Mul(s, s), constant(1.0 / odd));
  const DoubleVector log2 =
      hn::MulAdd(hn::Mul(s, series), constant(2 * std::numbers::log2e), exponent);
  const DoubleVector z = hn::Max(hn::Min(hn::Mul(log2, power), constant(200)), constant(-200));

  const DoubleVector rounder =
      constant(0x1.8p52 + 1023);  // Leaves a biased exponent in the low bits.
  const DoubleVector shifted = hn::Add(z, rounder);
  const DoubleVector r =
      hn::Mul(hn::Sub(z, hn::Sub(shifted, rounder)), constant(std::numbers::ln2));
  double coefficient = 1.0 / 362880;
  series = constant(coefficient);
#pragma GCC unroll 9
  for (int degree = 9; degree > 0; --degree) {
    coefficient *= degree;
    series = hn::MulAdd(series, r, constant(coefficient));
  }
  const auto bits = hn::ShiftLeft<52>(hn::BitCast(hn::RebindToUnsigned<Doubles>(), shifted));
  return hn::Mul(series, hn::BitCast(kDoubles, bits));
}

// x^power, for a normal, positive x and a finite power.
HWY_INLINE Vector PositivePower(Vector x, Vector power) {
  const hn::Half<Floats> half;
  const LogParts parts(x);
  const auto lower = [&](Vector v) { return hn::PromoteTo(kDoubles, hn::LowerHalf(half, v)); };
  const auto upper = [&](Vector v) { return hn::PromoteTo(kDoubles, hn::UpperHalf(half, v)); };
  return hn::Combine(
      kFloats,
      hn::DemoteTo(half, SplitPower(upper(parts.exponent), upper(parts.fraction), upper(power))),
      hn::DemoteTo(half, SplitPower(lower(parts.exponent), lower(parts.fraction), lower(power))));
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_POWER_INL_H_
