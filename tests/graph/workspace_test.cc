#include "doppio/graph/workspace.h"

#include "tests/support/nets.h"

namespace doppio {
namespace {

void Feed(Workspace& workspace, const std::string& name, const Shape& shape, float value) {
  ASSERT_TRUE(workspace.FeedBlob(name, TensorOf<float>(shape, {value})).ok());
}

float Fetch(const Workspace& workspace, const std::string& name) {
  return workspace.FetchBlob(name).value().data<float>()[0];
}

TEST(Workspace, KeepsEveryBlobAndItsState) {
  Workspace workspace;
  Feed(workspace, "count", {1}, 0);
  Feed(workspace, "one", {1}, 1);
  ASSERT_TRUE(workspace
                  .CreateNet({.operators = {{"Add", {"count", "one"}, {"count"}},
                                            {"Sqr", {"count"}, {"square"}}},
                              .name = "step"})
                  .ok());
  EXPECT_TRUE(workspace.HasBlob("square"));
  EXPECT_TRUE(IsRefusal(workspace.FetchBlob("square").status(), "holds nothing"));
  for (int i = 0; i < 3; ++i) ASSERT_TRUE(workspace.RunNet("step").ok());
  EXPECT_EQ(Fetch(workspace, "count"), 3);
  EXPECT_EQ(Fetch(workspace, "square"), 9);
  EXPECT_EQ(workspace.Blobs(), (std::vector<std::string>{"count", "one", "square"}));
}

TEST(Workspace, SeesAWeightThatIsReplacedBetweenRuns) {
  Workspace workspace;
  Feed(workspace, "x", {1, 1}, 3);
  Feed(workspace, "w", {1, 1}, 2);
  Feed(workspace, "b", {1}, 0);
  ASSERT_TRUE(
      workspace.CreateNet({.operators = {{"FC", {"x", "w", "b"}, {"y"}}}, .name = "net"}).ok());
  ASSERT_TRUE(workspace.RunNet("net").ok());
  EXPECT_EQ(Fetch(workspace, "y"), 6);
  Feed(workspace, "w", {1, 1}, 5);
  ASSERT_TRUE(workspace.RunNet("net").ok());
  EXPECT_EQ(Fetch(workspace, "y"), 15);
  ASSERT_TRUE(workspace.RunOperatorOnce({"Negative", {"w"}, {"w"}}).ok());
  ASSERT_TRUE(workspace.RunNet("net").ok());
  EXPECT_EQ(Fetch(workspace, "y"), -15);
  EXPECT_EQ(Fetch(workspace, "w"), -5);
}

TEST(Workspace, ACopyKeepsItsValueWhileTheOriginalIsUpdatedInPlace) {
  Workspace workspace;
  Feed(workspace, "count", {1}, 0);
  Feed(workspace, "one", {1}, 1);
  const OperatorDefinition add = {"Add", {"count", "one"}, {"count"}};
  ASSERT_TRUE(workspace.CreateNet({.operators = {add}, .name = "step"}).ok());
  ASSERT_TRUE(workspace
                  .CreateNet({.operators = {{"Copy", {"count"}, {"before"}},
                                            add,
                                            {"Copy", {"count"}, {"between"}},
                                            add},
                              .name = "two_steps"})
                  .ok());
  const auto run = [&](const std::string& net, int times) {
    for (int i = 0; i < times; ++i) ASSERT_TRUE(workspace.RunNet(net).ok());
  };
  run("step", 3);
  ASSERT_TRUE(workspace.RunOperatorOnce({"Copy", {"count"}, {"early"}}).ok());
  run("step", 3);
  run("two_steps", 3);
  ASSERT_TRUE(workspace.RunOperatorOnce({"Copy", {"between"}, {"kept"}}).ok());
  run("two_steps", 3);
  run("step", 3);
  EXPECT_EQ(Fetch(workspace, "early"), 3);
  EXPECT_EQ(Fetch(workspace, "kept"), 11);
  EXPECT_EQ(Fetch(workspace, "before"), 16);
  EXPECT_EQ(Fetch(workspace, "between"), 17);
  EXPECT_EQ(Fetch(workspace, "count"), 21);
}

TEST(Workspace, ReadsAndWritesItsParentsBlobs) {
  Workspace parent;
  Feed(parent, "shared", {1}, 2);
  Workspace child({.parent = &parent});
  ASSERT_TRUE(
      child.RunNetOnce({{{"Sqr", {"shared"}, {"shared"}}, {"Sqr", {"shared"}, {"own"}}}}).ok());
  EXPECT_EQ(Fetch(parent, "shared"), 4);
  EXPECT_EQ(Fetch(child, "own"), 16);
  EXPECT_FALSE(parent.HasBlob("own"));
  EXPECT_FALSE(child.RemoveBlob("shared"));
}

TEST(Workspace, RefusesWhatIsNotThere) {
  Workspace workspace;
  EXPECT_TRUE(IsRefusal(workspace.RunNet("net"), "no net 'net'"));
  EXPECT_TRUE(IsRefusal(workspace.FetchBlob("x").status(), "no blob 'x'"));
  EXPECT_TRUE(IsRefusal(workspace.RunOperatorOnce({"Relu", {"x"}, {"y"}}), "missing blobs"));
  EXPECT_TRUE(IsRefusal(workspace.RunOperatorOnce({"Warp"}), "'Warp'"));
  ASSERT_TRUE(workspace.CreateNet({.name = "net"}).ok());
  EXPECT_TRUE(IsRefusal(workspace.CreateNet({.name = "net"}), "already"));
}

}  // namespace
}  // namespace doppio
