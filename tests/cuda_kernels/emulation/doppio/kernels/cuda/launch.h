// Stands in for the header of this name, so that the CUDA kernels run on the host. Threads run one
// after another, the last first, which exposes a kernel that relies on their order.

#ifndef DOPPIO_TESTS_CUDA_KERNELS_EMULATION_LAUNCH_H_
#define DOPPIO_TESTS_CUDA_KERNELS_EMULATION_LAUNCH_H_

#include <cstdint>
#include <cstring>

#include "doppio/context/dispatch_stub.h"
#include "doppio/kernels/cuda/team_shape.h"
#include "tests/cuda_kernels/emulation/emulated_gpu.h"

#define DOPPIO_DEVICE
#define DOPPIO_NOINLINE
#define DOPPIO_SHARED
#define DOPPIO_UNROLL

namespace doppio::kernels::gpu {

// All the lanes of a team at once.
class Team {
 public:
  Team(TeamShape shape, bool idle) : lanes_(shape.lanes), idle_(idle) {}

  template <typename Body>
  void ForEach(int64_t count, const Body& body) const {
    for (int64_t i = count - 1; i >= 0 && !idle_; --i) body(i);
  }

  template <typename Body>
  void Once(const Body& body) const {
    if (!idle_) body();
  }

  template <typename T, typename Step, typename Merge>
  T Fold(int64_t count, T start, const Step& step, const Merge& merge) const {
    T totals[kBlockThreads];
    for (int lane = 0; lane < lanes_; ++lane) {
      totals[lane] = start;
      for (int64_t i = lane; i < count && !idle_; i += lanes_) totals[lane] = step(totals[lane], i);
    }
    for (int distance = 1; distance < lanes_; distance *= 2) {
      for (int lane = 0; lane < lanes_; lane += 2 * distance) {
        totals[lane] = merge(totals[lane], totals[lane + distance]);
      }
    }
    return totals[0];
  }

  void Sync() const {}

 private:
  int lanes_;
  bool idle_;
};

template <typename Body>
KernelStatus ForEach(Context& /*context*/, int64_t count, const Body& body) {
  for (int64_t index = count - 1; index >= 0; --index) body(index);
  return KernelStatus::kOk;
}

template <typename Body>
KernelStatus ForEachLine(Context& /*context*/, int64_t lines, TeamShape shape, const Body& body) {
  for (int64_t line = lines - 1; line >= 0; --line) body(line, Team(shape, false));
  if (lines % shape.teams() != 0) body(lines - 1, Team(shape, true));
  return KernelStatus::kOk;
}

struct FaultFlag {
  void Raise(KernelStatus status) const { gpu->Raise(status); }

  EmulatedGpu* gpu;
};

inline FaultFlag FaultFlagOf(Context& context) { return {&EmulatedGpu::Of(context)}; }

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_TESTS_CUDA_KERNELS_EMULATION_LAUNCH_H_
