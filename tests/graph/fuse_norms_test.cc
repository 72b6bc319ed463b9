#include <utility>

#include "tests/support/comparison.h"

namespace doppio {
namespace {

// A convolution, a normalization, and then sums, clamps and padding in any order.
std::vector<OperatorDefinition> NormAndFollowers(TestRandom& random) {
  std::vector<OperatorDefinition> net = {{"Conv", {"x", "w"}, {"c"}, {IntArgument("kernel", 1)}},
                                         {random.OneIn(2) ? "InstanceNorm" : "GroupNorm",
                                          {"c", "scale", "bias"},
                                          {"n"},
                                          {IntArgument("group", 2)}}};
  bool padded = false;
  for (int64_t i = random.Between(1, 4); i > 0; --i) {
    OperatorDefinition next = {"Relu", {net.back().outputs[0]}, {Cat("blob", i)}};
    const int64_t kind = random.Between(0, 2);
    if (kind == 0) {
      const auto pad = [&] { return random.Between(net.size() == 2 ? -1 : 0, 2); };
      next.type = "PadImage";
      next.arguments = {IntsArgument("pads", {pad(), pad(), pad(), pad()}),
                        {.name = "mode", .s = random.OneIn(2) ? "reflect" : "edge"}};
      padded = true;
    } else if (kind == 1 && !padded) {
      next.type = random.OneIn(2) ? "Sum" : "Add";
      next.inputs.emplace_back("c");
      if (random.OneIn(2)) std::swap(next.inputs[0], next.inputs[1]);
    }
    net.push_back(next);
  }
  net.push_back({"Conv", {net.back().outputs[0], "w"}, {"y"}, {IntArgument("kernel", 1)}});
  return net;
}

TEST(FuseNorms, KeepsTheAnswersAtAnySize) {
  TestRandom random;
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t channels = 2 * random.Between(1, 20);
    const Model model =
        ModelOf(NormAndFollowers(random),
                {{"w", RandomTensor(random, {channels, channels, 1, 1}, -0.3F, 0.3F)},
                 {"scale", RandomTensor(random, {channels})},
                 {"bias", RandomTensor(random, {channels})}});
    Predictor fused = PredictorOf(model, /*optimize=*/true, /*threads=*/1 + trial % 2);
    Predictor plain = PredictorOf(model, /*optimize=*/false);
    for (const Shape& shape : {Shape{1, channels, 30, 23}, Shape{9, channels, 5, 4},
                               Shape{0, channels, 6, 6}, Shape{2, channels, 1, 19}}) {
      ExpectSameAnswers(fused, plain, {{"x", RandomTensor(random, shape)}}, {"y"});
      EXPECT_TRUE(shape[2] == 1 || HasStep(fused, "FusedNorm") || HasStep(fused, "FusedPaddedNorm"))
          << trial;
    }
  }
}

TEST(FuseNorms, TakesAConstantResidualOnlyFromASum) {
  TestRandom random;
  const Shape shape = {1, 3, 5, 4};
  for (const std::string type : {"Sum", "Add"}) {
    const Model model =
        ModelOf({{"InstanceNorm", {"x", "scale", "bias"}, {"n"}, {{.name = "order", .s = "NHWC"}}},
                 {type, {"n", "residual"}, {"y"}}},
                {{"scale", RandomTensor(random, {4})},
                 {"bias", RandomTensor(random, {4})},
                 {"residual", RandomTensor(random, shape)}});
    Predictor fused = PredictorOf(model, /*optimize=*/true);
    Predictor plain = PredictorOf(model, /*optimize=*/false);
    for (int run = 0; run < 2; ++run) {
      ExpectSameAnswers(fused, plain, {{"x", RandomTensor(random, shape)}}, {"y"});
    }
    EXPECT_EQ(HasStep(fused, "FusedNorm"), type == "Sum");
  }
}

}  // namespace
}  // namespace doppio
