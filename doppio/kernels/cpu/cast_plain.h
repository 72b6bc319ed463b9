// A plain loop for each pair of element types, compiled once for all instruction sets.

#ifndef DOPPIO_KERNELS_CPU_CAST_PLAIN_H_
#define DOPPIO_KERNELS_CPU_CAST_PLAIN_H_

#include <cstdint>

#include "doppio/context/dtype.h"

namespace doppio::kernels {

using CastSpan = void (*)(int64_t count, const void* x, void* y);

CastSpan PlainCastSpan(DType from, DType to);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CAST_PLAIN_H_
