// The passes that rearrange the branches of a block, as in Inception and ShuffleNet.

#include "tests/support/comparison.h"

namespace doppio {
namespace {

constexpr int64_t kBranchInputs = 136;

// Pointwise convolutions of "x", each with some of the steps that may follow one.
class BranchNet {
 public:
  explicit BranchNet(TestRandom& random) : random_(random) {}

  void AddBranch(const std::string& input, bool clamps, int64_t outputs) {
    const std::string name = Cat("branch", results.size());
    operators.push_back({"Conv",
                         {input, Weigh({outputs, kBranchInputs, 1, 1})},
                         {name},
                         {IntArgument("kernel", 1)}});
    if (random_.OneIn(2)) operators.back().inputs.push_back(Weigh({outputs}));
    if (random_.OneIn(2)) {
      operators.push_back({"AffineChannel", {name, Weigh({outputs}), Weigh({outputs})}, {name}});
    }
    if (clamps) operators.push_back({"Relu", {name}, {name}});
    results.push_back(name);
  }

  // Continues the last branch, which has so many channels.
  void AddWindow(int64_t channels) {
    const int64_t groups = random_.OneIn(3) ? channels : 1;
    const int64_t kernel = 2 * random_.Between(0, 2) + 1;
    const std::string input = std::exchange(results.back(), results.back() + "_window");
    operators.push_back({"Conv",
                         {input, Weigh({channels, channels / groups, kernel, kernel})},
                         {results.back()},
                         {IntArgument("kernel", kernel), IntArgument("pad", kernel / 2),
                          IntArgument("group", groups)}});
  }

  std::vector<OperatorDefinition> operators;
  std::vector<NamedTensor> weights;
  std::vector<std::string> results;

 private:
  std::string Weigh(const Shape& shape) {
    weights.push_back({Cat("weight", weights.size()), RandomTensor(random_, shape, -0.3F, 0.3F)});
    return weights.back().name;
  }

  TestRandom& random_;
};

TEST(MergeSiblings, KeepsTheAnswersForAnyOutputsAndSizes) {
  TestRandom random;
  for (int trial = 0; trial < 12; ++trial) {
    BranchNet net(random);
    for (int64_t i = random.Between(3, 5); i > 0; --i) {
      const int64_t channels = random.Between(1, 60);
      net.AddBranch("x", random.OneIn(2), channels);
      if (random.OneIn(2)) net.AddWindow(channels);
    }
    net.operators.push_back({"Concat", net.results, {"y", "sizes"}});
    const Model model = ModelOf(net.operators, net.weights);
    Predictor merged = PredictorOf(model, /*optimize=*/true, /*threads=*/1 + trial % 2);
    Predictor plain = PredictorOf(ModelOf(net.operators, net.weights), /*optimize=*/false);
    for (const int64_t batch : {1, 0, 3}) {
      const std::vector<NamedTensor> request = {
          {"x", RandomTensor(random, {batch, kBranchInputs, random.Between(1, 14), 11})}};
      ExpectSameAnswers(merged, plain, request, {"y"});
      EXPECT_LT(std::ranges::count(merged.LastSteps(), "FusedConv", &StepReport::type),
                std::ranges::count(net.operators, "Conv", &OperatorDefinition::type))
          << trial;
      ExpectSameAnswers(merged, plain, request, {net.results[2], net.results[0]});
      ExpectSameAnswers(merged, plain, request, {net.results[1]});
    }
  }
}

TEST(ConvolveBeforePooling, PassesOnlyTrueAverages) {
  TestRandom random;
  for (int trial = 0; trial < 12; ++trial) {
    const int64_t counts_padding = trial % 2;
    const int64_t top = random.Between(0, 2);
    BranchNet net(random);
    net.AddBranch("x", /*clamps=*/true, kBranchInputs);  // Makes the pool channels-last.
    net.operators.push_back({"AveragePool",
                             {net.results[0]},
                             {"pooled"},
                             {IntArgument("kernel", 3), IntsArgument("pads", {top, 1, 2 - top, 1}),
                              IntArgument("count_include_pad", counts_padding)}});
    net.AddBranch("pooled", /*clamps=*/true, random.Between(1, kBranchInputs / 2));
    const Model model = ModelOf(net.operators, net.weights);
    Predictor swapped = PredictorOf(model);
    Predictor plain = PredictorOf(model, /*optimize=*/false);
    for (const int64_t height : {7, 1, 20}) {
      ExpectSameAnswers(swapped, plain,
                        {{"x", RandomTensor(random, {2, kBranchInputs, height, 6})}},
                        {net.results[1]});
    }
    // A clamp that follows the pool can no longer go into the convolution.
    EXPECT_EQ(HasStep(swapped, "Relu") || HasStep(swapped, "FusedAffine"), counts_padding == 0)
        << trial;
  }
}

TEST(ChooseChannelsLast, FollowsASliceOfAnyAxis) {
  TestRandom random;
  for (int axis = 0; axis < 4; ++axis) {
    std::vector<int64_t> starts(random.Between(axis + 1, 4), 0);
    std::vector<int64_t> ends(starts.size(), -1);
    starts[axis] = 1;
    ends[axis] = -2;
    BranchNet net(random);
    net.AddBranch("x", /*clamps=*/false, 6);
    net.operators.push_back({"Slice",
                             net.results,
                             {"part"},
                             {IntsArgument("starts", starts), IntsArgument("ends", ends)}});
    net.operators.push_back({"NCHW2NHWC", {"part"}, {"y"}});
    const Model model = ModelOf(net.operators, net.weights);
    Predictor moved = PredictorOf(model);
    Predictor plain = PredictorOf(model, /*optimize=*/false);
    ExpectSameAnswers(moved, plain, {{"x", RandomTensor(random, {3, kBranchInputs, 4, 5})}}, {"y"});
    EXPECT_FALSE(HasStep(moved, "NCHW2NHWC")) << axis;
    ExpectSameAnswers(moved, plain, {{"x", RandomTensor(random, {1, kBranchInputs, 1, 1})}}, {"y"});
  }
}

}  // namespace
}  // namespace doppio
