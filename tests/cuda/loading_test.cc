// How libdoppio_cuda joins the registry. None of this needs a GPU.

#include <gtest/gtest.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "doppio/context/plugin.h"
#include "doppio/context/tensor.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/softmax.h"
#include "tests/support/operator_fixture.h"
#include "tests/support/test_device.h"

namespace doppio {
namespace {

constexpr Device kGpu = {DeviceType::kCuda};

// Made before `main`, and destroyed after it.
const absl::StatusOr<Tensor> kGlobalTensor = Tensor::Empty({3}, {.device = kGpu});

TEST(CudaLoading, AGlobalTensorFaresAsALaterOne) {
  EXPECT_EQ(kGlobalTensor.status(), Tensor::Empty({3}, {.device = kGpu}).status());
}

TEST(CudaLoading, JoinsTheRegistryThatItIsHanded) {
  BackendRegistry registry;
  EXPECT_TRUE(IsRefusal(registry.Check(kGpu), "no back end for cuda is registered: install"));
  EXPECT_FALSE(registry.HasKernel(kGpu.type, kernels::softmax));

  ASSERT_EQ(LoadCudaBackend(registry), absl::OkStatus());
  EXPECT_TRUE(registry.HasKernel(kGpu.type, kernels::softmax));
  EXPECT_FALSE(registry.HasBackend(DeviceType::kCpu));
  EXPECT_EQ(registry.Check(kGpu).ok(), BackendRegistry::Global().Check(kGpu).ok());
  EXPECT_TRUE(IsRefusal(registry.Check({kGpu.type, 1000}), "cannot use cuda:1000: "));
}

TEST(CudaLoading, FirstUseMayBeRaced) {
  constexpr int kThreads = 8;
  static std::atomic<int> loads;
  loads = 0;
  BackendRegistry registry;
  registry.RegisterLoader(kGpu.type, {.load = [](BackendRegistry& handed) {
                            ++loads;
                            return LoadCudaBackend(handed);
                          }});
  std::latch start(kThreads);
  std::vector<std::jthread> threads(kThreads);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      start.arrive_and_wait();
      EXPECT_TRUE(registry.HasKernel(kGpu.type, kernels::softmax));
    });
  }
  threads.clear();
  EXPECT_EQ(loads, 1);
}

TEST(CudaLoading, WithoutADriverTheLibraryIsLeftAlone) {
  BackendRegistry registry;
  registry.RegisterLoader(kGpu.type, {.probe = [] { return absl::UnavailableError("no driver"); },
                                      .load = [](BackendRegistry&) { return Invalid("loaded"); }});
  EXPECT_EQ(registry.Check(kGpu).message(), "cannot use cuda:0: no driver");
}

TEST(CudaLoading, RefusesWhatIsNoBackEnd) {
  BackendRegistry registry;
  EXPECT_TRUE(IsRefusal(LoadBackend("/no/such/library.so", registry), "No such file"));
  EXPECT_TRUE(IsRefusal(LoadBackend("libm.so.6", registry), "DoppioRegisterBackend"));
  EXPECT_FALSE(DoppioRegisterBackend("another version", &registry));
  EXPECT_FALSE(registry.HasBackend(kGpu.type));
}

// Otherwise what passes on the test device would say little of CUDA.
TEST(CudaLoading, TheTestDeviceFillsTheSameStubs) {
  KernelTable cuda;
  kernels::RegisterCudaKernels(cuda);
  KernelTable either = TestDeviceKernels();
  kernels::RegisterCudaKernels(either);
  EXPECT_EQ(either.size(), cuda.size()) << "CUDA lacks some";
  EXPECT_EQ(either.size(), TestDeviceKernels().size()) << "the test device lacks some";
}

}  // namespace
}  // namespace doppio
