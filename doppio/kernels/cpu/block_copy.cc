#include "doppio/kernels/cpu/block_copy.h"

#include <cstring>

namespace doppio::kernels {
namespace {

template <int64_t kBytes>
struct ExactBlock {
  static constexpr bool kIsLarge = false;
  static constexpr int64_t bytes = kBytes;
  void Copy(const std::byte* from, std::byte* to) const { std::memcpy(to, from, kBytes); }
};

// From `kHalf` to 2 * `kHalf` bytes, as two moves that may overlap.
template <int64_t kHalf>
struct ShortBlock {
  static constexpr bool kIsLarge = false;
  void Copy(const std::byte* from, std::byte* to) const {
    std::memcpy(to, from, kHalf);
    std::memcpy(to + bytes - kHalf, from + bytes - kHalf, kHalf);
  }
  int64_t bytes;
};

struct LargeBlock {
  static constexpr bool kIsLarge = true;
  void Copy(const std::byte* from, std::byte* to) const { std::memcpy(to, from, bytes); }
  int64_t bytes;
};

template <typename Loop>
void WithBlockOf(int64_t bytes, const Loop& loop) {
  if (bytes > 64) return loop(LargeBlock{bytes});
  if (bytes > 32) return loop(ShortBlock<32>{bytes});
  if (bytes > 16) return loop(ShortBlock<16>{bytes});
  if (bytes > 8) return loop(ShortBlock<8>{bytes});
  if (bytes == 8) return loop(ExactBlock<8>());
  if (bytes > 4) return loop(ShortBlock<4>{bytes});
  if (bytes == 4) return loop(ExactBlock<4>());
  if (bytes > 1) return loop(ShortBlock<2>{bytes});
  if (bytes == 1) return loop(ExactBlock<1>());
}

// A loop of its own, so that the compiler makes a vector fill of it.
template <typename Block>
void RepeatBlock(int64_t count, Block block, const std::byte* __restrict from,
                 std::byte* __restrict to) {
  for (int64_t i = 0; i < count; ++i) block.Copy(from, to + i * block.bytes);
}

// Neighbors, which a mask often keeps, take one call if they are long enough to pay for the branch.
void GatherLargeBlocks(int64_t count, int64_t bytes, const std::byte* from, const int64_t* offsets,
                       std::byte* to) {
  constexpr int64_t kAhead = 8;
  constexpr int64_t kShortestJoined = 1024;
  for (int64_t first = 0, end = 0; first < count; first = end) {
    if (first + kAhead < count) {
      __builtin_prefetch(from + offsets[first + kAhead]);
      __builtin_prefetch(from + offsets[first + kAhead] + 64);
    }
    ++end;
    while (bytes >= kShortestJoined && end < count && offsets[end] == offsets[end - 1] + bytes)
      ++end;
    std::memcpy(to + first * bytes, from + offsets[first], (end - first) * bytes);
  }
}

}  // namespace

void CopyBlocks(int64_t count, int64_t bytes, const std::byte* from, int64_t from_pitch,
                std::byte* to, int64_t to_pitch) {
  WithBlockOf(bytes, [=](auto block) {
    if (from_pitch == 0 && to_pitch == bytes) return RepeatBlock(count, block, from, to);
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i) block.Copy(from + i * from_pitch, to + i * to_pitch);
  });
}

void GatherBlocks(int64_t count, int64_t bytes, const std::byte* from, const int64_t* offsets,
                  std::byte* to) {
  WithBlockOf(bytes, [=]<typename Block>(Block block) {
    if constexpr (Block::kIsLarge) {
      GatherLargeBlocks(count, bytes, from, offsets, to);
    } else {  // The processor looks past small copies to the next cache miss by itself.
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) block.Copy(from + offsets[i], to + i * block.bytes);
    }
  });
}

}  // namespace doppio::kernels
