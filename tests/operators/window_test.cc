// Convolutions and pools where Caffe2 has no answer to record.

#include <limits>
#include <vector>

#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

using WindowTest = OperatorTest;

TEST_F(WindowTest, GroupsOfALocallyConnectedLayerSeeOnlyTheirOwnChannels) {
  // The channels are 0 1 2 and 3 4 5. The filter is [pixel, output, 1, tap].
  ASSERT_TRUE(Run("LC1D", {Counting({1, 2, 3}), Counting({2, 2, 1, 2})},
                  {{.name = "kernels", .ints = {2}}, {.name = "group", .i = 2}})
                  .ok());
  EXPECT_EQ(Fetch(),
            (std::vector<float>{0 * 0 + 1 * 1, 4 * 1 + 5 * 2, 2 * 3 + 3 * 4, 6 * 4 + 7 * 5}));
}

TEST_F(WindowTest, AHugeKernelCostsNoMoreThanItsImage) {
  constexpr int64_t kHuge = 1 << 20;
  ASSERT_TRUE(Run("AveragePool", {Counting({1, 1, 2, 2})},
                  {{.name = "kernel", .i = kHuge},
                   {.name = "stride", .i = kHuge},
                   {.name = "pad", .i = kHuge / 2}})
                  .ok());
  EXPECT_EQ(Fetch(), std::vector<float>{1.5});
}

TEST_F(WindowTest, SizesThatWouldOverflowAreRefused) {
  constexpr int64_t kHuge = std::numeric_limits<int32_t>::max();
  const Tensor x = Counting({1, 1, 1, 1});
  EXPECT_TRUE(IsRefusal(Run("MaxPool", {x}, {{.name = "kernel", .i = kHuge + 1}}), "kernel is"));
  EXPECT_TRUE(
      IsRefusal(Run("Conv", {x, x}, {{.name = "kernel", .i = 1}, {.name = "pad", .i = kHuge}}),
                "the output"));
}

}  // namespace
}  // namespace doppio
