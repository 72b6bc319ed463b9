#include <gtest/gtest.h>

#include <algorithm>
#include <string>
#include <vector>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/predictor.h"
#include "tests/support/kernel_fixture.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

constexpr int64_t kInt8Channels = 19;

std::vector<Argument> OnGrid(float scale, int64_t zero_point, std::vector<Argument> others = {}) {
  others.push_back({.name = "Y_scale", .f = scale});
  others.push_back({.name = "Y_zero_point", .i = zero_point});
  return others;
}

OperatorDefinition ByteFill(const std::string& name, std::vector<int64_t> shape, std::string bytes,
                            float scale, int64_t zero_point) {
  return {"Int8GivenTensorFill",
          {},
          {name},
          OnGrid(scale, zero_point,
                 {{.name = "shape", .ints = std::move(shape)},
                  {.name = "values", .s = std::move(bytes)}})};
}

// Convolutions and sums that read the last blob and any earlier one, the same one included.
NetDefinition RandomResidualNet(TestRandom& random) {
  const auto weights = random.Integers<char>(kInt8Channels * 9 * kInt8Channels, -128, 127);
  NetDefinition net{
      .operators = {ByteFill("w", {kInt8Channels, 3, 3, kInt8Channels},
                             {weights.begin(), weights.end()}, 1e-3F, 125),
                    {"Int8GivenIntTensorFill",
                     {},
                     {"b"},
                     {{.name = "shape", .ints = {kInt8Channels}},
                      {.name = "values", .ints = std::vector<int64_t>(kInt8Channels, 7)}}},
                    {"Int8Quantize", {"x"}, {"q0"}, OnGrid(0.01F, 128)}}};
  const std::vector<std::string> sums = {"Int8Sum", "Int8SumRelu", "Int8Add", "Int8AddRelu"};
  constexpr int kLength = 8;
  for (int i = 0; i < kLength; ++i) {
    OperatorDefinition next = {sums[random.Between(0, 3)],
                               {Cat("q", i), Cat("q", random.Between(0, i))},
                               {Cat("q", i + 1)},
                               OnGrid(random.Uniform(0.01F, 0.03F), random.Between(90, 160))};
    if (random.OneIn(2)) std::swap(next.inputs[0], next.inputs[1]);
    if (random.OneIn(2)) {
      next.type = random.OneIn(2) ? "Int8Conv" : "Int8ConvRelu";
      next.inputs = {Cat("q", i), "w", "b"};
      next.Set({.name = "order", .s = "NHWC"});
      next.Set({.name = "kernel", .i = 3});
      next.Set({.name = "pad", .i = 1});
    }
    net.operators.push_back(next);
  }
  net.operators.push_back({"Int8Dequantize", {Cat("q", kLength)}, {"y"}});
  net.external_outputs = {"y"};
  return net;
}

TEST(FuseInt8SumsTest, ChangesNoByte) {
  TestRandom random;
  for (int trial = 0; trial < 30; ++trial) {
    const Model model = *Model::Create({RandomResidualNet(random)});
    Predictor fused = *Predictor::Create(model, {.threads = 2});
    Predictor plain = *Predictor::Create(model, {.threads = 1, .optimize = false});
    for (const int64_t batch : {1, 0, 3}) {
      const Shape shape = {batch, random.Between(1, 7), 5, kInt8Channels};
      const std::vector<NamedTensor> request = {
          {"x", *Tensor::Of<float>(shape, random.Floats(shape.count()))}};
      const Tensor got = fused.Run(request).value()[0].tensor;
      const Tensor want = plain.Run(request).value()[0].tensor;
      ASSERT_TRUE(std::ranges::equal(got.values<float>(), want.values<float>())) << trial;
    }
  }
}

TEST(FuseInt8SumsTest, TakesOnlyAResultThatNothingElseReads) {
  const std::vector<Argument> nhwc = {{.name = "order", .s = "NHWC"}};
  const Environment environment;
  Graph graph(std::make_shared<NetDefinition>(
                  NetDefinition{{{"Int8Conv", {"x", "w", "b"}, {"shared"}, nhwc},
                                 {"Int8Sum", {"shared", "x"}, {"s"}},
                                 {"Int8Conv", {"s", "w", "b"}, {"private"}, nhwc},
                                 {"Int8SumRelu", {"shared", "private"}, {"y"}}}}),
              environment);
  graph.outputs = {graph.Final("y")};
  ValueMap<int> uses = Prune(graph);
  FuseInt8Sums(graph, uses);
  Prune(graph);
  std::vector<std::string> types;
  for (const Node& node : graph.nodes) types.push_back(node.type());
  EXPECT_EQ(types, (std::vector<std::string>{"Int8Conv", "Int8Sum", "Int8ConvSum"}));
}

}  // namespace
}  // namespace doppio
