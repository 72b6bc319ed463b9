// The CUDA context and allocator, through the loaded library. These need a GPU.

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "doppio/context/backend.h"
#include "doppio/context/tensor.h"

namespace doppio {
namespace {

constexpr Device kFirstGpu = {DeviceType::kCuda, 0};
constexpr KernelStatus kOk = KernelStatus::kOk;

class GpuContext : public testing::Test {
 protected:
  void SetUp() override {
    const absl::Status usable = BackendRegistry::Global().Check(kFirstGpu);
    if (!usable.ok()) GTEST_SKIP() << usable.message();
    context_ = CreateContext(kFirstGpu).value();
  }

  static Tensor OnGpu(int64_t count) {
    return Tensor::Empty({count}, {DType::kInt32, kFirstGpu}).value();
  }

  std::unique_ptr<Context> context_;
};

TEST_F(GpuContext, StagesCopiesOfAnySize) {
  const Context::Scope scope(*context_);
  for (const int64_t count : {1, 1000, 1 << 19, (1 << 19) + 1, 3'000'001, 7}) {
    std::vector<int32_t> sent(count);
    std::iota(sent.begin(), sent.end(), static_cast<int32_t>(count));
    std::vector<int32_t> host = sent;
    Tensor tensor = OnGpu(count);
    ASSERT_EQ(context_->Upload(host.data(), tensor.raw_data(), tensor.bytes()), kOk);
    std::ranges::fill(host, 0);
    ASSERT_EQ(context_->Download(tensor.raw_data(), host.data(), tensor.bytes()), kOk);
    EXPECT_TRUE(host == sent) << count;
  }
}

TEST_F(GpuContext, RecordsAndReplays) {
  const Context::Scope scope(*context_);
  Tensor from = OnGpu(1);
  Tensor to = OnGpu(1);
  ASSERT_TRUE(context_->BeginRecording());
  EXPECT_EQ(context_->CopyBytes(from.raw_data(), to.raw_data(), to.bytes()), kOk);
  const std::unique_ptr<Recording> recording = context_->EndRecording();
  ASSERT_NE(recording, nullptr);
  for (const int32_t sent : {5, 6}) {
    int32_t received = 0;
    ASSERT_EQ(context_->Upload(&sent, from.raw_data(), sizeof(sent)), kOk);
    ASSERT_EQ(recording->Replay(), kOk);
    ASSERT_EQ(context_->Download(to.raw_data(), &received, sizeof(received)), kOk);
    EXPECT_EQ(received, sent);
  }
}

TEST_F(GpuContext, GivesUpARecordingThatFreesMemory) {
  const Context::Scope scope(*context_);
  Tensor tensor = OnGpu(1);
  ASSERT_TRUE(context_->BeginRecording());
  tensor = {};
  EXPECT_EQ(context_->EndRecording(), nullptr);
  EXPECT_EQ(context_->Synchronize(), kOk);
}

TEST_F(GpuContext, SurvivesRunningOutOfMemory) {
  const Context::Scope scope(*context_);
  const absl::Status refusal = Tensor::Empty({int64_t{1} << 42}, {.device = kFirstGpu}).status();
  EXPECT_TRUE(absl::IsResourceExhausted(refusal)) << refusal;
  EXPECT_NE(context_->Scratch<float>(1000), nullptr);
  EXPECT_EQ(context_->Synchronize(), kOk);
}

TEST_F(GpuContext, CopiesThroughEveryGpu) {
  Tensor tensor = Tensor::Of<int32_t>({2}, {7, 8}).value();
  for (Device gpu = kFirstGpu; BackendRegistry::Global().Check(gpu).ok(); ++gpu.index) {
    tensor = tensor.CopyTo(gpu).value();
  }
  EXPECT_EQ(tensor.CopyTo(Device{})->values<int32_t>()[1], 8);
}

}  // namespace
}  // namespace doppio
