#include "doppio/kernels/int8.h"

#include <cmath>

#include "doppio/kernels/cpu/int8/winograd.h"
#include "doppio/kernels/int8_conv.h"
#include "doppio/kernels/int8_pool.h"
#include "tests/support/kernel_fixture.h"
#include "tests/support/window_taps.h"

namespace doppio {
namespace {

using kernels::Int8ConvProblem;
using kernels::WindowAxis;

DOPPIO_KERNEL_SUITE(Int8Kernel);

Guarded<uint8_t> RandomBytes(TestRandom& random, int64_t count) {
  return random.Integers<uint8_t>(count, 0, 255);
}

int32_t RandomByte(TestRandom& random) { return static_cast<int32_t>(random.Between(0, 255)); }

// Whether each byte is its real number rounded and clamped. Next to a half, either side will do.
testing::AssertionResult AreRounded(std::span<const uint8_t> got, const std::vector<double>& exact,
                                    int32_t lowest) {
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::abs(got[i] - std::clamp<double>(exact[i], lowest, 255)) > 0.5001) {
      return testing::AssertionFailure() << "at " << i << ": " << +got[i] << " for " << exact[i];
    }
  }
  return testing::AssertionSuccess();
}

uint8_t Added(const kernels::Int8Addition& rule, int64_t a, int64_t b) {
  const int64_t sum = (a * rule.a_multiplier + b * rule.b_multiplier + rule.offset) >> rule.shift;
  return static_cast<uint8_t>(std::clamp<int64_t>(sum, rule.lowest, 255));
}

constexpr kernels::Int8Addition kAddition = {1'500'001, 700'003, -130'000'000, 20, 9};

kernels::Window RandomWindow(TestRandom& random, bool transposed, int64_t most_dilation) {
  kernels::Window window;
  for (int index = random.OneIn(6) ? 0 : 1; index < 3; ++index) {
    WindowAxis& axis = window.axes[index];
    do {
      axis.input = random.Between(1, index == 0 ? 2 : 6);
      axis.kernel = random.Between(1, 3);
      axis.stride = random.Between(1, random.OneIn(3) ? 5 : 1);
      axis.dilation = random.Between(1, random.OneIn(3) ? most_dilation : 1);
      axis.pad_begin = random.OneIn(2) ? 0 : random.Between(transposed ? 0 : -1, 3);
      axis.pad_end = random.OneIn(2) ? 0 : random.Between(-1, 3);
      const int64_t pads = axis.pad_begin + axis.pad_end;
      const int64_t room = axis.input + pads - (axis.kernel - 1) * axis.dilation;
      axis.output = transposed ? (axis.input - 1) * axis.stride + axis.kernel - pads
                               : (room + axis.stride - 1) / axis.stride;
    } while (axis.output < 1);
  }
  return window;
}

// Calls `visit(output, tap, input)` with the pixels that each tap joins, counted over the batch.
template <typename Visitor>
void ForEachTap(int64_t batch, const kernels::Window& window, bool transposed, Visitor visit) {
  for (int64_t tap = 0; tap < window.taps(); ++tap) {
    ForEachPairOfPixels(batch, window, transposed, tap,
                        [&](int64_t output, int64_t input) { visit(output, tap, input); });
  }
}

struct ConvCase {
  ConvCase(TestRandom& random, const Int8ConvProblem& sizes, bool is_transposed)
      : problem(sizes),
        transposed(is_transposed),
        inputs(sizes.groups * sizes.group_inputs),
        outputs(sizes.groups * sizes.group_outputs),
        x(RandomBytes(random, sizes.batch * sizes.window.input_pixels() * inputs)),
        filter(RandomBytes(random, outputs * sizes.window.taps() * sizes.group_inputs)),
        bias(random.Integers<int32_t>(outputs, -9000, 9000)),
        y(sizes.batch * sizes.window.output_pixels() * outputs) {
    problem.input_zero_point = random.OneIn(3) ? 0 : RandomByte(random);
    problem.filter_zero_point = random.OneIn(3) ? 128 : RandomByte(random);
    problem.output = {random.Uniform(1e-4F, 2e-3F), RandomByte(random), RandomByte(random) / 4};
    problem.use_dot_product_instructions = random.OneIn(2);
  }

  void Run(Context& context, const uint8_t* residual = nullptr) const {
    const auto& plan = transposed ? kernels::plan_int8_conv_transpose : kernels::plan_int8_conv;
    std::unique_ptr<kernels::Int8ConvKernel> kernel;
    ASSERT_EQ(plan(context, problem, kernel), KernelStatus::kOk);
    if (forces_winograd && kernels::int8_winograd_routines(context).lanes > 0) {
      kernel = kernels::MakeInt8Winograd(context, problem);
    }
    const std::shared_ptr<const Packing> packing = kernel->filter_packing();
    const Guarded<uint8_t> packed(packing->bytes());
    ASSERT_EQ(packing->Pack(context, filter.data(), packed.data()), KernelStatus::kOk);
    ASSERT_EQ(kernel->Run(context, {x.data(), packed.data(), bias.data(), residual, y.data()}),
              KernelStatus::kOk);
    if (!packing->reversible()) return;
    const Guarded<uint8_t> unpacked(std::ssize(filter));
    packing->Unpack(packed.data(), unpacked.data());
    ASSERT_TRUE(std::ranges::equal(unpacked, filter));
  }

  std::vector<double> Exact() const {
    std::vector<double> sums(y.size());
    const int64_t taps = problem.window.taps();
    const int64_t depth = problem.group_inputs;
    ForEachTap(problem.batch, problem.window, transposed, [&](int64_t to, int64_t t, int64_t from) {
      for (int64_t m = 0; m < outputs; ++m) {
        const uint8_t* pixel = &x[from * inputs + m / problem.group_outputs * depth];
        const uint8_t* w = &filter[transposed ? t * outputs + m : (m * taps + t) * depth];
        int64_t sum = 0;
        for (int64_t c = 0; c < depth; ++c) {
          sum += int64_t{pixel[c] - problem.input_zero_point} *
                 (w[transposed ? c * taps * outputs : c] - problem.filter_zero_point);
        }
        sums[to * outputs + m] += static_cast<double>(sum);
      }
    });
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i] =
          (sums[i] + bias[i % outputs]) * problem.output.multiplier + problem.output.zero_point;
    }
    return sums;
  }

  Int8ConvProblem problem;
  bool transposed;
  bool forces_winograd = false;  // Where the instruction set has it.
  int64_t inputs;
  int64_t outputs;
  Guarded<uint8_t> x;
  Guarded<uint8_t> filter;
  Guarded<int32_t> bias;
  Guarded<uint8_t> y;
};

