// Products of matrices that change from run to run. For constant weights, see conv.h.

#ifndef DOPPIO_KERNELS_MATMUL_H_
#define DOPPIO_KERNELS_MATMUL_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// Element (row, column) of matrix `i` is at `i * batch_stride + row * row_stride + column *
// column_stride`. So a transpose swaps two strides, and a batch stride of 0 repeats one matrix.
struct Matrices {
  static Matrices Dense(const float* data, int64_t rows, int64_t columns, bool transposed = false) {
    return {data, rows * columns, transposed ? 1 : columns, transposed ? rows : 1};
  }

  const float* data;
  int64_t batch_stride;
  int64_t row_stride;
  int64_t column_stride;
};

struct MatMulShape {
  int64_t batch = 1;
  int64_t rows = 0;
  int64_t depth = 0;
  int64_t columns = 0;
};

// c[i] = a[i] (rows x depth) times b[i] (depth x columns), with `c` dense. Any size may be 0. It
// uses the context's scratch.
inline constexpr DispatchStub<KernelStatus(Context&, const MatMulShape& shape, const Matrices& a,
                                           const Matrices& b, float* c)>
    matmul{"matmul"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_MATMUL_H_
