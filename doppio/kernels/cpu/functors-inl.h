// The float functors on whole vectors. One that has no `Apply` or `Compare` here runs as a plain
// loop.

#if defined(DOPPIO_KERNELS_CPU_FUNCTORS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_FUNCTORS_INL_H_
#undef DOPPIO_KERNELS_CPU_FUNCTORS_INL_H_
#else
#define DOPPIO_KERNELS_CPU_FUNCTORS_INL_H_
#endif

#include <limits>

#include "doppio/kernels/cpu/math-inl.h"
#include "doppio/kernels/cpu/power-inl.h"
#include "doppio/kernels/cpu/trigonometry-inl.h"
#include "doppio/kernels/elementwise.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// `y`, but `scalar(a, b)` in the lanes that are not `ordinary`.
template <typename Scalar>
HWY_INLINE Vector PatchRare(hn::Mask<Floats> ordinary, Vector y, Vector a, Vector b,
                            Scalar scalar) {
  if (hn::AllTrue(kFloats, ordinary)) [[likely]]
    return y;
  HWY_ALIGN float left[kLanes];
  HWY_ALIGN float right[kLanes];
  hn::Store(a, kFloats, left);
  hn::Store(b, kFloats, right);
#pragma GCC unroll 1
  for (int lane = 0; lane < kLanes; ++lane) left[lane] = scalar(left[lane], right[lane]);
  return hn::IfThenElse(ordinary, y, hn::Load(kFloats, left));
}

template <typename Functor>
HWY_INLINE Vector PatchLargeAngles(Functor functor, Vector x, Vector y) {
  return PatchRare(hn::Le(hn::Abs(x), Splat(kLargestAngle)), y, x, x,
                   [functor](float angle, float /*unused*/) { return functor(angle); });
}

HWY_INLINE hn::Mask<Floats> IsPositive(Vector x) { return hn::Gt(x, Splat(0)); }
HWY_INLINE hn::Mask<Floats> IsNegative(Vector x) { return hn::Lt(x, Splat(0)); }

HWY_INLINE Vector Apply(fn::Add /*f*/, Vector a, Vector b) { return hn::Add(a, b); }
HWY_INLINE Vector Apply(fn::Sub /*f*/, Vector a, Vector b) { return hn::Sub(a, b); }
HWY_INLINE Vector Apply(fn::Mul /*f*/, Vector a, Vector b) { return hn::Mul(a, b); }
HWY_INLINE Vector Apply(fn::Div /*f*/, Vector a, Vector b) { return hn::Div(a, b); }
HWY_INLINE Vector Apply(fn::Max /*f*/, Vector a, Vector b) {
  return hn::IfThenElse(hn::Lt(a, b), b, a);
}
HWY_INLINE Vector Apply(fn::Min /*f*/, Vector a, Vector b) {
  return hn::IfThenElse(hn::Lt(b, a), b, a);
}
HWY_INLINE Vector Apply(fn::Gate /*f*/, Vector x, Vector gate) { return hn::Mul(x, Sigmoid(gate)); }
HWY_INLINE Vector Apply(fn::PRelu /*f*/, Vector x, Vector slope) {
  return hn::IfThenElse(IsPositive(x), x, hn::Mul(x, slope));
}

HWY_INLINE auto Compare(fn::Equal /*f*/, Vector a, Vector b) { return hn::Eq(a, b); }
// Highway's `Ne` is false for a NaN on x86.
HWY_INLINE auto Compare(fn::NotEqual /*f*/, Vector a, Vector b) { return hn::Not(hn::Eq(a, b)); }
HWY_INLINE auto Compare(fn::Less /*f*/, Vector a, Vector b) { return hn::Lt(a, b); }
HWY_INLINE auto Compare(fn::LessOrEqual /*f*/, Vector a, Vector b) { return hn::Le(a, b); }
HWY_INLINE auto Compare(fn::Greater /*f*/, Vector a, Vector b) { return hn::Gt(a, b); }
HWY_INLINE auto Compare(fn::GreaterOrEqual /*f*/, Vector a, Vector b) { return hn::Ge(a, b); }

