// What the calls of cuDNN and of cuBLASLt share.

#ifndef DOPPIO_KERNELS_CUDA_LIBRARY_CALL_H_
#define DOPPIO_KERNELS_CUDA_LIBRARY_CALL_H_

#include <bit>
#include <cmath>
#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/kernels/conv.h"

namespace doppio::kernels::gpu {

struct Workspace {
  static constexpr int64_t kAlignment = 256;
  static constexpr int64_t kUsualBytes = int64_t{32} << 20;  // What cuBLAS asks for on Hopper.

  // The scratch that a workspace of `bytes` takes, wherever it starts.
  static int64_t FloatsFor(int64_t bytes) {
    return DivideRoundingUp(bytes + kAlignment, sizeof(float));
  }
  static Workspace In(float* scratch, int64_t bytes) {
    const uintptr_t padding = -reinterpret_cast<uintptr_t>(scratch) % kAlignment;
    return {reinterpret_cast<char*>(scratch) + padding, bytes};
  }

  void* data;
  int64_t bytes;
};

// The largest power of two, up to what any algorithm asks for, that divides `bits`.
inline int AlignmentOf(uint64_t bits) {
  constexpr uint64_t kLargest = 16;
  return 1 << std::countr_zero(bits | kLargest);
}

// ReLU is the one clamp that both libraries can fuse.
inline bool ClampsAsReluIfAtAll(const Epilogue& epilogue) {
  return !epilogue.clamps() || (epilogue.low == 0 && epilogue.high == INFINITY);
}

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_LIBRARY_CALL_H_
