// The CPU's context and allocator.

#ifndef DOPPIO_CONTEXT_CPU_CPU_BACKEND_H_
#define DOPPIO_CONTEXT_CPU_CPU_BACKEND_H_

#include <memory>

#include "doppio/context/context.h"

namespace doppio {

class BackendRegistry;

class CpuContext final : public Context {
 public:
  CpuContext(const KernelTable& kernels, std::shared_ptr<Allocator> allocator, int threads)
      : Context(Device{}, kernels, std::move(allocator), {.threads = threads}) {}

  KernelStatus CopyBytes(const void* from, void* to, size_t bytes) override;
  KernelStatus Synchronize() override { return KernelStatus::kOk; }
};

class CpuAllocator final : public Allocator {
 public:
  DataPtr Allocate(size_t bytes, Device device) override;
};

void RegisterCpuBackend(BackendRegistry& registry);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CPU_CPU_BACKEND_H_
