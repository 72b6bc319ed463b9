#include "doppio/kernels/cpu/instruction_set.h"

#include <strings.h>

#include <cstdlib>
#include <string>

namespace doppio::kernels {

std::string_view ToString(InstructionSet set) {
  constexpr std::string_view kNames[] = {"avx512", "avx2", "baseline"};
  return kNames[static_cast<int>(set)];
}

// Highway's library could tell, but loading it calibrates a timer, which takes milliseconds.
std::vector<InstructionSet> SupportedInstructionSets() {
  std::vector<InstructionSet> sets;
#ifdef __x86_64__
  __builtin_cpu_init();  // This may run before the compiler's own initialiser.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx512) sets.push_back(InstructionSet::kAvx512);
  if (avx2) sets.push_back(InstructionSet::kAvx2);
#endif
  sets.push_back(InstructionSet::kBaseline);
  return sets;
}

InstructionSet ChosenInstructionSet() {
  const std::vector<InstructionSet> sets = SupportedInstructionSets();
  if (const char* wanted = std::getenv("DOPPIO_CPU")) {
    for (const InstructionSet set : sets) {
      if (strcasecmp(std::string(ToString(set)).c_str(), wanted) == 0) return set;
    }
  }
  return sets.front();
}

}  // namespace doppio::kernels
