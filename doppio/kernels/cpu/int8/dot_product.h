#ifndef DOPPIO_KERNELS_CPU_INT8_DOT_PRODUCT_H_
#define DOPPIO_KERNELS_CPU_INT8_DOT_PRODUCT_H_

#include "doppio/kernels/cpu/instruction_set.h"

namespace doppio::kernels {

// Whether this machine, which runs `set`, has its extension for dot products of bytes: AVX-512
// VNNI, AVX-VNNI or Arm's DotProd.
bool HasByteDotProduct(InstructionSet set);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_INT8_DOT_PRODUCT_H_
