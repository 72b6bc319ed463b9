// Normalizations of each line of a tensor on its own.

#ifndef DOPPIO_KERNELS_LAYER_NORM_H_
#define DOPPIO_KERNELS_LAYER_NORM_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/context/dtype.h"
#include "doppio/kernels/axis_view.h"

namespace doppio::kernels {

// All arrays have elements of `dtype`: float or double.
struct LayerNormalization {
  DType dtype = DType::kFloat;
  int64_t rows = 0;
  int64_t columns = 0;
  float epsilon = 0;
  bool centered = true;               // If not, the mean counts as 0: RMS normalization.
  const void* gamma = nullptr;        // [columns], or null for ones.
  const void* beta = nullptr;         // [columns], or null for zeros.
  void* mean = nullptr;               // Optional output, [rows].
  void* deviation = nullptr;          // Likewise: sqrt(variance + epsilon).
  void* inverse_deviation = nullptr;  // Likewise.
};

// y = (x - mean) / deviation * gamma + beta for each row. `y` may be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, const LayerNormalization& norm, const void* x,
                                           void* y)>
    layer_norm{"layer_norm"};

enum class VectorNorm : uint8_t { kL1, kL2 };

// Divides each line by its norm: an L2 norm counts as at least 1e-12, and zeros stay zeros. `y` may
// be `x`.
inline constexpr DispatchStub<KernelStatus(Context&, const AxisView& view, VectorNorm norm,
                                           const float* x, float* y)>
    unit_norm{"unit_norm"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_LAYER_NORM_H_
