// Fills, activations and element-wise operators where Caffe2 has no answer to record.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "doppio/context/backend.h"
#include "doppio/graph/builtins.h"
#include "doppio/graph/predictor.h"
#include "doppio/operators/registry.h"
#include "tests/support/kernel_fixture.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

class PointwiseTest : public OperatorTest {
 protected:
  // The bounds are over ten standard errors wide for 40,000 values.
  void ExpectMoments(double mean, double deviation) {
    const std::vector<float> values = Fetch();
    ASSERT_EQ(values.size(), 40000);
    double sum = 0;
    double squares = 0;
    for (const float value : values) {
      sum += value - mean;
      squares += (value - mean) * (value - mean);
    }
    EXPECT_NEAR(sum / 40000, 0, 0.06 * deviation);
    EXPECT_NEAR(std::sqrt(squares / 40000), deviation, 0.04 * deviation);
  }
};

TEST_F(PointwiseTest, RandomFillsHaveTheirMeanAndSpread) {
  const Argument shape{.name = "shape", .ints = {400, 50, 2}};
  ASSERT_TRUE(
      Run("UniformFill", {}, {shape, {.name = "min", .f = -1}, {.name = "max", .f = 5}}).ok());
  ExpectMoments(2, std::sqrt(3));
  ASSERT_TRUE(
      Run("GaussianFill", {}, {shape, {.name = "mean", .f = 7}, {.name = "std", .f = 3}}).ok());
  ExpectMoments(7, 3);
  ASSERT_TRUE(Run("XavierFill", {}, {shape}).ok());
  ExpectMoments(0, std::sqrt(1.0 / 100));
  ASSERT_TRUE(Run("MSRAFill", {}, {shape}).ok());
  ExpectMoments(0, std::sqrt(2.0 / 800));
}

TEST_F(PointwiseTest, RandomIntegersReachBothBounds) {
  const std::vector<Argument> bounds = {{.name = "min", .i = -1}, {.name = "max", .i = 3}};
  ASSERT_TRUE(Run("UniformIntFill", {TensorOf({900}, std::vector<float>(900))}, bounds).ok());
  std::vector<int32_t> values = Fetch<int32_t>();
  EXPECT_EQ(std::ranges::min(values), -1);
  EXPECT_EQ(std::ranges::max(values), 3);

  ASSERT_TRUE(Run("UniqueUniformFill", {TensorOf({5}, std::vector<float>(5))}, bounds).ok());
  values = Fetch<int32_t>();
  std::ranges::sort(values);
  EXPECT_EQ(values, (std::vector<int32_t>{-1, 0, 1, 2, 3}));
  EXPECT_TRUE(IsRefusal(RunAgain({TensorOf({6}, std::vector<float>(6))}), "fewer than 6"));
}

TEST_F(PointwiseTest, SamplesFollowTheirWeights) {
  ASSERT_TRUE(Run("WeightedMultiSampling", {TensorOf<float>({3}, {1, 1, 4})},
                  {{.name = "num_samples", .i = 10000}})
                  .ok());
  const std::vector<int32_t> indices = Fetch<int32_t>();
  EXPECT_NEAR(std::ranges::count(indices, 0), 2500, 450);
  EXPECT_EQ(std::ranges::count(indices, 0) + std::ranges::count(indices, 2), 10000);
}

TEST(RandomSeedTest, RepeatsASequenceOfDifferentRuns) {
  const auto two_runs = [](std::optional<uint32_t> seed) {
    const OperatorDefinition fill{.type = "GaussianFill", .outputs = {"y"}, .random_seed = seed};
    Predictor predictor = *Predictor::Create(*Model::Create({{{fill}}}));
    const auto run = [&] { return *predictor.Run({}).value()[0].tensor.data<float>(); };
    return std::vector<float>{run(), run()};
  };
  EXPECT_EQ(two_runs(5), two_runs(5));
  EXPECT_NE(two_runs(5)[0], two_runs(5)[1]);
  EXPECT_NE(two_runs(5), two_runs(6));
  EXPECT_NE(two_runs(std::nullopt), two_runs(std::nullopt));
}