// Too long to be worth a copy in each of its loops.
[[gnu::noinline]] inline Vector Apply(fn::Pow f, Vector x, Vector power) {
  using Limits = std::numeric_limits<float>;
  if (hn::AllTrue(kFloats, hn::Eq(power, Splat(2)))) return hn::Mul(x, x);
  const Vector size = hn::Abs(x);
  const auto zero = hn::And(hn::Eq(x, Splat(0)), IsPositive(power));
  Vector y = hn::IfThenZeroElse(zero, PositivePower(size, power));

  const Vector half = hn::Mul(power, Splat(0.5F));
  const auto whole = hn::Eq(hn::Floor(power), power);
  const auto odd = hn::AndNot(hn::Eq(hn::Floor(half), half), whole);
  y = hn::IfThenElse(odd, hn::CopySignToAbs(y, x), y);
  y = hn::IfThenElse(hn::AndNot(whole, IsNegative(x)), Splat(Limits::quiet_NaN()), y);

  const auto finite = hn::Le(hn::Add(size, hn::Abs(power)), Splat(Limits::max()));
  const auto ordinary = hn::And(finite, hn::Or(zero, hn::Ge(size, Splat(Limits::min()))));
  return PatchRare(ordinary, y, x, power, f);
}

HWY_INLINE Vector Apply(fn::PowerOf f, Vector x) {
  if (f.exponent != 0.5F) return Apply(fn::Pow(), x, Splat(f.exponent));
  const Vector infinity = Splat(std::numeric_limits<float>::infinity());
  return hn::IfThenElse(hn::Eq(hn::Abs(x), infinity), infinity, hn::Abs(hn::Sqrt(x)));
}

HWY_INLINE Vector Apply(fn::Abs /*f*/, Vector x) { return hn::Abs(x); }
HWY_INLINE Vector Apply(fn::Ceil /*f*/, Vector x) { return hn::Ceil(x); }
HWY_INLINE Vector Apply(fn::Floor /*f*/, Vector x) { return hn::Floor(x); }
HWY_INLINE Vector Apply(fn::Negative /*f*/, Vector x) { return hn::Neg(x); }
HWY_INLINE Vector Apply(fn::Sqr /*f*/, Vector x) { return hn::Mul(x, x); }
HWY_INLINE Vector Apply(fn::Cube /*f*/, Vector x) { return hn::Mul(hn::Mul(x, x), x); }
HWY_INLINE Vector Apply(fn::Sqrt /*f*/, Vector x) { return hn::Sqrt(x); }
HWY_INLINE Vector Apply(fn::Reciprocal /*f*/, Vector x) { return hn::Div(Splat(1), x); }
HWY_INLINE Vector Apply(fn::Rsqrt /*f*/, Vector x) { return hn::Div(Splat(1), hn::Sqrt(x)); }
HWY_INLINE Vector Apply(fn::Exp /*f*/, Vector x) { return Exp(x); }
HWY_INLINE Vector Apply(fn::Log /*f*/, Vector x) { return Log(x); }
HWY_INLINE Vector Apply(fn::Log1p /*f*/, Vector x) { return Log1p(x); }
HWY_INLINE Vector Apply(fn::Erf /*f*/, Vector x) { return Erf(x); }
HWY_INLINE Vector Apply(fn::Tanh /*f*/, Vector x) { return Tanh(x); }
HWY_INLINE Vector Apply(fn::Asin /*f*/, Vector x) { return Asin(x); }
HWY_INLINE Vector Apply(fn::Acos /*f*/, Vector x) { return Acos(x); }
HWY_INLINE Vector Apply(fn::Atan /*f*/, Vector x) { return Atan(x); }
HWY_INLINE Vector Apply(fn::Sin f, Vector x) { return PatchLargeAngles(f, x, Angle(x).Sine()); }
HWY_INLINE Vector Apply(fn::Cos f, Vector x) { return PatchLargeAngles(f, x, Angle(x).Cosine()); }
HWY_INLINE Vector Apply(fn::Tan f, Vector x) {
  const Angle angle(x);
  return PatchLargeAngles(f, x, hn::Div(angle.Sine(), angle.Cosine()));
}
HWY_INLINE Vector Apply(fn::Sign /*f*/, Vector x) {
  return hn::IfThenElse(IsNegative(x), Splat(-1), hn::IfThenElseZero(IsPositive(x), Splat(1)));
}
HWY_INLINE Vector Apply(fn::Scale f, Vector x) {
  return hn::Mul(x, Splat(static_cast<float>(f.scale)));
}
HWY_INLINE Vector Apply(fn::ReplaceNan f, Vector x) {
  return hn::IfThenElse(hn::Eq(x, x), x, Splat(f.value));
}
HWY_INLINE Vector Apply(fn::Clip f, Vector x) { return Clamp(x, Splat(f.low), Splat(f.high)); }
HWY_INLINE Vector Apply(fn::Logit f, Vector x) {
  const Vector p = Apply(fn::Clip{f.margin, 1 - f.margin}, x);
  return Log(hn::Div(p, hn::Sub(Splat(1), p)));
}

