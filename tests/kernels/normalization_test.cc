#include <algorithm>
#include <cmath>
#include <vector>

#include "doppio/kernels/affine.h"
#include "doppio/kernels/channel_norm.h"
#include "doppio/kernels/layer_norm.h"
#include "doppio/kernels/lrn.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

using kernels::AxisView;

DOPPIO_KERNEL_SUITE(NormalizationKernel);

// Channels first or last, and now and then large enough for several blocks and threads.
AxisView RandomChannels(TestRandom& random) {
  const int64_t channels = random.Between(1, random.OneIn(2) ? 6 : 40);
  const int64_t pixels = random.Between(1, random.OneIn(5) ? 30000 / channels : 40);
  const int64_t batch = random.Between(1, 2);
  return random.OneIn(2) ? AxisView{batch * pixels, channels, 1}
                         : AxisView{batch, channels, pixels};
}

// The output of a kernel that may work in place.
Guarded<float> OutputFor(const Guarded<float>& x, TestRandom& random) {
  return random.OneIn(2) ? x : Guarded<float>(std::ssize(x));
}

struct Standardized {
  std::vector<float> y;
  std::vector<float> mean;
  std::vector<float> inverse_deviation;
};

// The definition, in two passes of double precision. Element i is in the set `set_of(i)`, and uses
// gamma and beta at `parameter_of(i)`.
template <typename SetOf, typename ParameterOf>
Standardized Standardize(std::span<const float> x, int64_t sets, float epsilon, const float* gamma,
                         const float* beta, SetOf set_of, ParameterOf parameter_of) {
  const int64_t count = std::ssize(x);
  const double share = static_cast<double>(sets) / static_cast<double>(count);
  std::vector<double> mean(sets);
  std::vector<double> spread(sets);
  for (int64_t i = 0; i < count; ++i) mean[set_of(i)] += x[i] * share;
  for (int64_t i = 0; i < count; ++i) spread[set_of(i)] += std::pow(x[i] - mean[set_of(i)], 2);
  for (double& value : spread) value = 1 / std::sqrt(value * share + epsilon);
  std::vector<float> y(count);
  for (int64_t i = 0; i < count; ++i) {
    const double standard = (x[i] - mean[set_of(i)]) * spread[set_of(i)];
    y[i] = static_cast<float>(standard * gamma[parameter_of(i)] + beta[parameter_of(i)]);
  }
  return {y, {mean.begin(), mean.end()}, {spread.begin(), spread.end()}};
}

// Half the time the mean is ten thousand deviations from 0.
Guarded<float> PerhapsOffCenter(int64_t count, TestRandom& random) {
  return random.OneIn(2) ? random.Floats(count, 0, 2) : random.Floats(count, 5000, 5002);
}

TEST_P(NormalizationKernel, AffineScalesShiftsAndClampsButKeepsNan) {
  for (int trial = 0; trial < 25; ++trial) {
    const AxisView view = RandomChannels(random());
    const Guarded<float> x = random().Floats(view.count());
    x.back() = kNan;
    const Guarded<float> scale = random().Floats(view.size);
    const Guarded<float> shift = random().Floats(view.size);
    std::vector<float> want(x.size());
    for (int64_t i = 0; i < view.count(); ++i) {
      const int64_t c = i / view.inner % view.size;
      want[i] = std::clamp(x[i] * scale[c] + shift[c], -0.5F, 0.75F);
    }
    const Guarded<float> y = OutputFor(x, random());
    ASSERT_EQ(kernels::affine(context(), view, {scale.data(), shift.data(), -0.5F, 0.75F}, x.data(),
                              y.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want)) << trial;
  }
}

TEST_P(NormalizationKernel, LrnMatchesTheDefinition) {
  constexpr float kBetas[] = {0.75F, 0.5F, 1.3F, 0};
  for (int trial = 0; trial < 20; ++trial) {
    const AxisView view = RandomChannels(random());
    const kernels::LrnOptions options = {random().Between(1, 7), 0.7F, kBetas[trial % 4], 1.5F};
    const Guarded<float> x = random().Floats(view.count(), -3, 3);
    std::vector<float> want(x.size());
    std::vector<float> want_base(x.size(), options.bias);
    for (int64_t i = 0; i < view.count(); ++i) {
      const int64_t c = i / view.inner % view.size;
      for (int64_t step = -(options.size - 1) / 2; step <= options.size / 2; ++step) {
        if (c + step < 0 || c + step >= view.size) continue;
        const float near = x[i + step * view.inner];
        want_base[i] += options.alpha / static_cast<float>(options.size) * near * near;
      }
      want[i] = x[i] * std::pow(want_base[i], -options.beta);
    }
    const Guarded<float> y = OutputFor(x, random());
    const Guarded<float> base(view.count());
    ASSERT_EQ(kernels::lrn(context(), view, options, x.data(), y.data(), base.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want)) << trial;
    ASSERT_TRUE(AllClose(base, want_base)) << trial;
  }
}

