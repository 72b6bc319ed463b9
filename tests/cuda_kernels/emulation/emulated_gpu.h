// A context that runs the CUDA kernels, as compiled for the host.

#ifndef DOPPIO_TESTS_CUDA_KERNELS_EMULATION_EMULATED_GPU_H_
#define DOPPIO_TESTS_CUDA_KERNELS_EMULATION_EMULATED_GPU_H_

#include <cstring>
#include <memory>
#include <utility>

#include "doppio/context/context.h"

namespace doppio {

class EmulatedGpu final : public Context {
 public:
  static EmulatedGpu& Of(Context& context) { return static_cast<EmulatedGpu&>(context); }

  EmulatedGpu(const KernelTable& kernels, std::shared_ptr<Allocator> allocator)
      : Context(Device(), kernels, std::move(allocator), {.threads = 1}) {}

  KernelStatus CopyBytes(const void* from, void* to, size_t bytes) override {
    if (bytes > 0) std::memcpy(to, from, bytes);
    return KernelStatus::kOk;
  }
  KernelStatus Synchronize() override { return std::exchange(fault_, KernelStatus::kOk); }

  void Raise(KernelStatus status) { fault_ = status; }

  // The libraries' stand-ins refuse half of the calls, by a pattern that leads down each fallback.
  bool LibraryRefuses() {
    constexpr int kPeriod = 6;
    const int phase = library_calls_++ % kPeriod;
    return phase == 1 || phase == 3 || phase == 4;
  }

 private:
  KernelStatus fault_ = KernelStatus::kOk;
  int library_calls_ = 0;
};

}  // namespace doppio

#endif  // DOPPIO_TESTS_CUDA_KERNELS_EMULATION_EMULATED_GPU_H_