HWY_INLINE Vector Apply(fn::Relu /*f*/, Vector x) { return hn::IfThenZeroElse(IsNegative(x), x); }
HWY_INLINE Vector Apply(fn::PositivePart /*f*/, Vector x) {
  return hn::IfThenElseZero(IsPositive(x), x);
}
HWY_INLINE Vector Apply(fn::ThresholdedRelu f, Vector x) {
  return hn::IfThenElseZero(hn::Gt(x, Splat(f.threshold)), x);
}
HWY_INLINE Vector Apply(fn::LeakyRelu f, Vector x) { return Apply(fn::PRelu(), x, Splat(f.slope)); }
HWY_INLINE Vector Apply(fn::Elu f, Vector x) {
  const Vector left = hn::Mul(Splat(f.alpha), Expm1(x, 0));
  return hn::Mul(Splat(f.scale), hn::IfThenElse(IsNegative(x), left, x));
}
HWY_INLINE Vector Apply(fn::Sigmoid /*f*/, Vector x) { return Sigmoid(x); }
HWY_INLINE Vector Apply(fn::HardSigmoid f, Vector x) {
  return Apply(fn::Clip{0, 1}, hn::MulAdd(x, Splat(f.alpha), Splat(f.beta)));
}
HWY_INLINE Vector Apply(fn::Swish /*f*/, Vector x) { return Apply(fn::Gate(), x, x); }
HWY_INLINE Vector Apply(fn::Softplus /*f*/, Vector x) { return Log1p(Exp(x)); }
HWY_INLINE Vector Apply(fn::Softsign /*f*/, Vector x) {
  return hn::Div(x, hn::Add(Splat(1), hn::Abs(x)));
}
HWY_INLINE Vector Apply(fn::Mish /*f*/, Vector x) {
  // tanh(log(1 + e)) is t / (t + 2) for t = e (e + 2).
  const Vector e = MidrangeExp(hn::Min(x, Splat(20)));
  const Vector t = hn::Mul(e, hn::Add(e, Splat(2)));
  return hn::Mul(x, hn::Div(t, hn::Add(t, Splat(2))));
}
HWY_INLINE Vector Apply(fn::Gelu /*f*/, Vector x) { return hn::Mul(x, NormalCdf(x)); }
HWY_INLINE Vector Apply(fn::FastGelu /*f*/, Vector x) {
  const Vector slope = Polynomial(hn::Mul(x, x), fn::FastGelu::kLinear, fn::FastGelu::kCubic);
  return Apply(fn::Gate(), x, hn::Mul(x, slope));
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_FUNCTORS_INL_H_
