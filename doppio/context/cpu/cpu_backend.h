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
      : Context(Device{}, kernels, allocator, {.threads = threads}),
        allocator_(std::move(allocator)) {}

  // For the CPU's kernels, which no other context calls.
  static CpuContext& Of(Context& context) { return static_cast<CpuContext&>(context); }

  // Uninitialised memory for each thread, apart from `Scratch`. A thread gets the same in every
  // kernel: lines that another core wrote last are many times slower to write.
  struct ThreadScratch {
    float* For(int thread) const { return first + thread * stride; }

    float* first = nullptr;  // Null if there is no memory.
    int64_t stride = 0;
  };
  ThreadScratch ScratchForEachThread(int64_t floats);

  KernelStatus CopyBytes(const void* from, void* to, size_t bytes) override;
  KernelStatus Synchronize() override { return KernelStatus::kOk; }

 private:
  std::shared_ptr<Allocator> allocator_;
  DataPtr thread_memory_;
  int64_t thread_floats_ = 0;
};

class CpuAllocator final : public Allocator {
 public:
  DataPtr Allocate(size_t bytes, Device device) override;
};

void RegisterCpuBackend(BackendRegistry& registry);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CPU_CPU_BACKEND_H_