TEST_P(Int8Kernel, ConvolutionsMatchPlainLoops) {
  for (int trial = 0; trial < 100; ++trial) {
    const bool transposed = trial % 4 == 0;
    const bool depthwise = trial % 4 == 1;
    const bool grouped = trial % 4 == 2;
    const Int8ConvProblem sizes = {
        .batch = random().Between(1, 2),
        .groups = depthwise ? random().Between(2, 80) : (grouped ? random().Between(2, 3) : 1),
        .group_inputs = depthwise ? 1 : random().Between(1, 9),
        .group_outputs = depthwise ? 1 : random().Between(1, grouped || transposed ? 20 : 80),
        .window = RandomWindow(random(), transposed, transposed ? 1 : 4)};
    const ConvCase conv(random(), sizes, transposed);
    conv.Run(context());
    ASSERT_TRUE(AreRounded(conv.y, conv.Exact(), conv.problem.output.lowest)) << "trial " << trial;
  }
}

TEST_P(Int8Kernel, LargeProductsAreSharedByPixelsOrByPanels) {
  for (const auto& [rows, columns] : {std::pair{601, 55}, std::pair{50, 650}}) {
    const ConvCase product(random(), {.batch = rows, .group_inputs = 70, .group_outputs = columns},
                           false);
    product.Run(context());
    ASSERT_TRUE(AreRounded(product.y, product.Exact(), product.problem.output.lowest));
  }
}

// The largest products, which saturate 16-bit pairs, and a sum too long for a float.
TEST_P(Int8Kernel, ExtremeSumsAreExact) {
  constexpr int32_t kDepth = 30'001;
  for (int trial = 0; trial < 4; ++trial) {
    const int32_t weight = trial < 2 ? 0 : 255;
    ConvCase product(random(), {.batch = 1, .group_inputs = kDepth}, false);
    std::ranges::fill(product.x, 255);
    std::ranges::fill(product.filter, weight);
    product.problem.input_zero_point = 0;
    product.problem.filter_zero_point = 255 - weight;
    product.problem.output = {};
    product.problem.use_dot_product_instructions = trial % 2 == 0;
    product.bias[0] = 77 - kDepth * 255 * (2 * weight - 255);
    product.Run(context());
    EXPECT_EQ(product.y[0], 77);
  }
}

Int8ConvProblem WinogradSizes(TestRandom& random, int64_t inputs, int64_t outputs, int64_t side) {
  Int8ConvProblem sizes = {.batch = 1, .group_inputs = inputs, .group_outputs = outputs};
  for (const int index : {1, 2}) {
    WindowAxis& axis = sizes.window.axes[index];
    axis = {.input = side + random.Between(0, 3), .kernel = 3, .pad_begin = random.Between(-1, 3)};
    axis.pad_end = random.Between(0, 1);
    axis.output = axis.input + axis.pad_begin + axis.pad_end - 2;
  }
  return sizes;
}

