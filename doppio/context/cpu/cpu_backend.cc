#include "doppio/context/cpu/cpu_backend.h"

#include <cstring>

#include "doppio/base/integers.h"
#include "doppio/base/platform.h"
#include "doppio/context/backend.h"
#include "doppio/context/limits.h"

namespace doppio {
namespace {

absl::StatusOr<std::unique_ptr<Context>> CreateCpuContext(Device /*device*/,
                                                          const KernelTable& kernels,
                                                          std::shared_ptr<Allocator> allocator,
                                                          const ContextOptions& options) {
  const int threads = options.threads > 0 ? options.threads : UsableCpuCount();
  return std::make_unique<CpuContext>(kernels, std::move(allocator), threads);
}

absl::Status CopyOnCpu(const void* from, Device /*from_device*/, void* to, Device /*to_device*/,
                       size_t bytes) {
  std::memmove(to, from, bytes);
  return absl::OkStatus();
}

}  // namespace

KernelStatus CpuContext::CopyBytes(const void* from, void* to, size_t bytes) {
  constexpr size_t kBlockBytes = 4096;
  const auto blocks = static_cast<int64_t>((bytes + kBlockBytes - 1) / kBlockBytes);
  threads().ParallelFor(blocks, kBlockBytes / 8, [&](int64_t begin, int64_t end) {
    const size_t offset = begin * kBlockBytes;
    std::memcpy(static_cast<char*>(to) + offset, static_cast<const char*>(from) + offset,
                std::min(end * kBlockBytes, bytes) - offset);
  });
  return KernelStatus::kOk;
}

CpuContext::ThreadScratch CpuContext::ScratchForEachThread(int64_t floats) {
  if (floats > kMaxElements) return {};
  if (floats >= thread_floats_) {
    constexpr int64_t kPageFloats = 1024;  // The hardware prefetches within a page.
    const int64_t stride = RoundUp(floats + 1, kPageFloats);
    thread_memory_ = {};
    thread_memory_ = allocator_->Allocate(threads().size() * stride * sizeof(float), device());
    thread_floats_ = thread_memory_.get() != nullptr ? stride : 0;
  }
  return {static_cast<float*>(thread_memory_.get()), thread_floats_};
}

DataPtr CpuAllocator::Allocate(size_t bytes, Device device) {
  return {AllocateAligned(bytes), device, [bytes](void* data) { FreeAligned(data, bytes); }};
}

void RegisterCpuBackend(BackendRegistry& registry) {
  registry.Register(DeviceType::kCpu, {&CreateCpuContext, std::make_shared<CpuAllocator>()});
  registry.RegisterCopier(DeviceType::kCpu, DeviceType::kCpu, &CopyOnCpu);
}

}  // namespace doppio
