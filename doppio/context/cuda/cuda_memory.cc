#include "doppio/context/cuda/cuda_memory.h"

#include <cstdint>
#include <limits>

#include "doppio/context/cuda/cuda_context.h"
#include "doppio/context/cuda/current_gpu.h"

namespace doppio {
namespace {

void* AllocateFrom(cudaMemPool_t pool, size_t bytes) {
  void* data = nullptr;
  if (pool == nullptr) return cudaMalloc(&data, bytes) == cudaSuccess ? data : nullptr;
  const bool ready =
      cudaMallocFromPoolAsync(&data, bytes, pool, cudaStreamPerThread) == cudaSuccess &&
      cudaStreamSynchronize(cudaStreamPerThread) == cudaSuccess;
  return ready ? data : nullptr;
}

// Errors are of no use here, and expected once the process has begun to exit.
void Free(void* data, Device device, bool pooled) {
  CudaContext* context = CudaContext::Current();
  if (context != nullptr && context->SpoilsRecording()) {
    context->AfterRecording([=] { Free(data, device, pooled); });
    return;
  }
  const CurrentGpu gpu(device.index);
  if (pooled) {
    const bool in_use = context != nullptr && context->device() == device;
    cudaFreeAsync(data, in_use ? context->stream() : cudaStreamPerThread);
  } else {
    cudaDeviceSynchronize();
    cudaFree(data);
  }
}

}  // namespace

cudaMemPool_t CudaAllocator::PoolOf(int gpu) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = pools_.try_emplace(gpu);
  if (!is_new) return entry->second;
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  properties.location.id = gpu;
  cudaMemPool_t pool = nullptr;
  if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess) return nullptr;
  // By default, a pool gives back all that is unused whenever a stream is synchronised.
  uint64_t kept_bytes = std::numeric_limits<uint64_t>::max();
  cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept_bytes);
  return entry->second = pool;
}

DataPtr CudaAllocator::Allocate(size_t bytes, Device device) {
  const CurrentGpu gpu(device.index);
  if (gpu.result() != cudaSuccess) return {};
  CudaContext* context = CudaContext::Current();
  if (context != nullptr && context->SpoilsRecording()) return {};
  cudaMemPool_t pool = PoolOf(device.index);
  void* data = AllocateFrom(pool, bytes);
  if (data == nullptr && pool != nullptr) {
    // Frees that are still under way may make room.
    if (context != nullptr) cudaStreamSynchronize(context->stream());
    cudaStreamSynchronize(cudaStreamPerThread);
    cudaMemPoolTrimTo(pool, 0);
    data = AllocateFrom(pool, bytes);
    if (data == nullptr) cudaMemPoolTrimTo(pool, 0);  // The attempt may have taken all there was.
  }
  const bool pooled = pool != nullptr;
  return {data, device, [device, pooled](void* freed) { Free(freed, device, pooled); }};
}

absl::Status CopyWithCuda(const void* from, Device from_device, void* to, Device to_device,
                          size_t bytes) {
  const CurrentGpu gpu(to_device.is_cpu() ? from_device.index : to_device.index);
  cudaError_t result = gpu.result();
  if (result == cudaSuccess) {
    // One GPU cannot address another's pool, which only the peer copy allows for.
    const bool between_gpus = from_device.type == to_device.type && from_device != to_device;
    result = between_gpus
                 ? cudaMemcpyPeerAsync(to, to_device.index, from, from_device.index, bytes,
                                       cudaStreamPerThread)
                 : cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread);
  }
  if (result == cudaSuccess) result = cudaStreamSynchronize(cudaStreamPerThread);
  if (result == cudaSuccess) return absl::OkStatus();
  return Error(absl::StatusCode::kInternal, "cannot copy from ", from_device, " to ", to_device,
               ": ", cudaGetErrorString(result));
}

}  // namespace doppio
