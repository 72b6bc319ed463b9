#include "doppio/graph/name_index.h"

#include <gtest/gtest.h>

#include "doppio/base/text.h"

namespace doppio {
namespace {

TEST(NameIndex, KeepsEachNamesNumberAsItGrows) {
  constexpr int kCount = 5000;
  NameIndex index;
  for (int i = 0; i < kCount; ++i) {
    ASSERT_EQ(index.Find(Cat("blob ", i)), std::nullopt);
    ASSERT_EQ(index.Add(Cat("blob ", i)), i);
    ASSERT_EQ(index.Add(Cat("blob ", i / 2)), i / 2);
  }
  EXPECT_EQ(index.size(), kCount);
  for (int i = 0; i < kCount; ++i) ASSERT_EQ(index.Find(Cat("blob ", i)), i);
}

TEST(NameIndex, TakesAnyBytesAsAName) {
  NameIndex index;
  EXPECT_EQ(index.Find(""), std::nullopt);
  EXPECT_EQ(index.Add(""), 0);
  EXPECT_EQ(index.Add(std::string(1, '\0')), 1);
  EXPECT_EQ(index.Find(""), 0);
}

}  // namespace
}  // namespace doppio
