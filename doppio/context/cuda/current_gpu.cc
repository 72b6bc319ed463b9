#include "doppio/context/cuda/current_gpu.h"

#include <cuda.h>
#include <dlfcn.h>

namespace doppio {
namespace {

// The driver is not linked, so that this library also loads where there is none.
bool IsStarted(int gpu) {
  static const auto kGetState = [] {
    void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);
    void* function = driver != nullptr ? dlsym(driver, "cuDevicePrimaryCtxGetState") : nullptr;
    return reinterpret_cast<decltype(&cuDevicePrimaryCtxGetState)>(function);
  }();
  unsigned int flags = 0;
  int active = 0;
  return kGetState != nullptr && kGetState(gpu, &flags, &active) == CUDA_SUCCESS && active != 0;
}

}  // namespace

CurrentGpu::CurrentGpu(int gpu) : gpu_(gpu) {
  cudaGetDevice(&outer_);
  result_ = cudaSetDevice(gpu);
  cudaGetLastError();
}

CurrentGpu::~CurrentGpu() {
  // GPU 0 is current by default, and setting it would take its memory though nobody uses it.
  if (outer_ != gpu_ && IsStarted(outer_)) cudaSetDevice(outer_);
  cudaGetLastError();
}

}  // namespace doppio
