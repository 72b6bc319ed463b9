#include "doppio/kernels/matmul.h"

#include <algorithm>

#include "doppio/kernels/cuda/direct.h"
#include "doppio/kernels/cuda/gemm.h"
#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels::gpu {
namespace {

KernelStatus MultiplyAtOnce(Context& context, const MatMulShape& shape, const Matrices& a,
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

Matrices StartingAt(int64_t item, Matrices matrices) {
  matrices.data += item * matrices.batch_stride;
  return matrices;
}

KernelStatus MatMul(Context& context, const MatMulShape& shape, const Matrices& a,
                    const Matrices& b, float* c) {
  if (shape.rows == 0 || shape.columns == 0) return KernelStatus::kOk;
  for (int64_t item = 0; item < shape.batch; item += Gemm::kLargestBatch) {
    MatMulShape part = shape;
    part.batch = std::min(shape.batch - item, Gemm::kLargestBatch);
    DOPPIO_KERNEL_TRY(MultiplyAtOnce(context, part, StartingAt(item, a), StartingAt(item, b),
                                     c + item * shape.rows * shape.columns));
  }
  return KernelStatus::kOk;
}

}  // namespace

void RegisterMatMul(KernelTable& table) { table.Add(matmul, &MatMul); }

}  // namespace doppio::kernels::gpu
