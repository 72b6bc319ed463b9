// What a model is found to need: its inputs, its missing blobs, and the operators that must run.

#include "doppio/graph/predictor.h"
#include "doppio/operators/from_proto.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

class Needs : public testing::Test {
 protected:
  Model Make(std::string_view predict_net, std::string_view init_net = "") {
    return Model::Create({.predict_net = ParseNet(predict_net).value(),
                          .init_net = ParseNet(init_net).value()},
                         {.log = [this](std::string_view line) { log_.emplace_back(line); }})
        .value();
  }

  // Feeds `x`, and asks for `y`.
  static absl::Status Run(const Model& model) {
    const NamedTensor x = {"x", TensorOf<float>({1, 1, 1}, {-2})};
    const std::string y = "y";
    return Predictor::Create(model, {.threads = 1})->Run({&x, 1}, {&y, 1}).status();
  }

  // Computes `y`, and then has a branch that `y` does not depend on.
  absl::Status RunWithSpareBranch(std::string_view body) {
    return Run(Make(Cat(R"(op { type: "Abs" input: "x" output: "y" }
                           op { type: "EQ" input: ["x", "x"] output: "go" }
                           op { type: "If" input: "go" arg { name: "then_net" n { )",
                        body, "} } }")));
  }

  std::vector<std::string> log_;
};

TEST_F(Needs, APlaceholderIsFoundBeforeUnknownOperators) {
  const Model model = Make(R"(op { type: "Novel" input: ["x", "w"] output: "h" }
                              op { type: "Iter" input: "count" output: "count" }
                              op { type: "Relu" input: "h" output: "y" })",
                           R"(op { type: "ConstantFill" output: "w" }
                              op { type: "ConstantFill" output: "count" }
                              op { type: "ConstantFill" output: "x" })");
  EXPECT_EQ(model.inputs(), std::vector<std::string>{"x"});
  EXPECT_TRUE(IsRefusal(Run(model), "unknown operators: 'Novel'"));
}

TEST_F(Needs, MissingBlobsShareTheirReason) {
  const Model model = Make(R"(op { type: "Sum" input: ["x", "a", "b", "c"] output: "y" })",
                           R"(op { type: "Novel" output: ["a", "c"] })");
  EXPECT_TRUE(IsRefusal(Run(model),
                        "'b' (read by operator 0 (Sum)), "
                        "'a' and 'c' (the init net makes it with the unknown operator 'Novel')"));
}

TEST_F(Needs, ASpareBranchRunsOnlyForItsSideEffects) {
  constexpr std::string_view kFails = R"(op { type: "Reshape" input: "x" output: ["z", "old"]
                                              arg { name: "shape" ints: 7 } })";
  EXPECT_EQ(RunWithSpareBranch(kFails), absl::OkStatus());
  EXPECT_EQ(RunWithSpareBranch(R"(op { type: "Novel" input: "x" output: "z" })"), absl::OkStatus());
  EXPECT_EQ(RunWithSpareBranch(R"(op { type: "If" input: "go" arg { name: "then_net" n {
                                     op { type: "Negative" input: "x" output: "z" }
                                     op { type: "Print" input: "z" } } } })"),
            absl::OkStatus());
  EXPECT_EQ(log_, std::vector<std::string>{"'z' is float32[1, 1, 1]: 2"});
}

}  // namespace
}  // namespace doppio
