#include "doppio/graph/workspace.h"

#include "doppio/base/memory_limit.h"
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

// The memory that a net's blobs take after `runs` runs.
size_t BytesAfter(int runs, const OperatorDefinition& definition) {
  Workspace workspace;
  EXPECT_TRUE(workspace.FeedBlob("x", Counting({1000})).ok());
  EXPECT_TRUE(workspace.RunOperatorOnce({"GE", {"x", "x"}, {"mask"}}).ok());
  EXPECT_TRUE(workspace.CreateNet({.operators = {definition}, .name = "net"}).ok());
  for (int i = 0; i < runs; ++i) EXPECT_TRUE(workspace.RunNet("net").ok());
  return MemoryInUse();
}

TEST(Workspace, ABlobThatNobodyElseHoldsHasOneBuffer) {
  for (const OperatorDefinition& definition :
       {OperatorDefinition{"Sqr", {"x"}, {"y"}}, {"BooleanMask", {"x", "mask"}, {"y"}}}) {
    EXPECT_EQ(BytesAfter(4, definition), BytesAfter(1, definition)) << definition.type;
  }
}

TEST(Workspace, WhatOthersHaveOfABlobOutlastsItsNextValue) {
  Workspace workspace;
  Feed(workspace, "one", {1, 1}, 1);
  Feed(workspace, "b", {1}, 0);
  Feed(workspace, "x", {1, 1}, 0);
  ASSERT_TRUE(workspace.CreateNet({.operators = {{"Sqr", {"x"}, {"w"}}}, .name = "write"}).ok());
  ASSERT_TRUE(
      workspace.CreateNet({.operators = {{"FC", {"one", "w", "b"}, {"y"}}}, .name = "read"}).ok());
  for (const float x : {1, 2, 3, 4, 5}) {
    Feed(workspace, "x", {1, 1}, x);
    ASSERT_TRUE(workspace.RunNet("write").ok());
    if (x == 2) {
      ASSERT_TRUE(workspace.RunOperatorOnce({"Copy", {"w"}, {"kept"}}).ok());
    }
    ASSERT_TRUE(workspace.RunNet("read").ok());
    EXPECT_EQ(Fetch(workspace, "y"), x * x);
  }
  EXPECT_EQ(Fetch(workspace, "kept"), 4);
}

TEST(Workspace, AFailedRunLeavesNoBlobInAShapeThatItsElementsDoNotHave) {
  Workspace workspace;
  const auto run = [&](int64_t size, int32_t removed, int32_t picked) {
    EXPECT_TRUE(workspace.FeedBlob("x", Counting({size})).ok());
    EXPECT_TRUE(workspace.FeedBlob("removed", TensorOf<int32_t>({1}, {removed})).ok());
    EXPECT_TRUE(workspace.FeedBlob("picked", TensorOf<int32_t>({1}, {picked})).ok());
    return workspace.RunNet("net").ok();
  };
  for (const char* name : {"x", "removed", "picked"}) workspace.CreateBlob(name);
  ASSERT_TRUE(workspace
                  .CreateNet({.operators = {{"Negative", {"x"}, {"negated"}},
                                            {"RemoveDataBlocks", {"x", "removed"}, {"rest"}},
                                            {"Gather", {"rest", "picked"}, {"y"}}},
                              .name = "net"})
                  .ok());
  const auto floats = [&](const char* name) { return FloatsOf(workspace.FetchBlob(name).value()); };
  ASSERT_TRUE(run(3, 0, 1));
  ASSERT_FALSE(run(50, 99, 1));
  EXPECT_THAT(floats("rest"), testing::ElementsAre(1, 2));
  ASSERT_TRUE(run(3, 0, 1));
  ASSERT_FALSE(run(50, 0, 99));
  EXPECT_THAT(floats("negated"), testing::ElementsAre(0, -1, -2));
  EXPECT_TRUE(IsRefusal(workspace.FetchBlob("rest").status(), "holds nothing"));
  EXPECT_THAT(floats("y"), testing::ElementsAre(2));
  ASSERT_TRUE(run(3, 1, 0));
  EXPECT_THAT(floats("rest"), testing::ElementsAre(0, 2));
}

TEST(Workspace, ANetFollowsAShapeThatIsFedAgain) {
  Workspace workspace;
  ASSERT_TRUE(workspace.FeedBlob("x", Counting({6})).ok());
  workspace.CreateBlob("shape");
  ASSERT_TRUE(
      workspace.CreateNet({.operators = {{"Reshape", {"x", "shape"}, {"y", "old"}}}, .name = "net"})
          .ok());
  for (const int64_t rows : {2, 3}) {
    ASSERT_TRUE(workspace.FeedBlob("shape", Tensor::Of<int64_t>({2}, {rows, -1}).value()).ok());
    for (int i = 0; i < 2; ++i) ASSERT_TRUE(workspace.RunNet("net").ok());
    EXPECT_EQ(workspace.FetchBlob("y")->shape(), (Shape{rows, 6 / rows}));
  }
}

TEST(Workspace, ANetFindsBlobsThatWereRemovedOrMadeSinceItsLastRun) {
  Workspace parent;
  Workspace child({.parent = &parent});
  Feed(child, "x", {1}, 2);
  ASSERT_TRUE(child.CreateNet({.operators = {{"Sqr", {"x"}, {"y"}}}, .name = "net"}).ok());
  ASSERT_TRUE(child.RunNet("net").ok());
  ASSERT_TRUE(child.RemoveBlob("x") && child.RemoveBlob("y"));
  EXPECT_FALSE(child.RunNet("net").ok());
  Feed(parent, "x", {1}, 3);
  ASSERT_TRUE(child.RunNet("net").ok());
  EXPECT_EQ(Fetch(child, "y"), 9);
  ASSERT_TRUE(parent.RemoveBlob("x"));
  EXPECT_FALSE(child.RunNet("net").ok());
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
