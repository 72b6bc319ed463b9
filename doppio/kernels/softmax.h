#ifndef DOPPIO_KERNELS_SOFTMAX_H_
#define DOPPIO_KERNELS_SOFTMAX_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// The softmax of each row. `y` may be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t rows, int64_t columns, const float* x,
                                           float* y)>
    softmax{"softmax"};

// The softmax of each column, in each of `matrices` matrices. `y` may be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t matrices, int64_t rows,
                                           int64_t columns, const float* x, float* y)>
    column_softmax{"column_softmax"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_SOFTMAX_H_
