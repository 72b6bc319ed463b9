// The instruction sets that the CPU kernels are compiled for.

#ifndef DOPPIO_KERNELS_CPU_INSTRUCTION_SET_H_
#define DOPPIO_KERNELS_CPU_INSTRUCTION_SET_H_

#include <cstdint>
#include <string_view>
#include <vector>

namespace doppio::kernels {

enum class InstructionSet : uint8_t {
  kAvx512,
  kAvx2,
  kBaseline,  // What the compiler may always assume: NEON on Arm, plain C++ on x86.
};

std::string_view ToString(InstructionSet set);  // "avx512", "avx2" or "baseline"

// Those that this machine runs, best first.
std::vector<InstructionSet> SupportedInstructionSets();

// The best one, or the one that the environment variable DOPPIO_CPU names, if the machine has it.
InstructionSet ChosenInstructionSet();

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_INSTRUCTION_SET_H_
