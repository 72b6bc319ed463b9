// Convolutions and products that need no library. They take every shape.

#ifndef DOPPIO_KERNELS_CUDA_DIRECT_H_
#define DOPPIO_KERNELS_CUDA_DIRECT_H_

#include <cstdint>

#include "doppio/kernels/conv.h"
#include "doppio/kernels/filter_strides.h"
#include "doppio/kernels/matmul.h"

namespace doppio::kernels::gpu {

struct PackedFilterStrides {
  int64_t group;
  FilterStrides within;
};

// It needs no scratch, and is quick for groups with few inputs if adjacent outputs have adjacent
// weights.
KernelStatus DirectConv(Context& context, const ConvShape& shape, bool transposed,
                        const PackedFilterStrides& filter, const ConvOperands& operands);

// Applies `epilogue` to `x`, or to zeros if that is null. Strides go from pixel to pixel.
KernelStatus ApplyEpilogue(Context& context, int64_t pixels, int64_t channels,
                           const Epilogue& epilogue, const float* x, int64_t x_stride, float* y,
                           int64_t y_stride);

KernelStatus DirectMatMul(Context& context, const MatMulShape& shape, const Matrices& a,
                          const Matrices& b, float* c);

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_DIRECT_H_
