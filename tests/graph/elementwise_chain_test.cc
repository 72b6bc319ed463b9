#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/predictor.h"
#include "doppio/operators/elementwise/chain.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

// Each operator reads the one before, and perhaps any earlier blob or one of the inputs a, b and c.
NetDefinition RandomChain(TestRandom& random) {
  const std::vector<std::string> unary = {"Tanh", "Relu", "Sigmoid", "Negative",
                                          "Gelu", "Sin",  "Sum"};
  const std::vector<std::string> binary = {"Add", "Sub", "Mul", "Div"};
  const std::vector<std::string> variadic = {"Sum", "Mean", "Max", "SumRelu"};
  const auto pick = [&](const std::vector<std::string>& all) {
    return all[random.Between(0, std::ssize(all) - 1)];
  };

  NetDefinition net{.operators = {{"Add", {"a", "b"}, {"t"}}, {"Mul", {"c", "t"}, {"t0"}}}};
  std::vector<std::string> made = {"t0"};
  for (int64_t left = random.Between(0, 40); left > 0; --left) {
    OperatorDefinition next{pick(unary), {made.back()}};
    if (random.OneIn(2)) {
      next = {pick(binary), {made.back(), random.OneIn(2) ? pick(made) : pick({"a", "b", "c"})}};
      if (random.OneIn(2)) std::swap(next.inputs[0], next.inputs[1]);
    } else if (random.OneIn(3)) {
      next = {pick(variadic), {pick(made), made.back(), pick(made)}};
    }
    made.push_back(Cat("t", made.size()));
    next.outputs = {made.back()};
    net.operators.push_back(next);
  }
  net.external_outputs = {made.back()};
  if (made.size() > 1 && random.OneIn(3)) net.external_outputs.push_back(made[made.size() / 2 - 1]);
  return net;
}

std::vector<NamedTensor> RandomRequest(TestRandom& random, const std::vector<Shape>& shapes) {
  std::vector<NamedTensor> request;
  for (const Shape& shape : shapes) {
    const Guarded<float> values = random.Floats(shape.count());
    request.push_back(
        {{static_cast<char>('a' + request.size())}, *Tensor::Of<float>(shape, values)});
  }
  return request;
}

// NaNs may differ in their payload.
bool HaveSameBits(const Tensor& a, const Tensor& b) {
  return a.spec() == b.spec() &&
         std::ranges::equal(a.values<float>(), b.values<float>(), [](float x, float y) {
           return std::isnan(x) ? std::isnan(y) : x == y && std::signbit(x) == std::signbit(y);
         });
}

TEST(ElementwiseChainTest, GivesTheSameBitsAsItsMembersAtAnySize) {
  // The first request is the one that the graph is compiled for. Later ones need broadcasting.
  const std::vector<std::vector<Shape>> requests = {
      {{2, 9}, {2, 9}, {1, 1}}, {{3, 401}, {1, 1}, {3, 401}}, {{4, 1}, {1, 5}, {4, 5}},
      {{1, 1}, {1, 1}, {2, 3}}, {{0, 3}, {0, 3}, {1, 1}},     {{1, 7}, {6, 7}, {6, 1}},
      {{1, 1}, {1, 1}, {1, 1}}};
  TestRandom random;
  for (int trial = 0; trial < 40; ++trial) {
    const Model model = *Model::Create({RandomChain(random)});
    Predictor fused = *Predictor::Create(model, {.threads = 2});
    Predictor plain = *Predictor::Create(model, {.threads = 1, .optimize = false});
    for (const std::vector<Shape>& shapes : requests) {
      const std::vector<NamedTensor> request = RandomRequest(random, shapes);
      const std::vector<NamedTensor> got = fused.Run(request).value();
      const std::vector<NamedTensor> want = plain.Run(request).value();
      for (size_t i = 0; i < want.size(); ++i) {
        ASSERT_TRUE(HaveSameBits(got[i].tensor, want[i].tensor))
            << "trial " << trial << ", a is " << ToString(shapes[0]);
      }
    }
  }
}

TEST(ElementwiseChainTest, EndsWhereAResultIsNeededOutside) {
  const Environment environment;
  Graph graph(std::make_shared<NetDefinition>(NetDefinition{{{"Tanh", {"x"}, {"t"}},
                                                             {"Mul", {"t", "x"}, {"kept"}},
                                                             {"Relu", {"kept"}, {"r"}},
                                                             {"Sub", {"r", "kept"}, {"y"}}}}),
              environment);
  graph.inputs = {graph.Initial("x")};
  graph.outputs = {graph.Final("kept"), graph.Final("y")};
  for (Value* value : {graph.inputs[0], graph.Final("t"), graph.Final("kept"), graph.Final("r"),
                       graph.Final("y")}) {
    value->spec = TensorSpec({8}, DType::kFloat);
  }
  ValueMap<int> uses = Prune(graph);
  FuseElementwiseChains(graph, uses);
  Prune(graph);
  ASSERT_EQ(graph.nodes.size(), 2);
  for (const Node& node : graph.nodes) EXPECT_EQ(node.type(), chain::kType);
}

}  // namespace
}  // namespace doppio
