#include "doppio/kernels/cpu/int8/dot_product.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__) && __has_include(<sys/auxv.h>)
#include <sys/auxv.h>
#endif

namespace doppio::kernels {

bool HasByteDotProduct([[maybe_unused]] InstructionSet set) {
#ifdef __x86_64__
  if (set == InstructionSet::kAvx512) return __builtin_cpu_supports("avx512vnni");
  constexpr unsigned kAvxVnni = 1U << 4;  // Not every compiler knows it by name.
  unsigned eax = 0;
  unsigned unused = 0;
  return set == InstructionSet::kAvx2 &&
         __get_cpuid_count(7, 1, &eax, &unused, &unused, &unused) != 0 && (eax & kAvxVnni) != 0;
#elif defined(__ARM_FEATURE_DOTPROD)
  return true;
#elif defined(HWCAP_ASIMDDP)
  return (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
#else
  return false;
#endif
}

}  // namespace doppio::kernels