// Whole panels take a path of their own.
TEST_P(Int8Kernel, FarResultsSaturate) {
  for (const float multiplier : {0.5F, 300.0F, 1e6F, 3e38F}) {
    ConvCase product(random(), {.batch = 13, .group_inputs = 8, .group_outputs = 70}, false);
    product.problem.output.multiplier = multiplier;
    product.Run(context());
    ASSERT_TRUE(AreRounded(product.y, product.Exact(), product.problem.output.lowest));
  }
}

TEST_P(Int8Kernel, WinogradMatchesPlainLoops) {
  // Several chunks, panels and blocks, which threads share in either way.
  const int64_t cases[][3] = {{2, 1, 4},   {6, 64, 5}, {34, 21, 6}, {16, 83, 4},
                              {230, 5, 4}, {2, 3, 34}, {120, 70, 9}};
  for (const auto& [inputs, outputs, side] : cases) {
    Int8ConvProblem sizes = WinogradSizes(random(), inputs, outputs, side);
    sizes.batch = inputs < 100 ? 2 : 1;
    ConvCase conv(random(), sizes, false);
    conv.problem.output.multiplier /= static_cast<float>(1 + (inputs >> 3));
    conv.forces_winograd = true;
    conv.Run(context());
    ASSERT_TRUE(AreRounded(conv.y, conv.Exact(), conv.problem.output.lowest)) << inputs;

    std::vector<uint8_t> want(conv.y.size());
    for (size_t i = 0; i < want.size(); ++i) want[i] = Added(kAddition, conv.y[i], conv.y[i]);
    conv.problem.residual = kAddition;
    conv.Run(context(), conv.y.data());
    ASSERT_TRUE(std::ranges::equal(conv.y, want)) << inputs;
  }
}

// Inputs and weights of 0 and 255 alone, whose sums and transforms are the largest.
TEST_P(Int8Kernel, WinogradIsExactAtTheExtremes) {
  for (int trial = 0; trial < 24; ++trial) {
    const int64_t depth = trial % 3 == 0 ? 452 : 228;
    Int8ConvProblem sizes = {.batch = 1, .group_inputs = depth, .group_outputs = 1};
    sizes.window.axes[1] = sizes.window.axes[2] = {.input = 6, .output = 4, .kernel = 3};
    ConvCase conv(random(), sizes, false);
    for (const std::span<uint8_t> bytes :
         {std::span<uint8_t>(conv.x), std::span<uint8_t>(conv.filter)}) {
      const bool is_even = trial < 16;
      auto value = static_cast<uint8_t>(255 * random().Between(0, 1));
      for (int64_t i = 0; i < std::ssize(bytes); ++i) {
        if (!is_even && i % depth == 0) value = static_cast<uint8_t>(255 * random().Between(0, 1));
        bytes[i] = value;
      }
    }
    conv.problem.filter_zero_point = trial % 2 == 0 ? 128 : 255 - conv.filter[0];
    conv.problem.output = {};
    conv.forces_winograd = true;
    const int64_t pixel = random().Between(0, 15);
    conv.bias[0] += 77 - static_cast<int32_t>(conv.Exact()[pixel]);
    conv.Run(context());
    ASSERT_EQ(conv.y[pixel], 77) << trial;
    ASSERT_TRUE(AreRounded(conv.y, conv.Exact(), 0)) << trial;
  }
}

TEST_P(Int8Kernel, HugePaddingAndDilationTakeNoMemory) {
  constexpr int64_t kFar = 1 << 30;
  Int8ConvProblem sizes = {.batch = 1, .group_inputs = 3, .group_outputs = 5};
  sizes.window.axes[1] = sizes.window.axes[2] = {4, 4, 3, 1, kFar, kFar, kFar};
  const ConvCase conv(random(), sizes, false);
  conv.Run(context());
  EXPECT_TRUE(AreRounded(conv.y, conv.Exact(), conv.problem.output.lowest));
}

TEST_P(Int8Kernel, FusedResidualEqualsASeparateSum) {
  for (int trial = 0; trial < 10; ++trial) {
    ConvCase conv(
        random(),
        {.batch = 9 + trial, .group_inputs = 8, .group_outputs = random().Between(1, 150)}, false);
    conv.Run(context());
    const Guarded<uint8_t> residual = RandomBytes(random(), std::ssize(conv.y));
    std::vector<uint8_t> want(conv.y.size());
    for (size_t i = 0; i < want.size(); ++i) want[i] = Added(kAddition, conv.y[i], residual[i]);

    conv.problem.residual = kAddition;
    std::ranges::copy(residual, conv.y.begin());
    conv.Run(context(), conv.y.data());
    ASSERT_TRUE(std::ranges::equal(conv.y, want));
  }
}

