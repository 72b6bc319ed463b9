#include "doppio/context/cuda/libraries.h"

#include <array>
#include <string>

namespace doppio {

KernelStatus Check(CudaContext& context, cudnnStatus_t result, std::string_view call) {
  if (result == CUDNN_STATUS_SUCCESS) return KernelStatus::kOk;
  KernelStatus status = KernelStatus::kDeviceFailure;
  if (CUDNN_STATUS_CATEGORY(result) == CUDNN_STATUS_NOT_SUPPORTED) {
    status = KernelStatus::kUnsupported;
  } else if (result == CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED ||
             result == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    status = KernelStatus::kOutOfMemory;
  }
  std::array<char, 512> detail{};
  cudnnGetLastErrorString(detail.data(), detail.size());
  return context.Fail(status, call, std::string(cudnnGetErrorString(result)) + " " + detail.data());
}

KernelStatus Check(CudaContext& context, cublasStatus_t result, std::string_view call) {
  if (result == CUBLAS_STATUS_SUCCESS) return KernelStatus::kOk;
  KernelStatus status = KernelStatus::kDeviceFailure;
  if (result == CUBLAS_STATUS_NOT_SUPPORTED) status = KernelStatus::kUnsupported;
  if (result == CUBLAS_STATUS_ALLOC_FAILED) status = KernelStatus::kOutOfMemory;
  return context.Fail(status, call, cublasLtGetStatusString(result));
}

KernelStatus CudaContext::Cudnn(cudnnHandle_t& handle) {
  if (cudnn_ == nullptr) {
    cudnnHandle_t made = nullptr;
    DOPPIO_CUDA_TRY(*this, cudnnCreate(&made));
    const KernelStatus bound = Check(*this, cudnnSetStream(made, stream_), "cudnnSetStream");
    if (bound != KernelStatus::kOk) {
      cudnnDestroy(made);
      return bound;
    }
    cudnn_ = made;
  }
  handle = cudnn_;
  return KernelStatus::kOk;
}

KernelStatus CudaContext::CublasLt(cublasLtHandle_t& handle) {
  if (cublas_lt_ == nullptr) {
    cublasLtHandle_t made = nullptr;
    DOPPIO_CUDA_TRY(*this, cublasLtCreate(&made));
    cublas_lt_ = made;
  }
  handle = cublas_lt_;
  return KernelStatus::kOk;
}

}  // namespace doppio
