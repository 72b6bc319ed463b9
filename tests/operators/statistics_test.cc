// The losses, reductions and normalizations where Caffe2 has no answer to record.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/kernel_fixture.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

class StatisticsTest : public OperatorTest {
 protected:
  testing::AssertionResult Gives(const std::vector<float>& want, const std::string& name = "y") {
    return AllClose(Fetch(name), want);
  }

  // Logits with easy sigmoids and softmaxes: 3/4 and 1/4.
  const float ln3_ = std::log(3.0F);
  const float ln4_ = std::log(4.0F);
};

TEST_F(StatisticsTest, SmoothL1LossIsQuadraticBelowBetaAndLinearAbove) {
  // The weighted errors are 1, -5, 0 and 2, and so the terms 1/4, 4, 0 and 1.
  ASSERT_TRUE(Run("SmoothL1Loss",
                  {TensorOf<float>({2, 2}, {3, 0, 9, 1}), TensorOf<float>({2, 2}, {2, 5, 0, 0}),
                   TensorOf<float>({2, 2}, {1, 1, 0, 2}), TensorOf<float>({2, 2}, {4, 1, 1, 3})},
                  {{.name = "beta", .f = 2}, {.name = "scale", .f = 3}})
                  .ok());
  EXPECT_TRUE(Gives({3 * (1 + 4 + 0 + 3) / 2.0F}));
}

TEST_F(StatisticsTest, SelectSmoothL1LossReadsFourChannelsAtEachLocation) {
  const Tensor boxes = TensorOf<float>({1, 5, 1, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  const Tensor targets =
      TensorOf<float>({1, 4}, {3, 4, 10, 8.5});  // The errors are 0, 1, -3 and 1/2.
  const auto run_at = [&](const std::vector<float>& location) {
    return Run("SelectSmoothL1Loss",
               {boxes, targets, TensorOf<float>({1, 4}, location), TensorOf<float>({1}, {5})});
  };
  ASSERT_TRUE(run_at({0, 1, 0, 1}).ok());
  EXPECT_TRUE(Gives({(0.5F + 2.5F + 0.125F) / 5}));
  EXPECT_FALSE(run_at({0, 2, 0, 1}).ok());
  EXPECT_FALSE(run_at({0, 1, 0, NAN}).ok());
}

TEST_F(StatisticsTest, SigmoidCrossEntropyLossIgnoresMinusOne) {
  const std::vector<Tensor> inputs = {TensorOf<float>({3}, {ln3_, ln3_, 50}),
                                      TensorOf<int32_t>({3}, {1, 0, -1})};
  const float total = (ln4_ - ln3_) + ln4_;
  ASSERT_TRUE(Run("SigmoidCrossEntropyLoss", inputs).ok());
  EXPECT_TRUE(Gives({total / 2}));
  ASSERT_TRUE(Run("SigmoidCrossEntropyLoss", inputs, {{.name = "normalize", .i = 0}}).ok());
  EXPECT_TRUE(Gives({total}));
}

TEST_F(StatisticsTest, SigmoidFocalLossDampsTheClassesThatAreNearlyRight) {
  const auto run_with = [&](int32_t label) {
    return Run("SigmoidFocalLoss",
               {TensorOf<float>({1, 2, 1, 1}, {ln3_, ln3_}),
                TensorOf<int32_t>({1, 1, 1, 1}, {label}), TensorOf<float>({1}, {0.5})},
               {{.name = "num_classes", .i = 2}, {.name = "gamma", .f = 2}});
  };
  ASSERT_TRUE(run_with(1).ok());
  const float present = (ln4_ - ln3_) / 16;
  const float absent = ln4_ * 9 / 16;
  EXPECT_TRUE(Gives({0.25F * present + 0.75F * absent}));
  ASSERT_TRUE(run_with(2).ok());
  EXPECT_TRUE(Gives({0.75F * absent + 0.25F * present}));
  ASSERT_TRUE(run_with(0).ok());
  EXPECT_TRUE(Gives({2 * 0.75F * absent}));
  ASSERT_TRUE(run_with(-1).ok());
  EXPECT_TRUE(Gives({0}));
  EXPECT_FALSE(run_with(3).ok());
}

TEST_F(StatisticsTest, SoftmaxFocalLossTakesEachAnchorOnItsOwn) {
  ASSERT_TRUE(Run("SoftmaxFocalLoss",
                  {TensorOf<float>({1, 6, 1, 1}, {0, ln3_, 7, 7, 1, 1}),
                   TensorOf<int32_t>({1, 3, 1, 1}, {0, 1, -1}), TensorOf<float>({1}, {2})},
                  {{.name = "num_classes", .i = 2}}, {"y", "p"})
                  .ok());
  EXPECT_TRUE(Gives({(0.75F * ln4_ * 3 / 4 + 0.25F * std::log(2.0F) / 2) / 2}));
  EXPECT_TRUE(Gives({0.25, 0.75, 0.5, 0.5, 0.5, 0.5}, "p"));
}

TEST_F(StatisticsTest, AnAxisThatIsListedTwiceIsReducedOnce) {
  ASSERT_TRUE(Run("ReduceMean", {TensorOf<float>({2, 1, 2}, {1, 2, 3, 6})},
                  {{.name = "axes", .ints = {0, -3, 2}}})
                  .ok());
  EXPECT_TRUE(Gives({3}));
}

TEST_F(StatisticsTest, TopKPutsNanLast) {
  std::vector<float> x(40, std::numeric_limits<float>::quiet_NaN());
  x[20] = -1;
  x[39] = 2;
  ASSERT_TRUE(Run("TopK", {TensorOf<float>({40}, x)}, {{.name = "k", .i = 3}}, {"y", "at"}).ok());
  EXPECT_EQ(Fetch<int64_t>("at"), (std::vector<int64_t>{39, 20, 0}));
}

TEST_F(StatisticsTest, AccumulateHistogramRemembersEarlierRuns) {
  ASSERT_TRUE(
      Run("AccumulateHistogram", {TensorOf<float>({3}, {-1, 0.5, 0.7})}, {}, {"now", "all"}).ok());
  ASSERT_TRUE(RunAgain().ok());
  EXPECT_EQ(Fetch<int64_t>("now"), (std::vector<int64_t>{1, 2, 0}));
  EXPECT_EQ(Fetch<int64_t>("all"), (std::vector<int64_t>{2, 4, 0}));
}

TEST_F(StatisticsTest, SpatialBNWithOneOutputNeedsNoIsTest) {
  const auto one = [](float value) { return TensorOf<float>({1}, {value}); };
  ASSERT_TRUE(Run("SpatialBN", {TensorOf<float>({2, 1}, {3, 7}), one(6), one(1), one(5), one(8)},
                  {{.name = "epsilon", .f = 1}})
                  .ok());
  EXPECT_TRUE(Gives({-3, 5}));
}

TEST_F(StatisticsTest, EmptyBatchesGiveEmptyOutputs) {
  const Tensor channels = TensorOf<float>({2}, {1, 2});
  for (const char* type : {"AffineChannel", "InstanceNorm"}) {
    ASSERT_TRUE(Run(type, {TensorOf<float>({0, 2, 3, 3}, {}), channels, channels}).ok()) << type;
    EXPECT_TRUE(Fetch().empty()) << type;
  }
}

}  // namespace
}  // namespace doppio
