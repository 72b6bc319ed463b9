#include "doppio/kernels/reduce.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "doppio/context/cpu/cpu_backend.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

using kernels::AxisView;
using kernels::ReducedAxes;
using kernels::Reducer;

DOPPIO_KERNEL_SUITE(ReduceKernel);

// Up to five axes, of which one may be long enough to be reduced in blocks.
ReducedAxes RandomAxes(TestRandom& random) {
  ReducedAxes axes;
  const int64_t rank = random.Between(0, 5);
  const int64_t long_axis = random.Between(0, rank);
  const int64_t longest = rank <= 2 ? 12000 : 400;
  for (int64_t axis = 0; axis < rank; ++axis) {
    axes.Append(random.Between(1, axis == long_axis ? longest : 5), random.OneIn(2));
  }
  return axes;
}

// The elements that each result is made of.
template <typename T>
std::vector<std::vector<double>> Partition(const ReducedAxes& axes, const Guarded<T>& x) {
  std::vector<std::vector<double>> sets(axes.Count(false));
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    int64_t result = 0;
    int64_t stride = std::ssize(x);
    for (int axis = 0; axis < axes.rank; ++axis) {
      stride /= axes.sizes[axis];
      if (!axes.reduced[axis]) result = result * axes.sizes[axis] + i / stride % axes.sizes[axis];
    }
    sets[result].push_back(x[i]);
  }
  return sets;
}

double ByDefinition(Reducer reducer, const std::vector<double>& values) {
  double sum = 0;
  double magnitudes = 0;
  double squares = 0;
  for (const double value : values) {
    sum += value;
    magnitudes += std::abs(value);
    squares += value * value;
  }
  const auto count = static_cast<double>(values.size());
  const double in_order_of_reducers[] = {sum,
                                         sum / count,
                                         std::ranges::max(values),
                                         std::ranges::min(values),
                                         squares,
                                         squares / count,
                                         magnitudes,
                                         magnitudes / count,
                                         std::sqrt(squares)};
  return in_order_of_reducers[static_cast<int>(reducer)];
}

TEST_P(ReduceKernel, FloatsMatchTheDefinition) {
  for (int trial = 0; trial < 90; ++trial) {
    const auto reducer = static_cast<Reducer>(trial % 9);
    const ReducedAxes axes = RandomAxes(random());
    const Guarded<float> x = random().Floats(axes.Count(true) * axes.Count(false), -1, 3);
    const Guarded<float> y(axes.Count(false));
    ASSERT_EQ(kernels::reduce(context(), reducer, DType::kFloat, axes, x.data(), y.data()),
              KernelStatus::kOk);
    std::vector<float> want;
    for (const auto& set : Partition(axes, x)) {
      want.push_back(static_cast<float>(ByDefinition(reducer, set)));
    }
    ASSERT_TRUE(AllClose(y, want)) << trial;
  }
}

TEST_P(ReduceKernel, NormsHoldWhereTheirSquaresAreOutOfRange) {
  for (int trial = 0; trial < 20; ++trial) {
    const float scale = trial % 2 == 0 ? 1e30F : 1e-30F;
    const ReducedAxes axes = RandomAxes(random());
    const Guarded<float> x = random().Floats(axes.Count(true) * axes.Count(false), -scale, scale);
    const Guarded<float> y(axes.Count(false));
    ASSERT_EQ(kernels::reduce(context(), Reducer::kL2, DType::kFloat, axes, x.data(), y.data()),
              KernelStatus::kOk);
    for (int64_t i = 0; const auto& set : Partition(axes, x)) {
      ASSERT_FLOAT_EQ(y[i++], static_cast<float>(ByDefinition(Reducer::kL2, set))) << trial;
    }
  }
}

TEST_P(ReduceKernel, NeighboringNormsMayDifferInRange) {
  constexpr int64_t kColumns = 700;
  constexpr float kScales[] = {1, 0, 1e30F, 1, 1e-30F};
  const ReducedAxes axes = ReducedAxes::Along({2, 3, kColumns});
  const Guarded<float> x = random().Floats(axes.Count(true) * axes.Count(false), -1, 1);
  for (int64_t i = 0; float& value : x) value *= kScales[i++ % std::ssize(kScales)];
  const Guarded<float> y(axes.Count(false));
  ASSERT_EQ(kernels::reduce(context(), Reducer::kL2, DType::kFloat, axes, x.data(), y.data()),
            KernelStatus::kOk);
  for (int64_t i = 0; const auto& set : Partition(axes, x)) {
    ASSERT_FLOAT_EQ(y[i++], static_cast<float>(ByDefinition(Reducer::kL2, set)));
  }
}

