// The CUDA context as the kernels see it, and the libraries that they call through it.

#include <gtest/gtest.h>

#include <memory>

#include "doppio/context/cuda/cuda_context.h"
#include "doppio/context/cuda/cuda_memory.h"
#include "doppio/kernels/cuda/conv_graph.h"
#include "doppio/kernels/cuda/gemm.h"

namespace doppio::kernels::gpu {
namespace {

constexpr KernelStatus kDone = KernelStatus::kOk;

CudaContext ContextOn(int gpu) {
  static const KernelTable kNoKernels;
  return {{DeviceType::kCuda, gpu}, kNoKernels, std::make_shared<CudaAllocator>(), {}};
}

TEST(CudaScope, TheInnermostIsCurrent) {
  CudaContext first = ContextOn(0);
  CudaContext second = ContextOn(1);
  {
    const Context::Scope outer(first);
    const Context::Scope middle(second);
    {
      const Context::Scope inner(first);
      EXPECT_EQ(CudaContext::Current(), &first);
    }
    EXPECT_EQ(CudaContext::Current(), &second);
  }
  EXPECT_EQ(CudaContext::Current(), nullptr);
}

// What a library refuses goes to a slow kernel with the same answers, so no comparison shows it.
class GpuLibraries : public testing::Test {
 protected:
  void SetUp() override {
    if (context_.Start() != kDone) GTEST_SKIP() << context_.TakeFailure().text;
  }

  CudaContext context_ = ContextOn(0);
  const Context::Scope scope_{context_};
};

TEST_F(GpuLibraries, CudnnHasFloat32EnginesForCommonConvolutions) {
  const WindowAxis axis = {.input = 14, .output = 14, .kernel = 3, .pad_begin = 1};
  const ConvShape shape = {1, 1, 64, 64, 64, 64, {{WindowAxis(), axis, axis}}};
  for (const bool transposed : {false, true}) {
    std::unique_ptr<ConvGraphPlan> plan;
    ASSERT_EQ(PlanConvGraph(context_, DescribeConv(shape, transposed).value(), {.alignment = 16},
                            Workspace::kUsualBytes, plan),
              kDone);
    EXPECT_NE(plan, nullptr) << "transposed: " << transposed;
  }
}

TEST_F(GpuLibraries, CublasFusesAFullyConnectedLayer) {
  constexpr int64_t kSide = 64;
  constexpr int64_t kFloats = kSide * kSide;
  auto* const x =
      context_.Scratch<float>(2 * kFloats + Workspace::FloatsFor(Workspace::kUsualBytes));
  ASSERT_NE(x, nullptr);
  float* const y = x + kFloats;
  Gemm gemm = DescribeGemm({1, kSide, kSide, kSide}, Matrices::Dense(x, kSide, kSide),
                           Matrices::Dense(x, kSide, kSide, true), {y, 0, kSide})
                  .value();
  ASSERT_TRUE(gemm.Fuse({.shift = x, .low = 0}));
  EXPECT_EQ(RunGemm(context_, gemm, Workspace::In(y + kFloats, Workspace::kUsualBytes)), kDone);
  EXPECT_EQ(context_.Synchronize(), kDone);
}

}  // namespace
}  // namespace doppio::kernels::gpu
