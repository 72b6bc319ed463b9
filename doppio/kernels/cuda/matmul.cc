#include "doppio/kernels/matmul.h"

#include "doppio/kernels/cuda/direct.h"
#include "doppio/kernels/cuda/gemm.h"
#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels::gpu {
namespace {

KernelStatus MatMul(Context& context, const MatMulShape& shape, const Matrices& a,
                    const Matrices& b, float* c) {
  if (const auto gemm = DescribeGemm(shape, a, b, {c, shape.rows * shape.columns, shape.columns})) {
    auto* const scratch = context.Scratch<float>(Workspace::FloatsFor(Workspace::kUsualBytes));
    if (scratch == nullptr) return KernelStatus::kOutOfMemory;
    const KernelStatus status =
        RunGemm(context, *gemm, Workspace::In(scratch, Workspace::kUsualBytes));
    if (status != KernelStatus::kUnsupported) return status;
    context.TakeFailure();
  }
  return DirectMatMul(context, shape, a, b, c);
}

}  // namespace

void RegisterMatMul(KernelTable& table) { table.Add(matmul, &MatMul); }

}  // namespace doppio::kernels::gpu
