// CUDA's kernel table.

#ifndef DOPPIO_KERNELS_CUDA_REGISTER_H_
#define DOPPIO_KERNELS_CUDA_REGISTER_H_

#include "doppio/context/kernel_table.h"

namespace doppio::kernels {

// Fills `table` with every CUDA kernel. Makes no CUDA call, so it also works without a driver.
void RegisterCudaKernels(KernelTable& table);

namespace gpu {

// One for each source file.
void RegisterCast(KernelTable& table);
void RegisterChannelNorm(KernelTable& table);
void RegisterConv(KernelTable& table);
void RegisterCopy(KernelTable& table);
void RegisterElementwise(KernelTable& table);
void RegisterEmbedding(KernelTable& table);
void RegisterGather(KernelTable& table);
void RegisterImage(KernelTable& table);
void RegisterLineNorm(KernelTable& table);
void RegisterMatMul(KernelTable& table);
void RegisterPool(KernelTable& table);
void RegisterRecurrentUnit(KernelTable& table);
void RegisterReduce(KernelTable& table);

}  // namespace gpu
}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CUDA_REGISTER_H_
