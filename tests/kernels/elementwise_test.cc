#include "doppio/kernels/elementwise.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "doppio/kernels/cast.h"
#include "doppio/kernels/fill.h"
#include "doppio/kernels/where.h"
#include "doppio/operators/elementwise/broadcast.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

namespace fn = kernels::fn;
using FloatLimits = std::numeric_limits<float>;

DOPPIO_KERNEL_SUITE(ElementwiseKernel);

// Special values, then floats of every magnitude, then ordinary ones.
Guarded<float> FloatsOfAllKinds(TestRandom& random) {
  const Guarded<float> x = random.Floats(3001, -10, 10);
  size_t next = 0;
  for (const float value :
       {0.0F, 0.5F, 1.0F, 2.0F, 3.0F, 88.6F, 100.0F, FloatLimits::denorm_min(), FloatLimits::max(),
        FloatLimits::infinity(), FloatLimits::quiet_NaN()}) {
    x[next++] = value;
    x[next++] = -value;
  }
  while (next < 1000)
    x[next++] = std::bit_cast<float>(static_cast<uint32_t>(random.Between(0, 0xffffffff)));
  while (next < 1500) x[next++] = random.Uniform(-1, 1);
  return x;
}

// Relative to this value alone, down to the smallest normal floats.
bool IsNear(float got, double exact, double tolerance) {
  const auto want = static_cast<float>(exact);
  if (!std::isfinite(want)) return std::isnan(want) ? std::isnan(got) : got == want;
  return std::abs(got - exact) <= tolerance * std::abs(exact) + 1e-35;
}

struct KnownFunction {
  const char* name;
  kernels::Function function;
  double (*exact)(double);
  double tolerance = 5e-7;
};

double Logistic(double x) { return 1 / (1 + std::exp(-x)); }

const std::vector<KnownFunction>& KnownFunctions() {
  static const std::vector<KnownFunction> known = {
      {"Exp", fn::Exp(), std::exp},
      {"Log", fn::Log(), std::log},
      {"Log1p", fn::Log1p(), std::log1p},
      {"Erf", fn::Erf(), std::erf},
      {"Tanh", fn::Tanh(), std::tanh},
      {"Sin", fn::Sin(), std::sin},
      {"Cos", fn::Cos(), std::cos},
      {"Tan", fn::Tan(), std::tan},
      {"Asin", fn::Asin(), std::asin},
      {"Acos", fn::Acos(), std::acos},
      {"Atan", fn::Atan(), std::atan},
      {"Sigmoid", fn::Sigmoid(), Logistic},
      {"Swish", fn::Swish(), [](double x) { return x * Logistic(x); }},
      {"Root", fn::PowerOf{0.5}, [](double x) { return std::pow(x, 0.5); }},
      {"Elu", fn::Elu{2, 3}, [](double x) { return 3 * (x < 0 ? 2 * std::expm1(x) : x); }},
      {"Mish", fn::Mish(), [](double x) { return x * std::tanh(std::log1p(std::exp(x))); }},
      // Far into the left tail, rounding the argument already costs this much.
      {"Gelu", fn::Gelu(), [](double x) { return x * (std::erfc(-x / std::sqrt(2)) / 2); }, 2e-5},
  };
  return known;
}

TEST_P(ElementwiseKernel, FunctionsAreAccurateOverTheWholeRange) {
  const Guarded<float> x = FloatsOfAllKinds(random());
  const Guarded<float> y(x.size());
  for (const KnownFunction& known : KnownFunctions()) {
    ASSERT_EQ(
        kernels::unary(context(), known.function, DType::kFloat, x.size(), x.data(), y.data()),
        KernelStatus::kOk);
    for (size_t i = 0; i < x.size(); ++i) {
      ASSERT_TRUE(IsNear(y[i], known.exact(x[i]), known.tolerance))
          << known.name << "(" << x[i] << ") gave " << y[i] << ", not " << known.exact(x[i]);
    }
  }
}

template <typename Functor>
void ExpectAgreesWithFunctor(Context& context, Functor functor, std::span<const float> x) {
  const Guarded<float> y(x.size());
  const auto count = static_cast<int64_t>(x.size());
  constexpr bool kUnary = std::is_invocable_v<Functor, float>;
  const float* b = x.data() + 3;
  ASSERT_EQ(kUnary ? kernels::unary(context, functor, DType::kFloat, count - 3, x.data(), y.data())
                   : kernels::binary(context, functor, DType::kFloat, {1, {{count - 3}}}, x.data(),
                                     b, y.data()),
            KernelStatus::kOk);
  for (int64_t i = 0; i < count - 3; ++i) {
    float want = 0;
    if constexpr (kUnary) {
      want = functor(x[i]);
    } else {
      want = functor(x[i], b[i]);
    }
    ASSERT_TRUE(IsNear(y[i], want, 1e-6) || std::abs(y[i] - want) < 2e-7)
        << "functor " << kernels::Function(functor).index() << " of " << x[i] << ", " << b[i]
        << " gave " << y[i] << ", not " << want;
  }
}

