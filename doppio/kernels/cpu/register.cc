#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {

#define DOPPIO_KERNEL_FILE(Name) void Register##Name##Kernels(KernelTable&, InstructionSet);
#include "doppio/kernels/cpu/files.inc"
#undef DOPPIO_KERNEL_FILE

void RegisterCpuKernels(KernelTable& table, InstructionSet set) {
#define DOPPIO_KERNEL_FILE(Name) Register##Name##Kernels(table, set);
#include "doppio/kernels/cpu/files.inc"
#undef DOPPIO_KERNEL_FILE
}

void RegisterFor(InstructionSet set, KernelTable& table, Registration* avx512, Registration* avx2,
                 Registration* baseline) {
  Registration* const by_set[] = {avx512, avx2, baseline};
  Registration* chosen = by_set[static_cast<int>(set)];
  (chosen != nullptr ? chosen : baseline)(table);
}

}  // namespace doppio::kernels
