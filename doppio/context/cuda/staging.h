// Copies between the host and a GPU through pinned memory.

#ifndef DOPPIO_CONTEXT_CUDA_STAGING_H_
#define DOPPIO_CONTEXT_CUDA_STAGING_H_

#include <array>
#include <cstddef>

#include "doppio/context/cuda/cuda_context.h"

namespace doppio {

// Two blocks take turns, so that the host fills or empties one while the other is under way.
class CudaContext::Staging {
 public:
  explicit Staging(CudaContext& context) : context_(context) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  KernelStatus Start();
  KernelStatus Upload(const std::byte* from, std::byte* to, size_t bytes);
  KernelStatus Download(const std::byte* from, std::byte* to, size_t bytes);

 private:
  static constexpr size_t kBlockBytes = size_t{2} << 20;

  struct Block {
    std::byte* data = nullptr;
    cudaEvent_t done = nullptr;  // With the copies from or to it so far.
  };

  CudaContext& context_;
  std::array<Block, 2> blocks_;
  // Small uploads follow each other in one block, and so do not wait.
  size_t filling_ = 0;
  size_t filled_bytes_ = 0;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CUDA_STAGING_H_