TEST_P(Int8Kernel, PoolsMatchPlainLoops) {
  using kernels::Int8Pooling;
  const std::array poolings = {Int8Pooling::kMax, Int8Pooling::kAverage,
                               Int8Pooling::kAverageWithPadding};
  for (int trial = 0; trial < 45; ++trial) {
    const kernels::Int8PoolProblem pool = {
        .pooling = poolings[trial % 3],
        .batch = random().Between(1, 2),
        .channels = random().Between(1, 140),
        .window = RandomWindow(random(), false, 1),
        .input_zero_point = RandomByte(random()),
        .output = {random().Uniform(0.3F, 2), RandomByte(random()), RandomByte(random()) / 4}};
    const int64_t channels = pool.channels;
    const int64_t pixels = pool.batch * pool.window.output_pixels();
    const auto x = RandomBytes(random(), pool.batch * pool.window.input_pixels() * channels);
    const Guarded<uint8_t> y(pixels * channels);
    ASSERT_EQ(kernels::int8_pool(context(), pool, x.data(), y.data()), KernelStatus::kOk);

    const bool is_max = pool.pooling == Int8Pooling::kMax;
    std::vector<double> want(y.size());
    std::vector<int64_t> taps(pixels);
    ForEachTap(pool.batch, pool.window, false, [&](int64_t to, int64_t /*tap*/, int64_t from) {
      ++taps[to];
      for (int64_t c = 0; c < channels; ++c) {
        double& total = want[to * channels + c];
        const double value = x[from * channels + c];
        total = is_max ? std::max(total, value) : total + value - pool.input_zero_point;
      }
    });
    for (size_t i = 0; i < want.size() && !is_max; ++i) {
      const int64_t count =
          pool.pooling == Int8Pooling::kAverage ? taps[i / channels] : pool.window.taps();
      want[i] = want[i] * pool.output.multiplier / std::max(static_cast<double>(count), 1.0) +
                pool.output.zero_point;
    }
    ASSERT_TRUE(AreRounded(y, want, pool.output.lowest)) << "trial " << trial;
  }
}

TEST_P(Int8Kernel, ElementwiseKernelsMatchPlainLoops) {
  for (const int64_t count : {0, 1, 15, 67, 333, 40'003}) {
    const Guarded<uint8_t> a = RandomBytes(random(), count);
    const Guarded<uint8_t> b = RandomBytes(random(), count);
    kernels::ByteTable table;
    std::ranges::copy(RandomBytes(random(), 256), table.begin());
    const Guarded<uint8_t> sums(count);
    const Guarded<uint8_t> raised(count);
    const Guarded<uint8_t> found(count);
    const Guarded<float> reals(count);
    const Guarded<uint8_t> again(count);
    constexpr KernelStatus kOk = KernelStatus::kOk;
    ASSERT_EQ(kernels::int8_add(context(), kAddition, count, a.data(), b.data(), sums.data()), kOk);
    ASSERT_EQ(kernels::int8_relu(context(), 140, count, a.data(), raised.data()), kOk);
    ASSERT_EQ(kernels::int8_lookup(context(), table, count, a.data(), found.data()), kOk);
    ASSERT_EQ(kernels::int8_dequantize(context(), 0.3F, 7, count, a.data(), reals.data()), kOk);
    ASSERT_EQ(kernels::int8_quantize(context(), {0.3F, 7}, count, reals.data(), again.data()), kOk);
    for (int64_t i = 0; i < count; ++i) {
      ASSERT_EQ(sums[i], Added(kAddition, a[i], b[i]));
      ASSERT_EQ(raised[i], std::max<int>(a[i], 140));
      ASSERT_EQ(found[i], table[a[i]]);
      ASSERT_EQ(reals[i], 0.3F * static_cast<float>(a[i] - 7));
      ASSERT_EQ(again[i], a[i]);
    }
  }
}

TEST_P(Int8Kernel, QuantizeRoundsHalvesToEvenAndSaturates) {
  const std::vector<float> x = {0.5,    1.5,       -0.5,       1e20F,
                                -1e20F, kInfinity, -kInfinity, std::nanf("")};
  const auto quantize = [&](kernels::QuantizeRule rule) {
    std::vector<uint8_t> y(x.size());
    EXPECT_EQ(
        kernels::int8_quantize(context(), {1, 11, 0, rule}, std::ssize(x), x.data(), y.data()),
        KernelStatus::kOk);
    return y;
  };
  EXPECT_EQ(quantize(kernels::QuantizeRule::kDivide),
            (std::vector<uint8_t>{11, 13, 11, 255, 0, 255, 0, 0}));
  EXPECT_EQ(quantize(kernels::QuantizeRule::kMultiply),
            (std::vector<uint8_t>{12, 12, 10, 255, 0, 255, 0, 255}));
}

}  // namespace
}  // namespace doppio
