// Loops that copy many equal blocks of bytes, without a call for each small one.

#ifndef DOPPIO_KERNELS_CPU_BLOCK_COPY_H_
#define DOPPIO_KERNELS_CPU_BLOCK_COPY_H_

#include <cstddef>
#include <cstdint>

namespace doppio::kernels {

// Copying this many bytes counts as one element operation in `ThreadPool::ParallelFor`.
inline constexpr int64_t kBytesPerCopyCost = 8;

constexpr int64_t CopyCost(int64_t bytes) { return 1 + bytes / kBytesPerCopyCost; }

// Copies `count` blocks that lie a pitch apart. `from_pitch` may be 0.
void CopyBlocks(int64_t count, int64_t bytes, const std::byte* from, int64_t from_pitch,
                std::byte* to, int64_t to_pitch);

// Copies the blocks at `from + offsets[i]` to consecutive places.
void GatherBlocks(int64_t count, int64_t bytes, const std::byte* from, const int64_t* offsets,
                  std::byte* to);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_BLOCK_COPY_H_
