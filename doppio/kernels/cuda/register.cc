#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels {

void RegisterCudaKernels(KernelTable& /*table*/) {}

}  // namespace doppio::kernels
