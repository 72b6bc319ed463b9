#include "doppio/kernels/cuda/cublas.h"

namespace doppio::kernels::gpu {
namespace {

cublasComputeType_t ComputeTypeFor(Precision precision) {
  if (precision == Precision::kFp32) return CUBLAS_COMPUTE_32F;
  return precision == Precision::kTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F_FAST_16F;
}

cublasLtEpilogue_t EpilogueOf(const Gemm& gemm) {
  if (gemm.bias != nullptr) return gemm.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
  return gemm.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
}

// Keeps the first failure of a series of calls. cuBLASLt checks each attribute's size, so the
// callers spell out the types that its header gives.
class AttributeWriter {
 public:
  void Note(cublasStatus_t result) {
    if (status_ == CUBLAS_STATUS_SUCCESS) status_ = result;
  }
  template <typename T>
  void Set(cublasLtMatmulDesc_t to, cublasLtMatmulDescAttributes_t name, T value) {
    Note(cublasLtMatmulDescSetAttribute(to, name, &value, sizeof(T)));
  }
  template <typename T>
  void Set(cublasLtMatrixLayout_t to, cublasLtMatrixLayoutAttribute_t name, T value) {
    Note(cublasLtMatrixLayoutSetAttribute(to, name, &value, sizeof(T)));
  }
  template <typename T>
  void Set(cublasLtMatmulPreference_t to, cublasLtMatmulPreferenceAttributes_t name, T value) {
    Note(cublasLtMatmulPreferenceSetAttribute(to, name, &value, sizeof(T)));
  }

  cublasStatus_t status() const { return status_; }

 private:
  cublasStatus_t status_ = CUBLAS_STATUS_SUCCESS;
};

}  // namespace

cublasStatus_t CublasDescriptors::Describe(const Gemm& gemm, Precision precision,
                                           int64_t workspace_bytes) {
  AttributeWriter writer;
  const auto transform = [](const GemmOperand& operand) {
    return operand.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  writer.Note(cublasLtMatmulDescInit(&operation, ComputeTypeFor(precision), CUDA_R_32F));
  writer.Set<int32_t>(&operation, CUBLASLT_MATMUL_DESC_TRANSA, transform(gemm.a));
  writer.Set<int32_t>(&operation, CUBLASLT_MATMUL_DESC_TRANSB, transform(gemm.b));
  writer.Set<uint32_t>(&operation, CUBLASLT_MATMUL_DESC_EPILOGUE, EpilogueOf(gemm));
  // The heuristic reads the bias's alignment from its address.
  writer.Set<const void*>(&operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, gemm.bias);

  const auto describe = [&](cublasLtMatrixLayout_t to, const GemmLayout& layout) {
    writer.Note(
        cublasLtMatrixLayoutInit(to, CUDA_R_32F, layout.rows, layout.columns, layout.leading));
    writer.Set(to, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(gemm.batch));
    writer.Set<int64_t>(to, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, layout.batch_stride);
  };
  describe(&a, gemm.a.layout);
  describe(&b, gemm.b.layout);
  describe(&d, gemm.d_layout);

  writer.Note(cublasLtMatmulPreferenceInit(&preference));
  writer.Set<uint64_t>(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  writer.Set<uint32_t>(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                       gemm.a.layout.AlignmentAt(gemm.a.data));
  writer.Set<uint32_t>(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                       gemm.b.layout.AlignmentAt(gemm.b.data));
  writer.Set<uint32_t>(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                       gemm.d_layout.AlignmentAt(gemm.c != nullptr ? gemm.c : gemm.d));
  writer.Set<uint32_t>(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
                       gemm.d_layout.AlignmentAt(gemm.d));
  return writer.status();
}

// Nothing is kept between calls: cuBLASLt caches its heuristic, and a replayed graph skips it all.
KernelStatus RunGemm(Context& context, const Gemm& gemm, Workspace workspace) {
  CudaContext& cuda = CudaContext::Of(context);
  cublasLtHandle_t handle = nullptr;
  DOPPIO_KERNEL_TRY(cuda.CublasLt(handle));
  CublasDescriptors it{};
  DOPPIO_CUDA_TRY(cuda, it.Describe(gemm, context.precision(), workspace.bytes));

  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  const cublasStatus_t search = cublasLtMatmulAlgoGetHeuristic(
      handle, &it.operation, &it.a, &it.b, &it.d, &it.d, &it.preference, 1, &best, &found);
  if (search != CUBLAS_STATUS_SUCCESS || found == 0) return KernelStatus::kUnsupported;

  const float alpha = 1;
  const float beta = gemm.c != nullptr ? 1 : 0;
  return Check(cuda,
               cublasLtMatmul(handle, &it.operation, &alpha, gemm.a.data, &it.a, gemm.b.data, &it.b,
                              &beta, gemm.c != nullptr ? gemm.c : gemm.d, &it.d, gemm.d, &it.d,
                              &best.algo, workspace.data, workspace.bytes, cuda.stream()),
               "cublasLtMatmul");
}

}  // namespace doppio::kernels::gpu