TEST_P(ReduceKernel, IntegersMatchTheDefinition) {
  for (int trial = 0; trial < 24; ++trial) {
    const auto reducer = static_cast<Reducer>(trial % 6);
    const ReducedAxes axes = RandomAxes(random());
    const auto x = random().Integers<int32_t>(axes.Count(true) * axes.Count(false), -50, 40);
    std::vector<int32_t> y(axes.Count(false));
    ASSERT_EQ(kernels::reduce(context(), reducer, DType::kInt32, axes, x.data(), y.data()),
              KernelStatus::kOk);
    std::vector<int32_t> want;
    for (const auto& set : Partition(axes, x)) {
      want.push_back(static_cast<int32_t>(ByDefinition(reducer, set)));
    }
    ASSERT_EQ(y, want) << trial;
  }
}

TEST_P(ReduceKernel, SumsHaveTheSameBitsOnOneThread) {
  CpuContext alone(context().kernels(), std::make_shared<CpuAllocator>(), 1);
  const Guarded<float> x = random().Floats(120000);
  for (const AxisView view : {AxisView{1, 120000, 1}, {1, 4000, 30}, {3, 20, 2000}}) {
    const auto sum_on = [&](Context& where) {
      std::vector<float> y(view.lines());
      EXPECT_EQ(kernels::reduce(where, Reducer::kSum, DType::kFloat, ReducedAxes::Along(view),
                                x.data(), y.data()),
                KernelStatus::kOk);
      return y;
    };
    EXPECT_EQ(sum_on(context()), sum_on(alone));
  }
}

TEST_P(ReduceKernel, ExtremesAreTheFirstOfEqualsAndSkipALaterNan) {
  for (int trial = 0; trial < 58; ++trial) {
    const bool rows = trial % 4 < 2;
    AxisView view = {random().Between(1, 3), random().Between(1, rows ? 9000 : 30),
                     rows ? 1 : random().Between(2, 300)};
    if (trial >= 40) view = {random().Between(1, 200), trial - 39, 1};  // Many short rows.
    const Reducer reducer = trial % 2 == 0 ? Reducer::kMax : Reducer::kMin;
    const Guarded<float> x = random().Floats(view.count(), -20, 20);
    for (float& value : x) value = random().OneIn(8) ? kNan : std::round(value);
    std::vector<int64_t> want(view.lines());
    std::vector<float> want_values(view.lines());
    for (int64_t line = 0; line < view.lines(); ++line) {
      const auto at = [&](int64_t i) { return x[view.LineStart(line) + i * view.inner]; };
      int64_t& best = want[line];
      for (int64_t i = 1; i < view.size; ++i) {
        if (reducer == Reducer::kMax ? at(i) > at(best) : at(i) < at(best)) best = i;
      }
      want_values[line] = at(best);
    }

    std::vector<int64_t> indices(view.lines());
    const Guarded<float> values(view.lines());
    ASSERT_EQ(kernels::arg_reduce(context(), reducer, DType::kFloat, view, x.data(), indices.data(),
                                  values.data()),
              KernelStatus::kOk);
    ASSERT_EQ(indices, want) << trial;
    ASSERT_TRUE(AllClose(values, want_values, 0)) << trial;
    const Guarded<float> reduced(view.lines());
    ASSERT_EQ(kernels::reduce(context(), reducer, DType::kFloat, ReducedAxes::Along(view), x.data(),
                              reduced.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(reduced, want_values, 0)) << trial;
  }
}

TEST_P(ReduceKernel, TheExtremeOfInfinitiesIsInfinite) {
  constexpr AxisView kRow = {1, 35, 1};
  for (const Reducer reducer : {Reducer::kMax, Reducer::kMin}) {
    const float worst = reducer == Reducer::kMax ? -kInfinity : kInfinity;
    const Guarded<float> x(kRow.count());
    std::ranges::fill(x, worst);
    int64_t index = -1;
    float value = 0;
    ASSERT_EQ(
        kernels::arg_reduce(context(), reducer, DType::kFloat, kRow, x.data(), &index, nullptr),
        KernelStatus::kOk);
    ASSERT_EQ(kernels::reduce(context(), reducer, DType::kFloat, ReducedAxes::Along(kRow), x.data(),
                              &value),
              KernelStatus::kOk);
    EXPECT_EQ(index, 0);
    EXPECT_EQ(value, worst);
  }
}

}  // namespace
}  // namespace doppio