TEST(GivenTensorFillTest, SharesItsFloats) {
  const Tensor values = TensorOf<float>({4}, {1, 2, 3, 4});
  const OperatorDefinition definition{
      "GivenTensorFill",
      {},
      {"y"},
      {{.name = "shape", .ints = {2, 2}}, {.name = "values", .floats = values}}};
  const Schema& schema = *BuiltinOperators().Find(definition.type);
  const Environment environment;
  const std::unique_ptr<Operator> fill = schema.Create(definition, environment).value();
  TensorSpec spec;
  ASSERT_TRUE(fill->Reshape(InputSpecs(Inputs({}), schema), OutputSpecs({&spec, 1})).ok());
  EXPECT_EQ(spec.count(), 0);

  Tensor y;
  Tensor* const output = &y;
  ASSERT_TRUE(fill->Run(*CreateContext({}).value(), Inputs({}), Outputs({&output, 1})).ok());
  EXPECT_EQ(y.shape(), (Shape{2, 2}));
  EXPECT_EQ(y.raw_data(), values.raw_data());
}

TEST_F(PointwiseTest, DropoutDropsOnlyWhenAskedToTrain) {
  const std::vector<float> ones(40000, 1);
  ASSERT_TRUE(Run("Dropout", {TensorOf({40000}, ones)}).ok());
  EXPECT_EQ(Fetch(), ones);

  ASSERT_TRUE(Run("Dropout", {TensorOf({40000}, ones)},
                  {{.name = "is_test", .i = 0}, {.name = "ratio", .f = 0.75}}, {"y", "mask"})
                  .ok());
  ExpectMoments(1, std::sqrt(3));
  const std::vector<bool> mask = Fetch<bool>("mask");
  EXPECT_TRUE(std::equal(mask.begin(), mask.end(), Fetch().begin(),
                         [](bool kept, float y) { return y == (kept ? 4 : 0); }));
}

TEST_F(PointwiseTest, GroupSpatialSoftmaxNormalizesEachGroupAtEachPixel) {
  const float ln3 = std::log(3.0F);
  const Tensor scores = TensorOf<float>({1, 4, 1, 2}, {0, ln3, ln3, 0, 90, 5, 90, 5 + 2 * ln3});
  ASSERT_TRUE(Run("GroupSpatialSoftmax", {scores}, {{.name = "num_classes", .i = 2}}).ok());
  EXPECT_TRUE(AllClose(Fetch(), std::vector<float>{0.25, 0.75, 0.75, 0.25, 0.5, 0.1F, 0.5, 0.9F}));
  EXPECT_TRUE(IsRefusal(Run("GroupSpatialSoftmax", {scores}), "groups of 81"));
}

TEST_F(PointwiseTest, AccumulateStartsFromZeroForEachNewShape) {
  ASSERT_TRUE(
      Run("Accumulate", {TensorOf<float>({2}, {2, 4})}, {{.name = "gamma", .f = 0.5}}).ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{2, 4}));
  ASSERT_TRUE(RunAgain().ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{3, 6}));
  ASSERT_TRUE(RunAgain({TensorOf<float>({1}, {7})}).ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{7}));
}

TEST_F(PointwiseTest, RefusesWhatWouldCrashCaffe2) {
  const auto number = [](int64_t value) { return TensorOf<int64_t>({}, {value}); };
  using Limits = std::numeric_limits<int64_t>;
  EXPECT_TRUE(IsRefusal(Run("Div", {number(1), number(0)}), "zero"));
  EXPECT_TRUE(IsRefusal(Run("Range", {number(Limits::min()), number(Limits::max())}), "too many"));
  EXPECT_TRUE(IsRefusal(Run("XavierFill", {}), "no axis 0"));
  EXPECT_TRUE(
      IsRefusal(Run("GivenTensorByteStringToUInt8Fill", {},
                    {{.name = "shape", .ints = {3}}, {.name = "values", .strings = {"ab"}}}),
                "needs 3 values"));
}

TEST_F(PointwiseTest, RangeCountsNegativeIntegerStepsAsCaffe2Does) {
  const auto number = [](int32_t value) { return TensorOf<int32_t>({}, {value}); };
  ASSERT_TRUE(Run("Range", {number(5), number(1), number(-3)}).ok());
  EXPECT_EQ(Fetch<int32_t>(), (std::vector<int32_t>{5}));
}

}  // namespace
}  // namespace doppio
