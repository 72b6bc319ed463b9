// The CPU's kernel table.

#ifndef DOPPIO_KERNELS_CPU_REGISTER_H_
#define DOPPIO_KERNELS_CPU_REGISTER_H_

#include "doppio/context/kernel_table.h"
#include "doppio/kernels/cpu/instruction_set.h"

namespace doppio::kernels {

// Fills `table` with every CPU kernel, as compiled for `set`.
void RegisterCpuKernels(KernelTable& table, InstructionSet set);

// Calls the entry for `set`, or the baseline's where the build has no such entry.
using Registration = void(KernelTable&);
void RegisterFor(InstructionSet set, KernelTable& table, Registration* avx512, Registration* avx2,
                 Registration* baseline);

}  // namespace doppio::kernels

// Ends a source file that Highway compiles once per instruction set, each time with its own
// `void Register<Name>(KernelTable&)`. Defines the `Register<Name>Kernels` that files.inc lists.
#define DOPPIO_EXPORT_CPU_KERNELS(Name)                                                       \
  namespace doppio::kernels {                                                                 \
  void Register##Name##Kernels(KernelTable& table, InstructionSet set) {                      \
    RegisterFor(set, table, HWY_CHOOSE_AVX3(Register##Name), HWY_CHOOSE_AVX2(Register##Name), \
                &HWY_STATIC_DISPATCH(Register##Name));                                        \
  }                                                                                           \
  }

#endif  // DOPPIO_KERNELS_CPU_REGISTER_H_
