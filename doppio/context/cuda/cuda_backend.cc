#include "doppio/context/cuda/cuda_backend.h"

#include <memory>
#include <utility>

#include "doppio/context/cuda/cuda_context.h"
#include "doppio/context/cuda/cuda_memory.h"

namespace doppio {
namespace {

absl::Status CheckGpu(int index) {
  constexpr auto kUnavailable = absl::StatusCode::kUnavailable;
  int count = 0;
  int major = 0;
  int minor = 0;
  cudaError_t result = cudaGetDeviceCount(&count);
  if (result == cudaSuccess && (index < 0 || index >= count)) {
    return Error(kUnavailable, "this machine has ", count, count == 1 ? " GPU" : " GPUs");
  }
  if (result == cudaSuccess) {
    result = cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index);
  }
  if (result == cudaSuccess) {
    result = cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index);
  }
  if (result != cudaSuccess) {
    cudaGetLastError();
    return Error(kUnavailable, cudaGetErrorString(result));
  }
  if (std::pair(major, minor) >= std::pair(7, 5)) return absl::OkStatus();
  return Error(kUnavailable, "its compute capability is ", major, ".", minor, ", below 7.5");
}

absl::StatusOr<std::unique_ptr<Context>> CreateCudaContext(Device device,
                                                           const KernelTable& kernels,
                                                           std::shared_ptr<Allocator> allocator,
                                                           const ContextOptions& options) {
  auto context = std::make_unique<CudaContext>(device, kernels, std::move(allocator), options);
  if (context->Start() == KernelStatus::kOk) return context;
  return Error(absl::StatusCode::kUnavailable, "cannot use ", device, ": ",
               context->TakeFailure().text);
}

}  // namespace

void RegisterCudaBackend(BackendRegistry& registry) {
  registry.RegisterCopier(DeviceType::kCpu, DeviceType::kCuda, &CopyWithCuda);
  registry.RegisterCopier(DeviceType::kCuda, DeviceType::kCpu, &CopyWithCuda);
  registry.RegisterCopier(DeviceType::kCuda, DeviceType::kCuda, &CopyWithCuda);
  registry.Register(DeviceType::kCuda,
                    {&CreateCudaContext, std::make_shared<CudaAllocator>(), &CheckGpu});
}

}  // namespace doppio
