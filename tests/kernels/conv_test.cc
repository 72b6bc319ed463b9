#include "doppio/kernels/conv.h"

#include <cmath>

#include "tests/support/conv_fixture.h"

namespace doppio {
namespace {

class ConvTest : public ConvFixture {};

INSTANTIATE_TEST_SUITE_P(Cpu, ConvTest, testing::ValuesIn(KernelVariants()), KernelVariantName);

TEST_P(ConvTest, AnyWindowAndGroups) {
  for (int trial = 0; trial < 40; ++trial) {
    ConvShape shape =
        RandomShape(random().Between(1, 3), random().Between(1, 20), random().Between(1, 70));
    shape.window = {{random().OneIn(5) ? AnyAxis(2) : WindowAxis(), AnyAxis(5), AnyAxis(9)}};
    ASSERT_TRUE(MatchesPlain(shape, *Plan(shape)));
  }
}

TEST_P(ConvTest, HugeStridesDilationsAndPadsTakeLittleMemory) {
  constexpr int64_t kHuge = int64_t{1} << 30;
  ConvShape shape = RandomShape(1, 5, 7);
  shape.window = {{WindowAxis(),
                   {.input = 4, .output = 3, .kernel = 2, .stride = kHuge, .pad_begin = kHuge},
                   {.input = 5, .output = 5, .kernel = 3, .dilation = kHuge, .pad_begin = kHuge}}};
  const std::unique_ptr<ConvKernel> kernel = Plan(shape);
  ASSERT_LT(kernel->scratch_floats(), 1000);
  ASSERT_TRUE(MatchesPlain(shape, *kernel));
}

TEST_P(ConvTest, WideLayersWithZerosAndInputMaps) {
  for (int trial = 0; trial < 32; ++trial) {
    ConvShape shape =
        RandomShape(random().Between(1, 2), random().Between(30, 150), random().Between(50, 270));
    const int64_t kernel = trial % 4 == 0 ? 2 : 1;
    shape.window = {
        {WindowAxis(), RandomAxis(kernel, kernel, 1, 6), RandomAxis(kernel, kernel, 1, 12)}};
    shape.maps_input = trial % 4 == 1;
    ASSERT_TRUE(MatchesPlain(shape, *Plan(shape)));
  }
}

TEST_P(ConvTest, FewOutputsAndVeryDeepFilters) {
  for (const int64_t outputs : {1, 2, 3, 4, 19}) {
    ConvShape shape = RandomShape(1, outputs < 5 ? random().Between(33, 70) : 4500, outputs);
    shape.window = {{WindowAxis(), RandomAxis(2, 1, 1, 2), RandomAxis(3, 1, 1, 4)}};
    ASSERT_TRUE(MatchesPlain(shape, *Plan(shape)));
  }
}

TEST_P(ConvTest, DepthwiseAndNarrowGroups) {
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t members = trial % 2 == 0 ? 1 : 1 << random().Between(1, 3);
    ConvShape shape = RandomShape(random().Between(2, 70 / members), members, members);
    const WindowAxis common = RandomAxis(random().OneIn(2) ? 3 : 5, random().Between(1, 2), 1, 30);
    shape.window = {{random().OneIn(5) ? AnyAxis(2) : WindowAxis(), AnyAxis(12),
                     trial % 3 != 0 ? common : AnyAxis(20)}};
    ASSERT_TRUE(MatchesPlain(shape, *Plan(shape)));
  }
}

TEST_P(ConvTest, Transposed) {
  for (int trial = 0; trial < 30; ++trial) {
    ConvShape shape =
        RandomShape(random().Between(1, 3), random().Between(1, 20), random().Between(1, 40));
    shape.filter_order = static_cast<FilterOrder>(random().Between(2, 3));
    for (int i = random().OneIn(5) ? 0 : 1; i < 3; ++i) {
      WindowAxis& axis = shape.window.axes[i] =
          RandomAxis(random().Between(1, 4), random().Between(1, 3), 1, 6);
      std::swap(axis.input, axis.output);
    }
    ASSERT_TRUE(MatchesPlain(shape, *Plan(shape, true), true));
  }
}

TEST_P(ConvTest, FullyConnected) {
  for (int trial = 0; trial < 16; ++trial) {
    ConvShape shape =
        RandomShape(1, random().Between(1, 300), trial == 0 ? 4200 : random().Between(1, 600));
    shape.batch = trial % 2 == 0 ? 1 : random().Between(2, 20);
    shape.filter_order = static_cast<FilterOrder>(random().Between(0, 3));
    ASSERT_TRUE(MatchesPlain(shape, *Plan(shape)));
  }
}

TEST_P(ConvTest, NeitherSkippingNorClampingHidesABadValue) {
  for (const int64_t rows : {1, 40}) {
    const ConvShape shape = {.batch = rows,
                             .input_channels = 100,
                             .output_channels = 128,
                             .input_stride = 100,
                             .output_stride = 128};
    const Guarded<float> filter = random().Floats(12800);
    std::vector<float> x(rows * 100, 0);
    const Guarded<float> y(rows * 128);
    const kernels::ConvOperands operands = {
        .x = x.data(), .y = y.data(), .epilogue = {.low = 0, .high = 6}};

    x[70] = kNan;
    Convolve(*Plan(shape), filter, operands);
    EXPECT_EQ(std::ranges::count_if(y, [](float v) { return std::isnan(v); }), 128);

    x[70] = 0;
    filter[5] = kInfinity;  // Zero times this is NaN.
    Convolve(*Plan(shape), filter, operands);
    EXPECT_EQ(std::ranges::count_if(y, [](float v) { return std::isnan(v); }), rows);
  }
}

}  // namespace
}  // namespace doppio
