// What the recorded cases cannot show: messages, randomness, and sharing between threads.

#include <algorithm>
#include <numeric>
#include <thread>
#include <vector>

#include "doppio/operators/feature/objects.h"
#include "tests/support/operator_fixture.h"

namespace doppio {
namespace {

class Embedding : public OperatorTest {
 protected:
  const Tensor table_ = TensorOf<float>({3, 1}, {1, 10, 100});
};

TEST_F(Embedding, NamesTheBadIndexOrLength) {
  EXPECT_TRUE(IsRefusal(Run("SparseLengthsSum", {table_, VectorOf({0, 7}), VectorOf({2})}),
                        "the index 7 at position 1 is out of range for 3 rows"));
  EXPECT_TRUE(IsRefusal(RunAgain({table_, VectorOf({0, 1}), VectorOf({3})}),
                        "the lengths add up to 3, but there are 2 indices"));
  EXPECT_TRUE(IsRefusal(RunAgain({table_, VectorOf({0, 1}), VectorOf({3, -1})}),
                        "the length -1 at position 1 is negative"));
  EXPECT_TRUE(IsRefusal(Run("SparseLengthsPositionalWeightedSum",
                            {table_, VectorOf<float>({1}), VectorOf({0, 1}), VectorOf({2})}),
                        "a bag of length 2 has only 1 weights"));
  const Tensor fused = TensorOf({1, 9}, std::vector<uint8_t>(9));
  EXPECT_TRUE(IsRefusal(Run("SparseLengthsSum8BitRowwiseSparse",
                            {fused, VectorOf({1}), VectorOf({1}), VectorOf({-1, 4})}),
                        "the index 1 maps to 4, which is out of range for 1 rows"));
}

TEST_F(Embedding, FollowsTheNumberOfIndices) {
  ASSERT_TRUE(Run("SparseLengthsSum", {table_, VectorOf({2}), VectorOf({0, 1})}).ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{0, 100}));
  ASSERT_TRUE(RunAgain({table_, VectorOf({0, 1, 1, 2}), VectorOf({3, 1})}).ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{21, 100}));
  // Caffe2 ignores the lengths where there are no indices.
  ASSERT_TRUE(RunAgain({table_, VectorOf({}), VectorOf({3, 1})}).ok());
  EXPECT_EQ(Fetch(), (std::vector<float>{0, 0}));
}

TEST_F(Embedding, StochasticRoundingIsRightOnAverage) {
  std::vector<float> row(4000, 0.25F);
  row[0] = 0;
  row[1] = 1;
  ASSERT_TRUE(Run("FloatToFusedRandRowwiseQuantized", {TensorOf({1, 4000}, row)},
                  {{.name = "bitwidth", .i = 1}})
                  .ok());
  ASSERT_TRUE(
      Run("FusedRandRowwiseQuantizedToFloat", {TensorOf(ShapeOf(), Fetch<uint8_t>())}).ok());
  // The standard deviation is 27.
  EXPECT_NEAR(std::ranges::count(Fetch(), 1.0F), 1000, 200);
}

TEST(Index, GivesThreadsTheSameIdForAKey) {
  std::vector<int64_t> keys(500);
  std::iota(keys.begin(), keys.end(), -100);
  const Tensor shared_keys = VectorOf(keys);
  Index index(DType::kInt64, Index::kDefaultCapacity);
  std::vector ids(4, std::vector<int64_t>(keys.size()));
  std::vector<std::thread> threads;
  threads.reserve(ids.size());
  for (std::vector<int64_t>& found : ids) {
    threads.emplace_back([&] { EXPECT_TRUE(index.Lookup(shared_keys, found.data()).ok()); });
  }
  for (std::thread& thread : threads) thread.join();

  std::vector<int64_t> want(keys.size());
  std::iota(want.begin(), want.end(), 1);
  for (const std::vector<int64_t>& found : ids) EXPECT_EQ(found, want);
  EXPECT_EQ(index.size(), 501);
}

TEST(Index, KeepsItsKeysWhenALoadFails) {
  Index index(DType::kInt32, 10);
  ASSERT_TRUE(index.Load(VectorOf({5, 6})).ok());
  EXPECT_TRUE(IsRefusal(index.Load(VectorOf({1, 2, 1})), "the key '1' occurs twice"));
  EXPECT_TRUE(std::ranges::equal(index.Keys()->values<int32_t>(), std::vector{5, 6}));
}

TEST(Map, PairsEachKeyWithItsFirstValue) {
  const auto map = Map::Create(VectorOf({4, 9, 4}), VectorOf<int64_t>({40, 90, 41})).value();
  ASSERT_EQ(map->keys().count(), 2);
  for (int i = 0; i < 2; ++i) {
    EXPECT_EQ(map->values().data<int64_t>()[i], 10 * map->keys().data<int32_t>()[i]);
  }
}

}  // namespace
}  // namespace doppio
