#include "doppio/context/cuda/staging.h"

#include <algorithm>
#include <cstring>

namespace doppio {

CudaContext::Staging::~Staging() {
  for (const Block& block : blocks_) {
    if (block.done != nullptr) cudaEventDestroy(block.done);
    if (block.data != nullptr) cudaFreeHost(block.data);
  }
}

KernelStatus CudaContext::Staging::Start() {
  for (Block& block : blocks_) {
    DOPPIO_CUDA_TRY(context_, cudaMallocHost(reinterpret_cast<void**>(&block.data), kBlockBytes));
    DOPPIO_CUDA_TRY(context_, cudaEventCreateWithFlags(&block.done, cudaEventDisableTiming));
  }
  return KernelStatus::kOk;
}

KernelStatus CudaContext::Staging::Upload(const std::byte* from, std::byte* to, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += kBlockBytes) {
    const size_t part = std::min(bytes - offset, kBlockBytes);
    if (filled_bytes_ + part > kBlockBytes) {
      DOPPIO_CUDA_TRY(context_, cudaEventRecord(blocks_[filling_].done, context_.stream()));
      DOPPIO_CUDA_TRY(context_, cudaEventSynchronize(blocks_[1 - filling_].done));
      filling_ = 1 - filling_;
      filled_bytes_ = 0;
    }
    std::byte* staged = blocks_[filling_].data + filled_bytes_;
    std::memcpy(staged, from + offset, part);
    constexpr size_t kAlignment = 256;
    filled_bytes_ += (part + kAlignment - 1) / kAlignment * kAlignment;
    DOPPIO_CUDA_TRY(context_, cudaMemcpyAsync(to + offset, staged, part, cudaMemcpyHostToDevice,
                                              context_.stream()));
  }
  return KernelStatus::kOk;
}

// The stream's order keeps a download from overwriting what an earlier upload has yet to send.
KernelStatus CudaContext::Staging::Download(const std::byte* from, std::byte* to, size_t bytes) {
  const auto block_at = [&](size_t offset) { return blocks_[offset / kBlockBytes % 2]; };
  const auto part_at = [&](size_t offset) { return std::min(bytes - offset, kBlockBytes); };
  const auto fetch = [&](size_t offset) {
    if (offset >= bytes) return KernelStatus::kOk;
    const Block block = block_at(offset);
    DOPPIO_CUDA_TRY(context_, cudaMemcpyAsync(block.data, from + offset, part_at(offset),
                                              cudaMemcpyDeviceToHost, context_.stream()));
    DOPPIO_CUDA_TRY(context_, cudaEventRecord(block.done, context_.stream()));
    return KernelStatus::kOk;
  };
  DOPPIO_KERNEL_TRY(fetch(0));
  for (size_t offset = 0; offset < bytes; offset += kBlockBytes) {
    DOPPIO_KERNEL_TRY(fetch(offset + kBlockBytes));
    DOPPIO_CUDA_TRY(context_, cudaEventSynchronize(block_at(offset).done));
    std::memcpy(to + offset, block_at(offset).data, part_at(offset));
  }
  return KernelStatus::kOk;
}

}  // namespace doppio
