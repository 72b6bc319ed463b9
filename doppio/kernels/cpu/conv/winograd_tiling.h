// Where the tiles of Winograd's convolution lie in the real images.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TILING_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TILING_H_

#include <cstdint>
#include <span>

#include "doppio/kernels/cpu/conv/winograd_product.h"
#include "doppio/kernels/cpu/conv/winograd_transforms.h"

namespace doppio::kernels {

// A tile's first block.
struct TileCorner {
  int64_t image;
  int64_t y;
  int64_t x;
};

// Offsets are from the first channel of a group.
class WinogradTiling {
 public:
  WinogradTiling(const FoldedConv& conv, WinogradForm form);

  int64_t count() const { return conv_.shape.batch * rows_ * columns_; }

  // Of the tiles from `first` on, which go by image, then row, then column.
  void FindCorners(int64_t first, std::span<TileCorner> corners) const;

  // Returns how many of the tiles need each kind of point.
  ByPointKinds<int> AssignSlots(std::span<const TileCorner> corners,
                                std::span<TileSlots> slots) const;

  // Calls `body(pixels, first folded input)` for all that a tile reads, in the order of those.
  template <typename Body>
  void ForEachInput(const TileCorner& corner, const Body& body) const {
    const int64_t channels = conv_.shape.group_inputs();
    const int64_t phases = conv_.across.input_phases;
    const int64_t y = conv_.down.InputAt(corner.y);
    const int64_t x = conv_.across.InputAt(corner.x);
    // Away from the edges a row of a block may be one run.
    const bool joined = conv_.shape.input_stride == channels && x >= 0 &&
                        x + input_.points * phases <= input_.width;
    for (int64_t row = 0; row < conv_.down.input_phases; ++row) {
      for (int64_t column = 0; column < (joined ? 1 : phases); ++column) {
        body(input_.Pixels(corner.image, y + row, x + column, (joined ? phases : 1) * channels),
             (row * phases + column) * channels);
      }
    }
  }

  TilePixels OutputOf(const TileCorner& corner, const FoldedConv::Run& run) const {
    return output_.Pixels(corner.image, conv_.down.OutputAt(corner.y) + run.row_phase,
                          conv_.across.OutputAt(corner.x) + run.column_phase, run.channels);
  }

  // The lines that consecutive tiles read, and those that they write.
  void WantInputs(std::span<const TileCorner> corners, const float* x, WantedLines& lines) const;
  void WantOutputs(std::span<const TileCorner> corners, const FoldedConv::Run& run, const float* y,
                   WantedLines& lines) const;

 private:
  // A tile takes `points` x `points` pixels of an image, so many steps apart.
  struct Lattice {
    static Inside Clip(int64_t start, int64_t step, int points, int64_t extent) {
      if (start >= 0 && start + (points - 1) * step < extent) return {0, points};
      const auto before = [&](int64_t edge) {
        return static_cast<int>(
            std::min<int64_t>(DivideRoundingUp(std::max<int64_t>(edge - start, 0), step), points));
      };
      return {before(0), before(extent)};
    }

    int64_t OffsetOf(int64_t image, int64_t y, int64_t x) const {
      return ((image * height + y) * width + x) * stride;
    }

    TilePixels Pixels(int64_t image, int64_t y, int64_t x, int64_t channels) const {
      return {OffsetOf(image, y, x),
              row_step * width * stride,
              column_step * stride,
              Clip(y, row_step, points, height),
              Clip(x, column_step, points, width),
              channels};
    }

    int points;
    int64_t height;
    int64_t width;
    int64_t stride;
    int64_t row_step;
    int64_t column_step;
  };

  int64_t StartOf(const FoldedAxis& axis, int64_t tile) const;

  FoldedConv conv_;
  Lattice input_;
  Lattice output_;
  int64_t rows_;
  int64_t columns_;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TILING_H_
