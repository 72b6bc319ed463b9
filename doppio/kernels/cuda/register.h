// CUDA's kernel table.

#ifndef DOPPIO_KERNELS_CUDA_REGISTER_H_
#define DOPPIO_KERNELS_CUDA_REGISTER_H_

#include "doppio/context/kernel_table.h"

namespace doppio::kernels {

// Fills `table` with every CUDA kernel. Makes no CUDA call, so it also works without a driver.
void RegisterCudaKernels(KernelTable& table);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CUDA_REGISTER_H_
