// cuDNN and cuBLASLt, whose headers are too slow to compile for every kernel.

#ifndef DOPPIO_CONTEXT_CUDA_LIBRARIES_H_
#define DOPPIO_CONTEXT_CUDA_LIBRARIES_H_

#include <cublasLt.h>
#include <cudnn.h>

#include <string_view>

#include "doppio/context/cuda/cuda_context.h"

namespace doppio {

// For DOPPIO_CUDA_TRY. What a library does not support is `kUnsupported`.
KernelStatus Check(CudaContext& context, cudnnStatus_t result, std::string_view call);
KernelStatus Check(CudaContext& context, cublasStatus_t result, std::string_view call);

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_CUDA_LIBRARIES_H_