TEST_P(ElementwiseKernel, VectorFormsAgreeWithTheFunctors) {
  const Guarded<float> x = FloatsOfAllKinds(random());
  const auto check = [&](auto... functors) {
    (ExpectAgreesWithFunctor(context(), functors, x), ...);
  };
  check(fn::Add(), fn::Sub(), fn::Mul(), fn::Div(), fn::Pow(), fn::Max(), fn::Min(), fn::PRelu());
  check(fn::Abs(), fn::Ceil(), fn::Floor(), fn::Negative(), fn::Sign(), fn::Sqr(), fn::Cube(),
        fn::Sqrt(), fn::Reciprocal(), fn::Rsqrt(), fn::PowerOf{-3}, fn::PowerOf{4}, fn::PowerOf{0},
        fn::Scale{0.3}, fn::ReplaceNan{7}, fn::Clip{-1, 2}, fn::Clip{2, -1}, fn::Logit{1e-6F});
  check(fn::Relu(), fn::PositivePart(), fn::ThresholdedRelu{-1}, fn::LeakyRelu{0.1F},
        fn::HardSigmoid{0.2F, 0.5F}, fn::Softplus(), fn::Softsign(), fn::FastGelu());
}

TEST_P(ElementwiseKernel, WholePowersAreExact) {
  const std::vector<float> bases = {10, 3, -2, 2, 81, 7};
  std::vector<float> powers = {5, 9, 7, -10, 0.25, 1};
  ASSERT_EQ(kernels::binary(context(), fn::Pow(), DType::kFloat, {1, {{6}}}, bases.data(),
                            powers.data(), powers.data()),
            KernelStatus::kOk);
  EXPECT_EQ(powers, (std::vector<float>{100000, 19683, -128, 0x1p-10, 3, 7}));
}

// The index in an operand of `shape` for element `index` of a result of the same rank.
int64_t BroadcastIndex(const Shape& shape, const Shape& result, int64_t index) {
  int64_t found = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    found = found * shape[axis] + index / result.CountFrom(axis + 1) % shape[axis];
  }
  return found;
}

TEST_P(ElementwiseKernel, ComparisonsAgreeWithTheFunctors) {
  constexpr int64_t kCount = 37;
  const Guarded<float> x = FloatsOfAllKinds(random());
  const Guarded<uint8_t> y(kCount * kCount);
  const auto check = [&](auto functor, const Shape& a, const Shape& b) {
    const Shape result = {kCount, kCount};
    ASSERT_EQ(kernels::binary(context(), functor, DType::kFloat, PlanBroadcast(a, b), x.data(),
                              x.data(), y.data()),
              KernelStatus::kOk);
    for (int64_t i = 0; i < result.count(); ++i) {
      const float left = x[BroadcastIndex(a, result, i)];
      const float right = x[BroadcastIndex(b, result, i)];
      ASSERT_EQ(y[i], functor(left, right) ? 1 : 0) << left << " and " << right;
    }
  };
  const auto check_all = [&](auto... functors) {
    (check(functors, {kCount, 1}, {1, kCount}), ...);
    (check(functors, {1, kCount}, {kCount, 1}), ...);
    (check(functors, {kCount, kCount}, {1, kCount}), ...);
  };
  check_all(fn::Equal(), fn::NotEqual(), fn::Less(), fn::LessOrEqual(), fn::Greater(),
            fn::GreaterOrEqual());
}

TEST_P(ElementwiseKernel, BroadcastsOddShapes) {
  for (int trial = 0; trial < 60; ++trial) {
    Shape a_shape;
    Shape b_shape;
    const int64_t limit = trial % 20 == 0 ? 40000 : 600;  // Some are large enough to share.
    for (int64_t count = 1; count < limit && a_shape.rank() < 8;) {
      const int64_t size = random().Between(1, random().OneIn(3) && count * 10 < limit ? 40 : 4);
      const int64_t repeated = random().Between(0, 3);
      a_shape.Insert(0, repeated == 0 ? 1 : size);
      b_shape.Insert(0, repeated == 1 ? 1 : size);
      count *= size;
    }
    const Shape shape = *BroadcastShapes(a_shape, b_shape);
    const kernels::BroadcastLoops loops = PlanBroadcast(a_shape, b_shape);
    const auto check = [&](auto functor, const auto& a, const auto& b) {
      using T = typename std::decay_t<decltype(a)>::value_type;
      const Guarded<decltype(functor(T(), T()))> y(shape.count());
      ASSERT_EQ(
          kernels::binary(context(), functor, kDTypeOf<T>, loops, a.data(), b.data(), y.data()),
          KernelStatus::kOk);
      for (int64_t i = 0; i < shape.count(); i += 1 + shape.count() / 500) {
        ASSERT_EQ(y[i], functor(a[BroadcastIndex(a_shape, shape, i)],
                                b[BroadcastIndex(b_shape, shape, i)]))
            << ToString(a_shape) << " with " << ToString(b_shape) << " at " << i;
      }
    };
    check(fn::Sub(), random().Floats(a_shape.count()), random().Floats(b_shape.count()));
    check(fn::Less(), random().Integers<int64_t>(a_shape.count(), 0, 9),
          random().Integers<int64_t>(b_shape.count(), 0, 9));
  }
}

