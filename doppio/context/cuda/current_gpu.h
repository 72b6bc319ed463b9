// CUDA calls act on the thread's current GPU, which is the caller's business as much as ours.

#ifndef DOPPIO_CONTEXT_CUDA_CURRENT_GPU_H_
#define DOPPIO_CONTEXT_CUDA_CURRENT_GPU_H_

#include <cuda_runtime_api.h>

namespace doppio {

// Makes a GPU current while it lives. It leaves no error behind for a later launch to be blamed
// for.
class CurrentGpu {
 public:
  explicit CurrentGpu(int gpu);
  CurrentGpu(const CurrentGpu&) = delete;
  CurrentGpu& operator=(const CurrentGpu&) = delete;
  ~CurrentGpu();

  cudaError_t result() const { return result_; }

 private:
  int gpu_;
  int outer_ = 0;
  cudaError_t result_ = cudaSuccess;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CUDA_CURRENT_GPU_H_
