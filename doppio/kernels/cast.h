// Changing the element type.

#ifndef DOPPIO_KERNELS_CAST_H_
#define DOPPIO_KERNELS_CAST_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"
#include "doppio/context/dtype.h"

namespace doppio::kernels {

inline constexpr DTypeSet kCastTypes =
    kNumberTypes | DType::kInt8 | DType::kUInt8 | DType::kInt16 | DType::kUInt16 | DType::kBool;

// `static_cast`, with x86's answer where C++ has none: a real number is truncated to 32 or 64 bits,
// giving the lowest value if it does not fit, and then wraps round into the result.
template <typename To, typename From>
DOPPIO_HOST_DEVICE To Convert(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> &&
                !std::is_same_v<To, bool>) {
    using Wide = std::conditional_t<sizeof(To) == 8, int64_t, int32_t>;
    constexpr auto kLowest = static_cast<From>(std::numeric_limits<Wide>::min());
    return static_cast<To>(static_cast<Wide>(std::abs(value) < -kLowest ? value : kLowest));
  } else {
    return static_cast<To>(value);
  }
}

// Between any two of `kCastTypes`. `y` may be `x` if they are the same.
inline constexpr DispatchStub<KernelStatus(Context&, DType from, DType to, int64_t count,
                                           const void* x, void* y)>
    cast{"cast"};

inline constexpr float kLargestHalf = 65504;

// With `clip`, the result is finite, even for a NaN, which becomes the lowest half.
inline constexpr DispatchStub<KernelStatus(Context&, bool clip, int64_t count, const float* x,
                                           Half* y)>
    float_to_half{"float_to_half"};

inline constexpr DispatchStub<KernelStatus(Context&, int64_t count, const Half* x, float* y)>
    half_to_float{"half_to_float"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CAST_H_
