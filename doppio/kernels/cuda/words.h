// Moving bytes in the widest units that their addresses and sizes allow.

#ifndef DOPPIO_KERNELS_CUDA_WORDS_H_
#define DOPPIO_KERNELS_CUDA_WORDS_H_

#include <cstdint>

#include "doppio/kernels/cuda/quad.h"

namespace doppio::kernels::gpu {

using WideWord = Quad<uint32_t>;

template <typename Word>
inline constexpr int64_t kBytesOf = sizeof(Word);

// The bits of addresses and byte counts together: a word fits them all if it divides the result.
template <typename... Values>
uint64_t JoinedBits(Values... values) {
  const auto bits = []<typename Value>(Value value) {
    if constexpr (std::is_pointer_v<Value>) {
      return reinterpret_cast<uintptr_t>(value);
    } else {
      return static_cast<uint64_t>(value);
    }
  };
  return (bits(values) | ...);
}

// Calls `visitor` with the widest type whose size divides `bits`.
template <typename Visitor>
KernelStatus VisitWord(uint64_t bits, const Visitor& visitor) {
  if (bits % sizeof(WideWord) == 0) return visitor.template operator()<WideWord>();
  if (bits % sizeof(uint32_t) == 0) return visitor.template operator()<uint32_t>();
  return visitor.template operator()<uint8_t>();
}

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_WORDS_H_
