// A test that works with files.

#ifndef DOPPIO_TESTS_SUPPORT_SCRATCH_FOLDER_H_
#define DOPPIO_TESTS_SUPPORT_SCRATCH_FOLDER_H_

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace doppio {

// Runs in an empty folder of its own. Its parent is the test's too, so ".." is safe to write to.
class ScratchFolderTest : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(mkdtemp(root_.data()), nullptr);
    std::filesystem::create_directory(root_ + "/work");
    std::filesystem::current_path(root_ + "/work");
  }

  void TearDown() override {
    std::filesystem::current_path(home_);
    std::filesystem::remove_all(root_);
  }

  // Makes any folders on the way, and returns `path`.
  static std::string Write(const std::string& path, std::string_view content) {
    std::filesystem::create_directories(std::filesystem::absolute(path).parent_path());
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

 private:
  std::filesystem::path home_ = std::filesystem::current_path();
  std::string root_ = testing::TempDir() + "doppio-XXXXXX";
};

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_SCRATCH_FOLDER_H_
