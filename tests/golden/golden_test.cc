// One test for each operator that has recorded cases, named FAMILY.OPERATOR, and the same under
// TestDevice/ and Cuda/.

#include <gtest/gtest.h>

#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "doppio/base/file.h"
#include "doppio/context/backend.h"
#include "doppio/graph/builtins.h"
#include "tests/golden/recorded_case.h"
#include "tests/golden/replay.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/test_device.h"

namespace doppio::golden {
namespace {

const std::vector<RecordedCase>& AllCases() {
  static const std::vector<RecordedCase> cases = ReadRecordedCases().value();
  return cases;
}

// Works in a folder of its own, since cases of `Save` write files.
class ReplayTest : public ScratchFolderTest {
 public:
  ReplayTest(std::vector<RecordedCase> cases, Device device)
      : cases_(std::move(cases)), device_(device) {}

 protected:
  void TestBody() override {
    constexpr std::pair<Route, const char*> kRoutes[] = {{Route::kAsWritten, "as written"},
                                                         {Route::kOptimized, "optimized"},
                                                         {Route::kAsWeights, "as weights"},
                                                         {Route::kWorkspace, "in a workspace"}};
    for (size_t i = 0; i < cases_.size(); ++i) {
      for (const auto& [route, description] : kRoutes) {
        const absl::Status status =
            Replay(cases_[i], cases_[(i + 1) % cases_.size()], route, device_);
        if (status.ok()) continue;
        ADD_FAILURE() << cases_[i].name << ", " << description << ": " << status.message();
        break;
      }
    }
  }

 private:
  std::vector<RecordedCase> cases_;
  Device device_;
};

void RegisterOperatorTests(const std::string& prefix, Device device) {
  std::map<std::pair<std::string, std::string>, std::vector<RecordedCase>> groups;
  for (const RecordedCase& recorded : AllCases()) {
    groups[{recorded.family, recorded.type}].push_back(recorded);
  }
  for (const auto& [key, group] : groups) {
    testing::RegisterTest((prefix + key.first).c_str(), key.second.c_str(), nullptr, nullptr,
                          __FILE__, __LINE__,
                          [cases = group, device] { return new ReplayTest(cases, device); });
  }
}

// The operators that tested_elsewhere.txt lists, each with the text of the test that it names.
std::map<std::string, std::string> TestedElsewhere() {
  std::map<std::string, std::string> tests;
  std::ifstream list(DOPPIO_SOURCE_DIR "/tests/golden/tested_elsewhere.txt");
  for (std::string line; std::getline(list, line);) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string path;
    words >> path;
    const std::string text = ReadFile(Cat(DOPPIO_SOURCE_DIR "/", path)).value_or("");
    for (std::string name; words >> name;) tests[name] = text;
  }
  return tests;
}

TEST(Coverage, EveryOperatorIsTested) {
  std::set<std::string> tested;
  for (const RecordedCase& recorded : AllCases()) {
    if (recorded.refused) continue;
    for (const NetDefinition* net : {&recorded.init, &recorded.net}) {
      ForEachOperator(*net, [&](const OperatorDefinition& op) { tested.insert(op.type); });
    }
  }
  for (const auto& [name, text] : TestedElsewhere()) {
    EXPECT_NE(BuiltinOperators().Find(name), nullptr) << name << " is no operator";
    EXPECT_NE(text.find(name), std::string::npos) << "the test listed for " << name << " lacks it";
    tested.insert(name);
  }
  std::string untested;
  for (const Schema* schema : BuiltinOperators().List()) {
    if (!tested.contains(std::string(schema->name()))) untested += Cat(" ", schema->name());
  }
  EXPECT_EQ(untested, "") << "are neither recorded nor in tested_elsewhere.txt";
}

absl::Status CheckGpu() { return BackendRegistry::Global().Check({DeviceType::kCuda}); }

TEST(Cuda, HasItsOperatorTests) {
  if (const absl::Status status = CheckGpu(); !status.ok()) GTEST_SKIP() << status.message();
  EXPECT_TRUE(BuiltinOperators().Find("Conv")->RunsOn(DeviceType::kCuda));
}

void RegisterOperatorTests() {
  RegisterOperatorTests("", Device{});
  RegisterOperatorTests("TestDevice/", TestDevice());
  if (CheckGpu().ok()) RegisterOperatorTests("Cuda/", {DeviceType::kCuda});
}

TEST(Comparison, FollowsTheStatedRule) {
  const auto matches = []<typename T>(std::vector<T> got, std::vector<T> want, double slack = 0) {
    const auto named = [](std::span<const T> values) {
      return std::vector<NamedTensor>{{"y", Tensor::Of<T>({std::ssize(values)}, values).value()}};
    };
    return Compare(named(got), named(want), 1e-4, slack).ok();
  };
  using Floats = std::vector<float>;
  using Longs = std::vector<int64_t>;
  EXPECT_TRUE(matches(Floats{100.009F, 0.007F, NAN, INFINITY}, Floats{100, 0, NAN, INFINITY}));
  EXPECT_FALSE(matches(Floats{100.011F, 0}, Floats{100, 0}));
  EXPECT_FALSE(matches(Floats{100, 0.008F}, Floats{100, 0}));
  EXPECT_FALSE(matches(Floats{NAN}, Floats{1}));
  EXPECT_FALSE(matches(Floats{1}, Floats{INFINITY}));
  EXPECT_FALSE(matches(Floats{1, 1}, Floats{1}));
  EXPECT_FALSE(matches(Longs{INT64_MAX}, Longs{INT64_MAX - 1}));
  EXPECT_TRUE(matches(Longs{7}, Longs{8}, 1));
}

}  // namespace
}  // namespace doppio::golden

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  doppio::golden::RegisterOperatorTests();
  return RUN_ALL_TESTS();
}
