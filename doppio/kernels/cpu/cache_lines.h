// Fetching cache lines ahead, and keeping them apart.

#ifndef DOPPIO_KERNELS_CPU_CACHE_LINES_H_
#define DOPPIO_KERNELS_CPU_CACHE_LINES_H_

#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/base/platform.h"

namespace doppio::kernels {

inline constexpr int kLineFloats = kCacheLineBytes / sizeof(float);

// Room for `count` elements in an odd number of lines. Rows so far apart fall into different sets
// of the cache.
template <typename T = float>
constexpr int64_t OddLines(int64_t count) {
  constexpr int64_t kLine = kCacheLineBytes / sizeof(T);
  return (DivideRoundingUp(count, kLine) | 1) * kLine;
}

// Asks for a line in the second-level cache. The address is a number, since it may be past any
// array. GCC takes a call that only prefetches to have no effect, and may drop it.
[[gnu::always_inline]] inline void Prefetch(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(*-no-int-to-ptr)
}

// Takes over `runs` runs of `floats`, `stride` apart. Stores wait in order for lines that another
// core holds, and prefetches do not.
inline void PrefetchForWriting(const float* first, int64_t runs, int64_t stride, int64_t floats) {
  for (int64_t run = 0; run < runs; ++run) {
    for (int64_t i = 0; i < floats; i += kLineFloats) {
#ifdef __x86_64__
      asm volatile("prefetchw %0" : : "m"(first[run * stride + i]));  // Older cores ignore it.
#else
      __builtin_prefetch(first + run * stride + i, 1);
#endif
    }
  }
}

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CACHE_LINES_H_
