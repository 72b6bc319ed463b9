// Choosing between two arrays.

#ifndef DOPPIO_KERNELS_WHERE_H_
#define DOPPIO_KERNELS_WHERE_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// Each row of y is that of `a` where its condition holds, and else that of `b`. `y` may be either.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t rows, int64_t row_bytes,
                                           const bool* condition, const void* a, const void* b,
                                           void* y)>
    where{"where"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_WHERE_H_
