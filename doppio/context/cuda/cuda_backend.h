// Makes CUDA a device type. Its kernels are registered apart, as the CPU's are.

#ifndef DOPPIO_CONTEXT_CUDA_CUDA_BACKEND_H_
#define DOPPIO_CONTEXT_CUDA_CUDA_BACKEND_H_

#include "doppio/context/backend.h"

namespace doppio {

// Makes no CUDA call, so it also works without a driver.
void RegisterCudaBackend(BackendRegistry& registry);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CUDA_CUDA_BACKEND_H_
