#include <gmock/gmock.h>

#include "doppio/graph/workspace.h"
#include "tests/support/nets.h"

namespace doppio {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Aliases : public testing::Test {
 protected:
  // A net in which 'y' is an alias of 'a', a copy of the input, when `rest` begins.
  static std::vector<OperatorDefinition> NetWith(std::vector<OperatorDefinition> rest) {
    rest.insert(rest.begin(), {{"Copy", {"x"}, {"a"}}, {"Alias", {"a"}, {"y"}}});
    return rest;
  }

  std::vector<float> Result(std::vector<OperatorDefinition> rest, const std::string& output) {
    Predictor predictor = PredictorOf(ModelOf(NetWith(std::move(rest)), {}, environment_));
    return FloatsOf(RunWith(predictor, {{"x", VectorOf<float>({-1})}}, {output}).value()[0].tensor);
  }

  std::vector<std::string> warnings_;
  Environment environment_ = {.log = [this](auto line) { warnings_.emplace_back(line); }};
};

TEST_F(Aliases, ShowLaterWritesInPlace) {
  const std::vector<OperatorDefinition> rest = {{"Copy", {"a"}, {"z"}},
                                                {"StopGradient", {"a"}, {"a"}},
                                                {"Relu", {"a"}, {"a"}},
                                                {"Exp", {"y"}, {"e"}}};
  EXPECT_THAT(Result(rest, "y"), ElementsAre(0));
  EXPECT_THAT(Result(rest, "z"), ElementsAre(-1));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Aliases, OutliveAFreedOriginal) {
  EXPECT_THAT(Result({{"Free", {"a"}, {"a"}}, {"Exp", {"x"}, {"a"}}}, "y"), ElementsAre(-1));
  EXPECT_THAT(Result({{"Free", {"y"}, {"y"}}}, "a"), ElementsAre(-1));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Aliases, KeepTheirValueWithAWarningIfTheOriginalIsReplaced) {
  EXPECT_THAT(Result({{"Abs", {"x"}, {"a"}}, {"Add", {"y", "y"}, {"z"}}}, "z"), ElementsAre(-2));
  EXPECT_THAT(warnings_, ElementsAre(AllOf(HasSubstr("'y'"), HasSubstr("operator 2 (Abs)"))));
}

TEST_F(Aliases, WarnOfAWriteInPlaceInAnotherShape) {
  Result({{"ExpandDims", {"a"}, {"a"}, {IntsArgument("dims", {0})}},
          {"Relu", {"a"}, {"a"}},
          {"Exp", {"y"}, {"z"}}},
         "z");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("operator 3 (Relu)")));
}

TEST_F(Aliases, WarnOfAnOriginalThatGrows) {
  Result({{"Append", {"a", "x"}, {"a"}}, {"Exp", {"y"}, {"z"}}}, "z");
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("operator 2 (Append)")));
}

TEST_F(Aliases, NeedNoWarningUnlessTheyAreUsedAfterTheWrite) {
  EXPECT_THAT(Result({{"Abs", {"y"}, {"z"}}, {"Exp", {"z"}, {"a"}}}, "z"), ElementsAre(1));
  EXPECT_THAT(Result({{"Abs", {"x"}, {"a"}}, {"Alias", {"a"}, {"y"}}}, "y"), ElementsAre(1));
  EXPECT_THAT(warnings_, IsEmpty());
}

TEST_F(Aliases, WarnInAWorkspaceToo) {
  Workspace workspace({.environment = environment_});
  ASSERT_TRUE(workspace.FeedBlob("x", VectorOf<float>({-1})).ok());
  ASSERT_TRUE(workspace.RunNetOnce({NetWith({{"Abs", {"x"}, {"a"}}}), {"x"}, {"y"}}).ok());
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("'y'")));
}

}  // namespace
}  // namespace doppio
