// The losses, reductions and normalizations where Caffe2 has no answer to record.

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "doppio/graph/workspace.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

Tensor FloatsOf(Shape shape, const std::vector<float>& values) {
  return Tensor::Of<float>(std::move(shape), values).value();
}
Tensor LabelsOf(Shape shape, const std::vector<int32_t>& values) {
  return Tensor::Of<int32_t>(std::move(shape), values).value();
}

class StatisticsTest : public testing::Test {
 protected:
  absl::Status Run(const std::string& type, const std::vector<Tensor>& inputs,
                   std::vector<Argument> arguments = {}, std::vector<std::string> outputs = {"y"}) {
    OperatorDefinition definition{type, {}, std::move(outputs), std::move(arguments)};
    for (const Tensor& input : inputs) {
      definition.inputs.push_back(Cat("x", definition.inputs.size()));
      DOPPIO_RETURN_IF_ERROR(workspace_.FeedBlob(definition.inputs.back(), input));
    }
    DOPPIO_RETURN_IF_ERROR(workspace_.CreateNet({.operators = {definition}, .name = "net"}, true));
    return RunAgain();
  }
  absl::Status RunAgain() { return workspace_.RunNet("net"); }

  template <typename T = float>
  std::vector<T> Fetch(const std::string& name = "y") const {
    const Tensor tensor = workspace_.FetchBlob(name).value();
    return {tensor.values<T>().begin(), tensor.values<T>().end()};
  }
  testing::AssertionResult Gives(const std::vector<float>& want, const std::string& name = "y") {
    return AllClose(Fetch(name), want);
  }

  // Logits with easy sigmoids and softmaxes: 3/4 and 1/4.
  const float ln3_ = std::log(3.0F);
  const float ln4_ = std::log(4.0F);

 private:
  Workspace workspace_;
};

TEST_F(StatisticsTest, SmoothL1LossIsQuadraticBelowBetaAndLinearAbove) {
  // The weighted errors are 1, -5, 0 and 2, and so the terms 1/4, 4, 0 and 1.
  ASSERT_TRUE(Run("SmoothL1Loss",
                  {FloatsOf({2, 2}, {3, 0, 9, 1}), FloatsOf({2, 2}, {2, 5, 0, 0}),
                   FloatsOf({2, 2}, {1, 1, 0, 2}), FloatsOf({2, 2}, {4, 1, 1, 3})},
                  {{.name = "beta", .f = 2}, {.name = "scale", .f = 3}})
                  .ok());
  EXPECT_TRUE(Gives({3 * (1 + 4 + 0 + 3) / 2.0F}));
}

TEST_F(StatisticsTest, SelectSmoothL1LossReadsFourChannelsAtEachLocation) {
  const Tensor boxes = FloatsOf({1, 5, 1, 2}, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9});
  const Tensor targets = FloatsOf({1, 4}, {3, 4, 10, 8.5});  // The errors are 0, 1, -3 and 1/2.
  const auto run_at = [&](const std::vector<float>& location) {
    return Run("SelectSmoothL1Loss",
               {boxes, targets, FloatsOf({1, 4}, location), FloatsOf({1}, {5})});
  };
  ASSERT_TRUE(run_at({0, 1, 0, 1}).ok());
  EXPECT_TRUE(Gives({(0.5F + 2.5F + 0.125F) / 5}));
  EXPECT_FALSE(run_at({0, 2, 0, 1}).ok());
  EXPECT_FALSE(run_at({0, 1, 0, NAN}).ok());
}

TEST_F(StatisticsTest, SigmoidCrossEntropyLossIgnoresMinusOne) {
  const std::vector<Tensor> inputs = {FloatsOf({3}, {ln3_, ln3_, 50}), LabelsOf({3}, {1, 0, -1})};
  const float total = (ln4_ - ln3_) + ln4_;
  ASSERT_TRUE(Run("SigmoidCrossEntropyLoss", inputs).ok());
  EXPECT_TRUE(Gives({total / 2}));
  ASSERT_TRUE(Run("SigmoidCrossEntropyLoss", inputs, {{.name = "normalize", .i = 0}}).ok());
  EXPECT_TRUE(Gives({total}));
}

