// The two ways to launch a kernel: a thread for each index, or a team of threads for each line.
//
// Only this header and team.h speak CUDA. Kernels are written in their terms, so that the tests can
// compile the same files with a stand-in, and run them on a machine with no GPU.

#ifndef DOPPIO_KERNELS_CUDA_LAUNCH_H_
#define DOPPIO_KERNELS_CUDA_LAUNCH_H_

#include <cstdint>
#include <limits>

#include "doppio/context/cuda/cuda_context.h"
#include "doppio/kernels/cuda/team.h"

#define DOPPIO_DEVICE __device__
#define DOPPIO_NOINLINE __noinline__
#define DOPPIO_SHARED __shared__
#define DOPPIO_UNROLL _Pragma("unroll")

namespace doppio::kernels::gpu {

// As a grid constant, a body's tables are read where they are, not copied for each thread.
template <typename Body>
__global__ void __launch_bounds__(kBlockThreads)
    IndexKernel(int64_t count, const __grid_constant__ Body body) {
  const int64_t index = int64_t{blockIdx.x} * kBlockThreads + threadIdx.x;
  if (index < count) body(index);
}

// Teams past the last line idle through it, since every thread has to reach the barriers.
template <typename Body>
__global__ void __launch_bounds__(kBlockThreads)
    LineKernel(int64_t lines, TeamShape shape, const __grid_constant__ Body body) {
  const int64_t line =
      int64_t{blockIdx.x} * shape.teams() + shape.TeamOf(static_cast<int>(threadIdx.x));
  body(line < lines ? line : lines - 1, Team(shape, line >= lines));
}

template <typename Kernel, typename... Arguments>
KernelStatus Launch(Context& context, Kernel* kernel, int64_t blocks,
                    const Arguments&... arguments) {
  if (blocks == 0) return KernelStatus::kOk;
  // The largest grid covers more elements than any GPU can hold.
  if (blocks > std::numeric_limits<int32_t>::max()) return KernelStatus::kOutOfMemory;
  CudaContext& cuda = CudaContext::Of(context);
  kernel<<<static_cast<unsigned>(blocks), kBlockThreads, 0, cuda.stream()>>>(arguments...);
  return CheckLaunch(cuda);
}

// Calls `body(index)` for each index in [0, count), in no order.
template <typename Body>
KernelStatus ForEach(Context& context, int64_t count, const Body& body) {
  return Launch(context, &IndexKernel<Body>, DivideRoundingUp(count, kBlockThreads), count, body);
}

// Calls `body(line, team)` for each line in [0, lines), in no order.
template <typename Body>
KernelStatus ForEachLine(Context& context, int64_t lines, TeamShape shape, const Body& body) {
  return Launch(context, &LineKernel<Body>, DivideRoundingUp(lines, shape.teams()), lines, shape,
                body);
}

inline FaultFlag FaultFlagOf(Context& context) { return CudaContext::Of(context).fault_flag(); }

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_LAUNCH_H_