TEST_P(NormalizationKernel, GroupNormIsAccurateFarFromZero) {
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t groups = random().Between(1, 7);
    const int64_t width = random().Between(1, 5);
    const int64_t channels = groups * width;
    const int64_t pixels = random().Between(1, trial % 3 == 0 ? 20000 / channels : 30);
    const int64_t batch = trial % 3 == 1 ? 13 : random().Between(1, 2);
    const bool last = trial % 2 == 0;
    const Guarded<float> x = PerhapsOffCenter(batch * channels * pixels, random());
    const Guarded<float> gamma = random().Floats(channels);
    const Guarded<float> beta = random().Floats(channels);
    const auto channel = [&](int64_t i) { return (last ? i : i / pixels) % channels; };
    const auto group = [&](int64_t i) {
      return i / (channels * pixels) * groups + channel(i) / width;
    };
    const Standardized want =
        Standardize(x, batch * groups, 1e-5F, gamma.data(), beta.data(), group, channel);

    const Guarded<float> y = OutputFor(x, random());
    const Guarded<float> mean(batch * groups);
    const Guarded<float> inverse(batch * groups);
    ASSERT_EQ(kernels::group_norm(context(),
                                  {batch, channels, pixels, groups, last, 1e-5F, gamma.data(),
                                   beta.data(), mean.data(), inverse.data()},
                                  x.data(), y.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want.y)) << trial;
    ASSERT_TRUE(AllClose(mean, want.mean)) << trial;
    ASSERT_TRUE(AllClose(inverse, want.inverse_deviation)) << trial;
  }
}

TEST_P(NormalizationKernel, BatchNormInTrainingUsesTheBatchsStatistics) {
  for (int trial = 0; trial < 12; ++trial) {
    const AxisView view = RandomChannels(random());
    const Guarded<float> x = random().Floats(view.count());
    const Guarded<float> gamma = random().Floats(view.size);
    const Guarded<float> beta = random().Floats(view.size);
    const auto channel = [&](int64_t i) { return i / view.inner % view.size; };
    const Standardized want =
        Standardize(x, view.size, 0.1F, gamma.data(), beta.data(), channel, channel);

    const Guarded<float> y = OutputFor(x, random());
    const Guarded<float> running = random().Floats(2 * view.size);
    float* variance = running.data() + view.size;
    const Guarded<float> mean(view.size);
    const Guarded<float> inverse(view.size);
    ASSERT_EQ(kernels::batch_norm_training(
                  context(), view, {0.1F, gamma.data(), beta.data(), running.data(), variance},
                  {0, 1, nullptr, nullptr, running.data(), variance, mean.data(), inverse.data()},
                  x.data(), y.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want.y)) << trial;
    ASSERT_TRUE(AllClose(running.first(view.size), want.mean)) << trial;
    ASSERT_TRUE(AllClose(inverse, want.inverse_deviation)) << trial;
  }
}

TEST_P(NormalizationKernel, LayerNormIsAccurateFarFromZero) {
  for (int trial = 0; trial < 38; ++trial) {
    const bool short_rows = trial >= 20;
    const int64_t rows = random().Between(1, short_rows ? 200 : 9);
    const int64_t columns =
        short_rows ? trial - 19 : random().Between(1, trial % 4 == 0 ? 5000 : 100);
    const Guarded<float> x = PerhapsOffCenter(rows * columns, random());
    const Guarded<float> gamma = random().Floats(columns);
    const Guarded<float> beta = random().Floats(columns);
    const Standardized want = Standardize(
        x, rows, 1e-5F, gamma.data(), beta.data(), [&](int64_t i) { return i / columns; },
        [&](int64_t i) { return i % columns; });

    const Guarded<float> y = OutputFor(x, random());
    const Guarded<float> mean(rows);
    ASSERT_EQ(kernels::layer_norm(context(),
                                  {DType::kFloat, rows, columns, 1e-5F, true, gamma.data(),
                                   beta.data(), mean.data()},
                                  x.data(), y.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want.y)) << trial;
    ASSERT_TRUE(AllClose(mean, want.mean)) << trial;
  }
}

TEST_P(NormalizationKernel, UnitNormDividesByTheNormAndLeavesZeros) {
  for (int trial = 0; trial < 38; ++trial) {
    const AxisView view =
        trial < 20 ? RandomChannels(random()) : AxisView{random().Between(1, 200), trial - 19, 1};
    const double p = 1 + trial % 2;
    const Guarded<float> x = random().Floats(view.count());
    for (int64_t i = 0; i < view.size; ++i) x[i * view.inner] = 0;
    std::vector<float> want(x.size());
    for (int64_t line = 1; line < view.lines(); ++line) {
      const auto at = [&](int64_t i) { return view.LineStart(line) + i * view.inner; };
      double total = 0;
      for (int64_t i = 0; i < view.size; ++i) total += std::pow(std::abs(x[at(i)]), p);
      const auto norm = static_cast<float>(std::pow(total, 1 / p));
      for (int64_t i = 0; i < view.size; ++i) want[at(i)] = x[at(i)] / norm;
    }
    const Guarded<float> y = OutputFor(x, random());
    const auto norm = p == 1 ? kernels::VectorNorm::kL1 : kernels::VectorNorm::kL2;
    ASSERT_EQ(kernels::unit_norm(context(), view, norm, x.data(), y.data()), KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want)) << trial;
  }
}

}  // namespace
}  // namespace doppio