TEST_P(ElementwiseKernel, IntegerDivisionWrapsAndReportsZero) {
  constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();
  const std::vector<int32_t> a = {kLowest, -7, 1};
  const std::vector<int32_t> b = {-1, 2, 0};
  std::vector<int32_t> y(3);
  const auto divide = [&](int64_t count) {
    return kernels::binary(context(), fn::Div(), DType::kInt32, {1, {{count}}}, a.data(), b.data(),
                           y.data());
  };
  ASSERT_EQ(divide(2), KernelStatus::kOk);
  EXPECT_EQ(y, (std::vector<int32_t>{kLowest, -3, 0}));
  EXPECT_EQ(divide(3), KernelStatus::kDivisionByZero);
}

TEST_P(ElementwiseKernel, ProgramMayOverwriteAnInputThatItReadsLast) {
  using Kind = kernels::Operand::Kind;
  constexpr kernels::Operand kX{Kind::kInput, 0};
  const kernels::Instruction program[] = {// x = tanh(half - x) * x
                                          {fn::Sub(), {Kind::kScalarInput, 1}, kX, 3},
                                          {fn::Tanh(), {Kind::kRegister, 3}, {}, 0},
                                          {fn::Mul(), {Kind::kRegister, 0}, kX, 0}};
  for (const int64_t count : {1, 63, 20001}) {
    const Guarded<float> x = random().Floats(count);
    const float half = 0.5;
    std::vector<float> want;
    for (const float value : x) want.push_back(std::tanh(half - value) * value);
    const void* inputs[] = {x.data(), &half};
    ASSERT_EQ(kernels::run_program(context(), program, DType::kFloat, count, inputs, x.data()),
              KernelStatus::kOk);
    EXPECT_TRUE(AllClose(x, want, 1e-6F));
  }
}

TEST_P(ElementwiseKernel, ConvertsHalvesAsHalfDoes) {
  const Guarded<float> x = FloatsOfAllKinds(random());
  const Guarded<Half> halves(x.size());
  const Guarded<float> y(x.size());
  for (const bool clip : {false, true}) {
    ASSERT_EQ(kernels::float_to_half(context(), clip, x.size(), x.data(), halves.data()),
              KernelStatus::kOk);
    ASSERT_EQ(kernels::half_to_float(context(), x.size(), halves.data(), y.data()),
              KernelStatus::kOk);
    for (size_t i = 0; i < x.size(); ++i) {
      const float want = Half(clip ? std::min(std::max(-65504.0F, x[i]), 65504.0F) : x[i]);
      ASSERT_TRUE(IsNear(y[i], want, 0)) << x[i] << " gave " << y[i];
    }
  }
}

TEST_P(ElementwiseKernel, CastTruncatesAndThenWraps) {
  const std::vector<float> x = {-1.5, 300.7F, 3e9F, FloatLimits::quiet_NaN()};
  std::vector<uint8_t> y(x.size());
  ASSERT_EQ(kernels::cast(context(), DType::kFloat, DType::kUInt8, 4, x.data(), y.data()),
            KernelStatus::kOk);
  EXPECT_EQ(y, (std::vector<uint8_t>{255, 44, 0, 0}));
}

TEST_P(ElementwiseKernel, FillsAndChoosesRowsOfAnySize) {
  constexpr int64_t kRows = 20011;
  const Guarded<bool> condition = random().Integers<bool>(kRows, 0, 1);
  for (const int64_t width : {1, 2, 4, 5}) {
    const Guarded<int16_t> a(kRows * width);
    const Guarded<int16_t> b(kRows * width);
    ASSERT_EQ(kernels::fill(context(), kernels::FillValue::Of<int16_t>(300), a.size(), a.data()),
              KernelStatus::kOk);
    ASSERT_EQ(kernels::fill(context(), kernels::FillValue::Of<int16_t>(-1), b.size(), b.data()),
              KernelStatus::kOk);
    ASSERT_EQ(
        kernels::where(context(), kRows, 2 * width, condition.data(), a.data(), b.data(), a.data()),
        KernelStatus::kOk);
    int64_t wrong = 0;
    for (int64_t i = 0; i < kRows * width; ++i)
      wrong += a[i] != (condition[i / width] ? 300 : -1) ? 1 : 0;
    EXPECT_EQ(wrong, 0) << width;
  }
}

}  // namespace
}  // namespace doppio
