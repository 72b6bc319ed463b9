// The real `Team`, with a host thread for each thread of a block, and the index arithmetic.

#include <gtest/gtest.h>

#include <barrier>
#include <cstdint>
#include <thread>
#include <vector>

#include "doppio/kernels/cuda/indexing.h"
#include "doppio/kernels/cuda/team_shape.h"
#include "tests/support/kernel_fixture.h"

// NOLINTBEGIN: CUDA's names.
namespace {

using doppio::kernels::gpu::kBlockThreads;
using doppio::kernels::gpu::kWarpThreads;

thread_local struct { unsigned x; } threadIdx;
std::barrier<> block_barrier(kBlockThreads);

void __syncthreads() { block_barrier.arrive_and_wait(); }

uint32_t __shfl_xor_sync(uint32_t /*mask*/, uint32_t word, int distance) {
  static uint32_t words[kBlockThreads];
  words[threadIdx.x] = word;
  __syncthreads();
  word = words[threadIdx.x ^ (distance % kWarpThreads)];
  __syncthreads();
  return word;
}

}  // namespace

#define __device__
#define __shared__ static
// NOLINTEND

#include "doppio/kernels/cuda/team.h"

namespace doppio::kernels::gpu {
namespace {

TEST(GpuTeam, GivesEachLaneTheTotalOfItsOwnLine) {
  std::vector<TeamShape> shapes;
  for (const int64_t length : {1, 8, 32, 128, 256, 1024}) {
    for (const int64_t side_by_side : {1, 2, 32}) {
      shapes.push_back(TeamShape::For(length, side_by_side));
    }
  }
  constexpr int kCount = 300;
  std::vector<std::jthread> block;
  for (int thread = 0; thread < kBlockThreads; ++thread) {
    block.emplace_back([&shapes, thread] {
      threadIdx.x = thread;
      for (const TeamShape shape : shapes) {
        const int line = shape.TeamOf(thread);
        const bool idle = line == 1;
        const int total =
            Team(shape, idle)
                .Fold(
                    kCount, 0,
                    [&](int sum, int64_t i) { return sum + static_cast<int>(i) * (line + 1); },
                    std::plus<>());
        EXPECT_LT(line, shape.teams());
        EXPECT_EQ(total, idle ? 0 : kCount * (kCount - 1) / 2 * (line + 1));
      }
    });
  }
}

TEST(GpuIndexing, DividesUpToTheLargestIndex) {
  TestRandom random;
  for (int i = 0; i < 20000; ++i) {
    const int64_t value = (random.Between(1, 1 << 20) << random.Between(0, 42)) + i % 3;
    const int64_t top = INT64_MAX >> random.Between(0, 62);
    const Divisor divisor(value);
    for (const int64_t number : {top, top / value * value, value - 1, top / value * (value - 1)}) {
      ASSERT_EQ(divisor.Divide(number), number / value) << number << " / " << value;
    }
  }
}

}  // namespace
}  // namespace doppio::kernels::gpu
