// One number for each pair of rows of two matrices.

#ifndef DOPPIO_KERNELS_PAIRWISE_H_
#define DOPPIO_KERNELS_PAIRWISE_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

enum class Pairwise : uint8_t {
  kDot,
  kCosine,  // Squared norms count as at least `kLeastSquaredNorm`.
  kL1Distance,
  kHalfSquaredDistance,
};

inline constexpr float kLeastSquaredNorm = 1e-12F;

inline constexpr DispatchStub<KernelStatus(Context&, Pairwise measure, int64_t rows,
                                           int64_t columns, const float* a, const float* b,
                                           float* y)>
    pairwise{"pairwise"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_PAIRWISE_H_
