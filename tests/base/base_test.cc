#include <gtest/gtest.h>

#include <filesystem>

#include "doppio/base/file.h"
#include "doppio/base/integers.h"
#include "tests/support/scratch_folder.h"

namespace doppio {
namespace {

TEST(Text, JoinsMixedParts) {
  EXPECT_EQ(Cat("a", std::string("b"), 'c', -1, uint8_t{2}, 0.5F), "abc-120.5");
  const std::string names[] = {"a", "b", "c"};
  EXPECT_EQ(QuoteAll(names), "'a', 'b' and 'c'");
  EXPECT_EQ(QuoteAll(names, 1), "'a' and 2 more");
}

TEST(Text, KeepsNamesHarmlessOnATerminal) {
  EXPECT_EQ(Printable("caf\xc3\xa9"), "caf\xc3\xa9");
  EXPECT_EQ(Printable("\x1b[2J\n\xff\xc2\x9b\xc3"), "\\x1b[2J\\x0a\\xff\\xc2\\x9b\\xc3");
}

TEST(Integers, Saturate) {
  EXPECT_EQ(SaturatingMultiply(int64_t{1} << 40, int64_t{1} << 40), INT64_MAX);
  EXPECT_EQ(SaturatingMultiply(int64_t{1} << 40, -(int64_t{1} << 40)), INT64_MIN);
  EXPECT_EQ(SaturatingAdd(INT64_MAX, 1), INT64_MAX);
}

using File = ScratchFolderTest;

TEST_F(File, IsWrittenWholeOrNotAtAll) {
  std::filesystem::create_directories("folder/taken");
  ASSERT_TRUE(WriteFileAtomically("folder/file", "content").ok());
  EXPECT_EQ(ReadFile("folder/file").value(), "content");
  EXPECT_FALSE(WriteFileAtomically("folder/taken", "content").ok());
  EXPECT_NE(ReadFile("folder/absent").status().message().find("absent"), std::string::npos);
  EXPECT_EQ(std::filesystem::remove_all("folder"), 3);  // No draft is left.
}

}  // namespace
}  // namespace doppio
