#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels {

void RegisterCudaKernels(KernelTable& table) {
  gpu::RegisterCast(table);
  gpu::RegisterChannelNorm(table);
  gpu::RegisterConv(table);
  gpu::RegisterCopy(table);
  gpu::RegisterElementwise(table);
  gpu::RegisterEmbedding(table);
  gpu::RegisterGather(table);
  gpu::RegisterImage(table);
  gpu::RegisterLineNorm(table);
  gpu::RegisterMatMul(table);
  gpu::RegisterPool(table);
  gpu::RegisterRecurrentUnit(table);
  gpu::RegisterReduce(table);
}

}  // namespace doppio::kernels
