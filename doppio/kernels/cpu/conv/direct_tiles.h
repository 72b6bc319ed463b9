// Winograd's transforms mix a tile's pixels, which would spread a NaN or an infinity beyond the
// windows that hold it. Such tiles are computed directly.

#ifndef DOPPIO_KERNELS_CPU_CONV_DIRECT_TILES_H_
#define DOPPIO_KERNELS_CPU_CONV_DIRECT_TILES_H_

#include <cstdint>

#include "doppio/kernels/cpu/conv/winograd_transforms.h"

namespace doppio::kernels {

// For one panel of one group, which it packs from `operands.given_filter`.
class DirectTiles {
 public:
  static int64_t ScratchFloats(const ConvShape& shape, WinogradForm form, const Panels& panels);

  DirectTiles(const TileRoutines& routines, const ConvShape& shape, const ConvOperands& operands,
              int64_t group, Panels::Panel panel, float* scratch);

  // The tile whose first output is at row `y` and column `x`.
  void Compute(int64_t image, int64_t y, int64_t x, const WinogradTarget& target) const;

 private:
  void GatherWindow(int64_t image, int64_t y, int64_t x, float* window) const;

  const TileRoutines& routines_;
  const ConvShape& shape_;
  const float* x_;  // From the group's first channel on.
  int width_;
  int64_t depth_;
  float* filter_;
  float* windows_;  // Those of one row of the tile.
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_DIRECT_TILES_H_
