// The threads that work together on one line.

#ifndef DOPPIO_KERNELS_CUDA_TEAM_H_
#define DOPPIO_KERNELS_CUDA_TEAM_H_

#include <cstdint>
#include <cstring>

#include "doppio/kernels/cuda/team_shape.h"

namespace doppio::kernels::gpu {

// One thread's view of its team. All teams of a block make the same calls of `Fold` and `Sync`, and
// they write, or report what they have folded, only inside `ForEach` and `Once`.
class Team {
 public:
  __device__ Team(TeamShape shape, bool idle)
      : shape_(shape), lane_(shape.LaneOf(static_cast<int>(threadIdx.x))), idle_(idle) {}

  // Shares out `body(i)` for i in [0, count).
  template <typename Body>
  __device__ void ForEach(int64_t count, const Body& body) const {
    if (idle_) return;
    for (int64_t i = lane_; i < count; i += shape_.lanes) body(i);
  }

  template <typename Body>
  __device__ void Once(const Body& body) const {
    if (!idle_ && lane_ == 0) body();
  }

  // Each lane does `total = step(total, i)` from `start` for its share of [0, count), and then gets
  // the totals of all lanes, joined by `merge`, which is commutative.
  template <typename T, typename Step, typename Merge>
  __device__ T Fold(int64_t count, T start, const Step& step, const Merge& merge) const {
    T total = start;
    ForEach(count, [&](int64_t i) { total = step(total, i); });
    const int span = shape_.stride * shape_.lanes;
    for (int distance = shape_.stride; distance < span && distance < kWarpThreads; distance *= 2) {
      total = merge(total, Exchange(total, distance));
    }
    return span > kWarpThreads && shape_.lanes > 1 ? MergeWarps(total, merge) : total;
  }

  // Makes what the block has written visible to all its threads.
  // NOLINTNEXTLINE(readability-convert-member-functions-to-static): only a team may call it.
  __device__ void Sync() const { __syncthreads(); }

 private:
  // The value of the thread whose index differs from this one's in the bit `distance`.
  template <typename T>
  __device__ static T Exchange(T value, int distance) {
    static_assert(sizeof(T) % sizeof(uint32_t) == 0);
    uint32_t words[sizeof(T) / sizeof(uint32_t)];
    memcpy(words, &value, sizeof(T));
    for (uint32_t& word : words) word = __shfl_xor_sync(~0U, word, distance);
    memcpy(&value, words, sizeof(T));
    return value;
  }

  template <typename T, typename Merge>
  __device__ T MergeWarps(T total, const Merge& merge) const {
    __shared__ T totals[kBlockThreads];
    const int thread = static_cast<int>(threadIdx.x);
    totals[thread] = total;
    __syncthreads();
    const int span = shape_.stride * shape_.lanes;
    const int hop = shape_.stride > kWarpThreads ? shape_.stride : kWarpThreads;
    const int first = (thread & ~(span - 1)) + (thread & (hop - 1));
    total = totals[first];
    for (int at = hop; at < span; at += hop) total = merge(total, totals[first + at]);
    __syncthreads();
    return total;
  }

  TeamShape shape_;
  int lane_;
  bool idle_;
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_TEAM_H_
