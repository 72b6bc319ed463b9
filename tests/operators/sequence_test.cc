// Sequence operators where Caffe2 has no answer to record.

#include <vector>

#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

using SequenceTest = OperatorTest;

TEST_F(SequenceTest, PositionZeroIsEncodedAsTheSineAndCosineOfZero) {
  ASSERT_TRUE(Run("SinusoidPositionEncoding", {TensorOf<int32_t>({1, 1}, {0})},
                  {{.name = "embedding_size", .i = 3}})
                  .ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{0, 1, 0}));
}

TEST_F(SequenceTest, EmptySequencesArePackedAsPaddingAlone) {
  ASSERT_TRUE(Run("PackSegments", {TensorOf<int32_t>({2}, {0, 0}), Counting({0})},
                  {{.name = "max_length", .i = 2}})
                  .ok());
  EXPECT_EQ(Fetch(), std::vector<float>(4, 0));
}

TEST_F(SequenceTest, RemovePaddingRefusesASequenceShorterThanItsPadding) {
  EXPECT_TRUE(IsRefusal(Run("RemovePadding", {Counting({5}), TensorOf<int32_t>({2}, {4, 1})}),
                        "sequence 1 has 1 rows"));
}

}  // namespace
}  // namespace doppio