TEST_F(StatisticsTest, SigmoidFocalLossDampsTheClassesThatAreNearlyRight) {
  const auto run_with = [&](int32_t label) {
    return Run("SigmoidFocalLoss",
               {FloatsOf({1, 2, 1, 1}, {ln3_, ln3_}), LabelsOf({1, 1, 1, 1}, {label}),
                FloatsOf({1}, {0.5})},
               {{.name = "num_classes", .i = 2}, {.name = "gamma", .f = 2}});
  };
  ASSERT_TRUE(run_with(1).ok());
  EXPECT_TRUE(Gives({0.25F * (ln4_ * 9 / 16 + (ln4_ - ln3_) / 16)}));
  EXPECT_FALSE(run_with(2).ok());
}

TEST_F(StatisticsTest, SoftmaxFocalLossTakesEachAnchorOnItsOwn) {
  ASSERT_TRUE(Run("SoftmaxFocalLoss",
                  {FloatsOf({1, 4, 1, 1}, {0, ln3_, 7, 7}), LabelsOf({1, 2, 1, 1}, {0, 1}),
                   FloatsOf({1}, {2})},
                  {{.name = "num_classes", .i = 2}}, {"y", "p"})
                  .ok());
  EXPECT_TRUE(Gives({0.25F * (ln4_ * 3 / 4 + std::log(2.0F) / 2) / 2}));
  EXPECT_TRUE(Gives({0.25, 0.75, 0.5, 0.5}, "p"));
}

TEST_F(StatisticsTest, AnAxisThatIsListedTwiceIsReducedOnce) {
  ASSERT_TRUE(
      Run("ReduceMean", {FloatsOf({2, 1, 2}, {1, 2, 3, 6})}, {{.name = "axes", .ints = {0, -3, 2}}})
          .ok());
  EXPECT_TRUE(Gives({3}));
}

TEST_F(StatisticsTest, TopKPutsNanLast) {
  std::vector<float> x(40, std::numeric_limits<float>::quiet_NaN());
  x[20] = -1;
  x[39] = 2;
  ASSERT_TRUE(Run("TopK", {FloatsOf({40}, x)}, {{.name = "k", .i = 3}}, {"y", "at"}).ok());
  EXPECT_EQ(Fetch<int64_t>("at"), (std::vector<int64_t>{39, 20, 0}));
}

TEST_F(StatisticsTest, AccumulateHistogramRemembersEarlierRuns) {
  ASSERT_TRUE(Run("AccumulateHistogram", {FloatsOf({3}, {-1, 0.5, 0.7})}, {}, {"now", "all"}).ok());
  ASSERT_TRUE(RunAgain().ok());
  EXPECT_EQ(Fetch<int64_t>("now"), (std::vector<int64_t>{1, 2, 0}));
  EXPECT_EQ(Fetch<int64_t>("all"), (std::vector<int64_t>{2, 4, 0}));
}

TEST_F(StatisticsTest, SpatialBNWithOneOutputNeedsNoIsTest) {
  const auto one = [](float value) { return FloatsOf({1}, {value}); };
  ASSERT_TRUE(Run("SpatialBN", {FloatsOf({2, 1}, {3, 7}), one(6), one(1), one(5), one(8)},
                  {{.name = "epsilon", .f = 1}})
                  .ok());
  EXPECT_TRUE(Gives({-3, 5}));
}

TEST_F(StatisticsTest, EmptyBatchesGiveEmptyOutputs) {
  const Tensor channels = FloatsOf({2}, {1, 2});
  for (const char* type : {"AffineChannel", "InstanceNorm"}) {
    ASSERT_TRUE(Run(type, {FloatsOf({0, 2, 3, 3}, {}), channels, channels}).ok()) << type;
    EXPECT_TRUE(Fetch().empty()) << type;
  }
}

}  // namespace
}  // namespace doppio
