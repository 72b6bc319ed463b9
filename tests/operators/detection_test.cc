// Detection operators where Caffe2 has no answer to record.

#include <cmath>
#include <limits>
#include <vector>

#include "doppio/operators/detection/boxes.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

using FloatList = std::vector<float>;
using IntList = std::vector<int32_t>;

Tensor OneRegion(const FloatList& row) { return TensorOf({1, std::ssize(row)}, row); }

using RegionTest = OperatorTest;

TEST_F(RegionTest, RoIPoolFTakesEachBinsMaximumAndZeroOutsideTheImage) {
  // Halved and rounded, the box covers rows 1 to 2 and columns 1 to 6, of which 1 to 3 exist.
  ASSERT_TRUE(Run("RoIPoolF", {Counting({2, 1, 4, 4}), OneRegion({1, 2, 1.5, 12, 4})},
                  {{.name = "pooled_h", .i = 2},
                   {.name = "pooled_w", .i = 3},
                   {.name = "spatial_scale", .f = 0.5}},
                  {"y", "argmax"})
                  .ok());
  EXPECT_EQ(Fetch(), (FloatList{22, 23, 0, 26, 27, 0}));
  EXPECT_EQ(Fetch<int32_t>("argmax"), (IntList{6, 7, -1, 10, 11, -1}));
}

TEST_F(RegionTest, PSRoIPoolAveragesEachBinInItsOwnChannel) {
  // Each bin is one row of two pixels. Channel c holds 8 c to 8 c + 7.
  const std::vector<Argument> arguments = {{.name = "group_size", .i = 2},
                                           {.name = "output_dim", .i = 2}};
  const Tensor region = OneRegion({0, 0, 0, 3, 1});
  ASSERT_TRUE(Run("PSRoIPool", {Counting({1, 8, 2, 4}), region}, arguments, {"y", "from"}).ok());
  EXPECT_EQ(ShapeOf(), (Shape{1, 2, 2, 2}));
  EXPECT_EQ(Fetch(), (FloatList{0.5, 10.5, 20.5, 30.5, 32.5, 42.5, 52.5, 62.5}));
  EXPECT_EQ(Fetch<int32_t>("from"), (IntList{0, 1, 2, 3, 4, 5, 6, 7}));
  EXPECT_TRUE(IsRefusal(RunAgain({Counting({1, 7, 2, 4})}), "need 8 channels, not 7"));
}

TEST_F(RegionTest, SampleAsKeepsTheItemsWithPositiveLabels) {
  ASSERT_TRUE(Run("SampleAs", {Counting({4, 2}), TensorOf<int32_t>({4}, {0, 3, -1, 1})}).ok());
  EXPECT_EQ(Fetch(), (FloatList{2, 3, 6, 7}));
  ASSERT_TRUE(RunAgain({Counting({1, 2}), TensorOf<int32_t>({1}, {0})}).ok());
  EXPECT_EQ(ShapeOf(), (Shape{0, 2}));
}

TEST_F(RegionTest, BadRegionsAreRefusedWithTheirNumbers) {
  const Tensor x = Counting({1, 1, 4, 4});
  EXPECT_TRUE(IsRefusal(Run("RoIAlign", {x, OneRegion({3, 0, 0, 1, 1})}), "is in image 3"));
  EXPECT_TRUE(
      IsRefusal(Run("RoIAlign", {x, OneRegion({2, 0, 1, 1})}, {{.name = "aligned", .i = 1}}),
                "negative size -1 by 1"));
  EXPECT_TRUE(IsRefusal(Run("RoIAlignRotated", {x, OneRegion({0, 0, 1e9, 1e9, 0})}),
                        "far more than the whole feature map"));
}

TEST_F(RegionTest, ProposalsWithNanScoresRankLast) {
  const float nan = std::numeric_limits<float>::quiet_NaN();
  ASSERT_TRUE(
      Run("GenerateProposals",
          {TensorOf<float>({1, 1, 1, 3}, {nan, 1, 2}), TensorOf({1, 4, 1, 3}, FloatList(12)),
           OneRegion({99, 99, 1}), OneRegion({0, 0, 15, 15})},
          {{.name = "pre_nms_topN", .i = 2}}, {"rois", "y"})
          .ok());
  EXPECT_EQ(Fetch("rois"), (FloatList{0, 32, 0, 47, 15, 0, 16, 0, 31, 15}));
}

TEST(RotatedBoxes, IntersectInTheirCommonArea) {
  const Box square = {5, 5, 2, 2, 10};
  EXPECT_NEAR(RotatedIntersection(square, square), 4, 1e-5);
  EXPECT_NEAR(RotatedIntersection(square, {5, 5, 2, 2, 55}), 8 * (std::sqrt(2) - 1), 1e-5);
  // A bar at 45 degrees rises to the right.
  const Box bar = {0, 0, 20, 3, 45};
  EXPECT_NEAR(RotatedIntersection(bar, {4, -4, 1, 1, 0}), 1, 1e-5);
  EXPECT_EQ(RotatedIntersection(bar, {4, 4, 1, 1, 0}), 0);
}

}  // namespace
}  // namespace doppio
