// Matrix products in cuBLASLt's terms, where matrices are column-major.

#ifndef DOPPIO_KERNELS_CUDA_GEMM_H_
#define DOPPIO_KERNELS_CUDA_GEMM_H_

#include <cstdint>
#include <optional>

#include "doppio/kernels/conv.h"
#include "doppio/kernels/cuda/library_call.h"
#include "doppio/kernels/matmul.h"

namespace doppio::kernels::gpu {

// A batch of matrices as they are stored.
struct GemmLayout {
  // That every column of every matrix has, if they start at `data`.
  int AlignmentAt(const float* data) const;

  friend bool operator==(const GemmLayout&, const GemmLayout&) = default;

  int64_t rows;
  int64_t columns;
  int64_t leading;  // From one column to the next.
  int64_t batch_stride;
};

struct GemmOperand {
  const float* data;
  GemmLayout layout;
  bool transposed;
};

// d = relu(a * b + c + bias), where `c` is laid out as `d`, which it may be, and the bias has an
// element for each row. What is null is left out.
struct Gemm {
  // cuBLASLt is known to fail on more, which is a grid's limit along its third axis.
  static constexpr int64_t kLargestBatch = 65535;

  // Takes on the whole of `epilogue`, or says that it cannot.
  bool Fuse(const Epilogue& epilogue);

  int64_t batch;
  GemmOperand a;
  GemmOperand b;
  float* d;
  GemmLayout d_layout;
  const float* c = nullptr;
  const float* bias = nullptr;
  bool relu = false;
};

// Row-major matrices, to be written.
struct ProductResult {
  float* data;
  int64_t batch_stride;
  int64_t row_stride;
};

// `left` times `right`, or nothing if cuBLASLt has no way to say it.
std::optional<Gemm> DescribeGemm(const MatMulShape& shape, const Matrices& left,
                                 const Matrices& right, const ProductResult& result);

// Multiplies with the context's precision. `kUnsupported` means that no algorithm fits, and that
// nothing was done.
KernelStatus RunGemm(Context& context, const Gemm& gemm, Workspace workspace);

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_GEMM_H_
