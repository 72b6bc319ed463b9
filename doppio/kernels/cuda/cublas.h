// cuBLASLt's descriptors for a `Gemm`. Making them takes no GPU.

#ifndef DOPPIO_KERNELS_CUDA_CUBLAS_H_
#define DOPPIO_KERNELS_CUDA_CUBLAS_H_

#include "doppio/context/cuda/libraries.h"
#include "doppio/kernels/cuda/gemm.h"

namespace doppio::kernels::gpu {

// They own nothing, so they can live on the stack for one call.
struct CublasDescriptors {
  cublasStatus_t Describe(const Gemm& gemm, Precision precision, int64_t workspace_bytes);

  cublasLtMatmulDescOpaque_t operation;
  cublasLtMatrixLayoutOpaque_t a;
  cublasLtMatrixLayoutOpaque_t b;
  cublasLtMatrixLayoutOpaque_t d;  // And c.
  cublasLtMatmulPreferenceOpaque_t preference;
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_CUBLAS_H_
