// GPU memory: where it comes from, and copies outside any context.

#ifndef DOPPIO_CONTEXT_CUDA_CUDA_MEMORY_H_
#define DOPPIO_CONTEXT_CUDA_CUDA_MEMORY_H_

#include <cuda_runtime_api.h>

#include <map>
#include <mutex>

#include "doppio/base/status.h"
#include "doppio/context/allocator.h"

namespace doppio {

// One pool for each GPU, which keeps what is freed. Memory is ready for any stream when `Allocate`
// returns. It goes back in the order of the current context's stream, so freeing never waits.
class CudaAllocator final : public Allocator {
 public:
  DataPtr Allocate(size_t bytes, Device device) override;

 private:
  cudaMemPool_t PoolOf(int gpu);  // Null if the GPU has no pools.

  std::mutex mutex_;
  std::map<int, cudaMemPool_t> pools_;  // Never destroyed: tensors may outlive the allocator.
};

// A `BackendRegistry::Copier` from, to or between GPUs.
absl::Status CopyWithCuda(const void* from, Device from_device, void* to, Device to_device,
                          size_t bytes);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CUDA_CUDA_MEMORY_H_
