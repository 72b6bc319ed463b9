// How the threads of a block share out the lines of a tensor.

#ifndef DOPPIO_KERNELS_CUDA_TEAM_SHAPE_H_
#define DOPPIO_KERNELS_CUDA_TEAM_SHAPE_H_

#include <algorithm>
#include <bit>
#include <cstdint>

#include "doppio/base/integers.h"

namespace doppio::kernels::gpu {

inline constexpr int kWarpThreads = 32;
inline constexpr int kBlockThreads = 256;

// A team is the `lanes` threads, `stride` apart in their block, that work on one line. Both are
// powers of two.
struct TeamShape {
  static constexpr int64_t kElementsPerLane = 4;

  // For lines of about `length` elements, of which `side_by_side` start at adjacent addresses.
  // Either way, adjacent threads read adjacent elements.
  static TeamShape For(int64_t length, int64_t side_by_side = 1) {
    const int teams = PowerOfTwoFor(side_by_side, kWarpThreads);
    const int lanes = PowerOfTwoFor(length / kElementsPerLane, kBlockThreads / teams);
    return {lanes, teams > 1 ? kBlockThreads / lanes : 1};
  }
  static TeamShape WholeBlock() { return {kBlockThreads, 1}; }

  DOPPIO_HOST_DEVICE int teams() const { return kBlockThreads / lanes; }
  DOPPIO_HOST_DEVICE int TeamOf(int thread) const {
    return stride > 1 ? thread & (stride - 1) : thread / lanes;
  }
  DOPPIO_HOST_DEVICE int LaneOf(int thread) const { return (thread / stride) & (lanes - 1); }

  int lanes;
  int stride;

 private:
  static int PowerOfTwoFor(int64_t wanted, int most) {
    return static_cast<int>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(wanted, 1, most)));
  }
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_TEAM_SHAPE_H_
