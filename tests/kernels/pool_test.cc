#include "doppio/kernels/pool.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "tests/support/kernel_fixture.h"
#include "tests/support/window_taps.h"

namespace doppio {
namespace {

using kernels::Pooling;
using kernels::PoolKind;
using kernels::WindowAxis;

// Some crop the image, and some have a last window that misses it.
WindowAxis RandomPoolAxis(TestRandom& random, int64_t largest, bool global) {
  WindowAxis axis = {.input = random.Between(1, largest)};
  axis.kernel = global ? axis.input : random.Between(1, 4);
  if (global) return axis;
  axis.stride = random.Between(1, 3);
  axis.pad_begin = random.Between(-1, axis.kernel - 1);
  axis.output = std::max<int64_t>(axis.input / axis.stride + random.Between(-1, 1), 1);
  return axis;
}

float PlainPool(const Pooling& pooling, const float* image, int64_t pixel_step, int64_t output) {
  const kernels::Window& window = pooling.window;
  float largest = -kInfinity;
  float sum = 0;
  float count = 0;
  for (int64_t tap = 0; tap < window.taps(); ++tap) {
    const std::optional<int64_t> input = PixelThroughTap(window, /*transposed=*/false, output, tap);
    if (!input) continue;
    const float value = image[*input * pixel_step];
    largest = count == 0 ? value : std::max(largest, value);
    sum += value;
    ++count;
  }
  if (pooling.kind == PoolKind::kMax) return largest;
  if (pooling.kind == PoolKind::kSum) return sum;
  return sum / (pooling.kind == PoolKind::kAverage ? count : static_cast<float>(window.taps()));
}

DOPPIO_KERNEL_SUITE(PoolKernel);

TEST_P(PoolKernel, MatchesAPlainLoopOnOddShapes) {
  for (int trial = 0; trial < 128; ++trial) {
    const bool last = trial % 2 == 0;
    const bool global = trial % 5 == 0;
    const Pooling pooling = {.kind = static_cast<PoolKind>(trial / 2 % 4),
                             .channels_last = last,
                             .batch = random().Between(1, 2),
                             .channels = random().Between(1, last ? 120 : 3),
                             .window = {{RandomPoolAxis(random(), 2, global || trial % 3 != 0),
                                         RandomPoolAxis(random(), 4, global),
                                         RandomPoolAxis(random(), last ? 4 : 120, global)}}};
    const int64_t channels = pooling.channels;
    const int64_t inputs = pooling.window.input_pixels();
    const int64_t outputs = pooling.window.output_pixels();
    const Guarded<float> x = random().Floats(pooling.batch * channels * inputs, -3, 1);
    const bool has_nans = trial >= 64;
    for (int64_t i = 0; has_nans && i < std::ssize(x); i += random().Between(1, 12)) x[i] = kNan;
    const Guarded<float> y(pooling.batch * channels * outputs);
    ASSERT_EQ(kernels::pool(context(), pooling, x.data(), y.data()), KernelStatus::kOk);

    std::vector<float> want(y.size());
    for (int64_t i = 0; i < std::ssize(want); ++i) {
      const int64_t image = i / (channels * outputs) * channels * inputs;
      want[i] = last
                    ? PlainPool(pooling, &x[image + i % channels], channels, i / channels % outputs)
                    : PlainPool(pooling, &x[i / outputs * inputs], 1, i % outputs);
    }
    ASSERT_TRUE(AllClose(y, want)) << "trial " << trial;
  }
}

TEST_P(PoolKernel, MaximumKeepsOnlyALeadingNan) {
  Pooling pooling = {.batch = 1};
  pooling.window.axes[2] = {.input = 6, .output = 3, .kernel = 2, .stride = 2};
  const std::vector<float> x = {kNan, 1, 2, kNan, -kInfinity, -kInfinity};
  std::vector<float> y(3);
  ASSERT_EQ(kernels::pool(context(), pooling, x.data(), y.data()), KernelStatus::kOk);
  EXPECT_TRUE(AllClose(y, std::vector<float>{kNan, 2, -kInfinity}));
}

TEST_P(PoolKernel, ANanHidesNothingBelowIt) {
  Pooling pooling = {.batch = 1};
  pooling.window.axes[1] = {.input = 2, .output = 1, .kernel = 2};
  pooling.window.axes[2] = {.input = 3, .output = 2, .kernel = 2};
  const std::vector<float> x = {2.625F, kNan, 0, 1, 3.125F, 0};
  std::vector<float> y(2);
  ASSERT_EQ(kernels::pool(context(), pooling, x.data(), y.data()), KernelStatus::kOk);
  EXPECT_TRUE(AllClose(y, std::vector<float>{3.125F, kNan}));
}

}  // namespace
}  // namespace doppio
