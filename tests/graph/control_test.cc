// What one recorded run cannot show of the control operators: limits, and running again.

#include "doppio/operators/from_proto.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

class Control : public testing::Test {
 protected:
  absl::Status Create(std::string_view text) {
    return workspace_.CreateNet(ParseNet(Cat("name: 'net' ", text)).value());
  }
  absl::Status Run() { return workspace_.RunNet("net"); }

  template <typename T>
  void Feed(const std::string& name, Shape shape, std::initializer_list<T> values) {
    ASSERT_TRUE(workspace_.FeedBlob(name, Tensor::Of(std::move(shape), values).value()).ok());
  }
  std::vector<float> RunAndFetch(const std::string& name) {
    EXPECT_EQ(Run(), absl::OkStatus());
    const Tensor tensor = workspace_.FetchBlob(name).value();
    return {tensor.values<float>().begin(), tensor.values<float>().end()};
  }

  std::vector<std::string> log_;
  Workspace workspace_{
      {.environment = {.max_loop_iterations = 50,
                       .log = [&](std::string_view line) { log_.emplace_back(line); }},
       .threads = 1}};
};

std::string Nest(std::string_view type, std::string_view argument, std::string_view body) {
  return Cat("op { type: '", type, "' input: 'go' arg { name: '", argument, "' n { ", body, "}}}");
}

TEST_F(Control, EndlessLoopIsAnError) {
  Feed("go", {}, {true});
  ASSERT_EQ(Create(Nest("While", "loop_net", "")), absl::OkStatus());
  EXPECT_TRUE(IsRefusal(Run(), "not ended after 50 iterations"));
  Feed("go", {}, {false});
  EXPECT_EQ(Run(), absl::OkStatus());
}

TEST_F(Control, ALoopThatUpdatesABlobInPlaceSparesItsEarlierValues) {
  Feed("go", {}, {true});
  Feed<float>("x", {1}, {0});
  Feed<float>("one", {1}, {1});
  Feed<float>("limit", {1}, {0});
  ASSERT_EQ(Create(Cat(R"(op { type: "Copy" input: "x" output: "first" }
                          op { type: "EQ" input: ["one", "one"] output: "go" })",
                       Nest("While", "loop_net", R"(
                          op { type: "Add" input: ["x", "one"] output: "x" }
                          op { type: "LT" input: ["x", "limit"] output: "go" })"))),
            absl::OkStatus());
  for (const float limit : {5, 10, 15, 20}) {
    Feed("limit", {1}, {limit});
    EXPECT_EQ(RunAndFetch("first"), std::vector{limit - 5});
    EXPECT_EQ(*workspace_.FetchBlob("x")->data<float>(), limit);
  }
}

TEST_F(Control, NestedLoopsShareOneLimit) {
  Feed("go", {}, {true});
  Feed<int64_t>("nine", {}, {9});
  ASSERT_EQ(Create(Nest("While", "loop_net", R"(
      op { type: "ONNXWhile" input: ["nine", "go"] arg { name: "has_trip_count" i: 1 }
           arg { name: "body" n { external_input: ["i", "c"] external_output: "c"
                                  op { type: "Print" input: "i" } } } })")),
            absl::OkStatus());
  EXPECT_TRUE(IsRefusal(Run(), "not ended"));
  ASSERT_EQ(log_.size(), 45);
  EXPECT_EQ(log_[8], "'i' is int64[]: 8");
}

TEST_F(Control, NestingIsLimited) {
  auto net = std::make_shared<NetDefinition>();
  for (int level = 0; level < 200; ++level) {
    const OperatorDefinition branch = {"If", {"go"}, {}, {{.name = "then_net", .net = net}}};
    net = std::make_shared<NetDefinition>(NetDefinition{.operators = {branch}});
  }
  Feed("go", {}, {true});
  EXPECT_TRUE(IsRefusal(workspace_.RunNetOnce(*net), "nested more than 32 deep"));
}

TEST_F(Control, BranchSeesWeightsThatChangedWhileItWasNotTaken) {
  Feed("go", {}, {true});
  Feed<float>("x", {1, 1}, {3});
  Feed<float>("w", {1, 1}, {1});
  Feed<float>("b", {1}, {0});
  const std::string product = R"(op { type: "FC" input: ["x", "w", "b"] output: "y" })";
  ASSERT_EQ(Create(Nest("If", "then_net", Nest("If", "then_net", product))), absl::OkStatus());
  EXPECT_EQ(RunAndFetch("y"), std::vector<float>{3});
  Feed("go", {}, {false});
  for (const float weight : {2.0F, 5.0F}) {
    Feed("w", {1, 1}, {weight});
    EXPECT_EQ(RunAndFetch("y"), std::vector<float>{3});
  }
  Feed("go", {}, {true});
  EXPECT_EQ(RunAndFetch("y"), std::vector<float>{15});
}

TEST_F(Control, AliasSeesAnInPlaceWriteInABranch) {
  Feed("go", {}, {true});
  Feed<float>("x", {1}, {3});
  ASSERT_EQ(Create(R"(op { type: "Alias" input: "x" output: "same" } )" +
                   Nest("If", "then_net", R"(op { type: "Sqr" input: "x" output: "x" })")),
            absl::OkStatus());
  EXPECT_EQ(RunAndFetch("same"), std::vector<float>{9});
}

TEST_F(Control, RecurrentNetworkFollowsChangingSizes) {
  Feed<float>("x", {3, 1, 1}, {1, 2, 3});
  Feed<float>("start", {1}, {10});
  ASSERT_EQ(
      Create(R"(op { type: "RecurrentNetwork" input: ["x", "start"] output: ["sums", "scratch"]
      arg { name: "step_net" n { op { type: "Add" input: ["old", "x_t"] output: "new" } } }
      arg { name: "recurrent_states" strings: "h" }
      arg { name: "initial_recurrent_state_ids" ints: 1 }
      arg { name: "link_internal" strings: ["old", "new", "x_t"] }
      arg { name: "link_external" strings: ["h", "h", "x"] }
      arg { name: "link_offset" ints: [0, 1, 0] }
      arg { name: "alias_src" strings: "h" } arg { name: "alias_dst" strings: "sums" }
      arg { name: "alias_offset" ints: 1 } })"),
      absl::OkStatus());
  EXPECT_EQ(RunAndFetch("sums"), (std::vector<float>{11, 13, 16}));
  Feed<float>("x", {3, 1, 1}, {3, 2, 1});
  EXPECT_EQ(RunAndFetch("sums"), (std::vector<float>{13, 15, 16}));
  Feed<float>("x", {2, 2, 1}, {1, 2, 3, 4});
  EXPECT_EQ(RunAndFetch("sums"), (std::vector<float>{11, 12, 14, 16}));
  Feed<float>("x", {0, 2, 1}, {});
  EXPECT_EQ(RunAndFetch("sums"), std::vector<float>{});
  Feed<float>("x", {1, 1, 2}, {1, 2});
  EXPECT_TRUE(IsRefusal(Run(), "at step 0: state 'h'"));
}

}  // namespace
}  // namespace doppio
