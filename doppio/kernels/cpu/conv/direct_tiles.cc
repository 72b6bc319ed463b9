#include "doppio/kernels/cpu/conv/direct_tiles.h"

#include <algorithm>

namespace doppio::kernels {

int64_t DirectTiles::ScratchFloats(const ConvShape& shape, WinogradForm form,
                                   const Panels& panels) {
  return shape.window.taps() * shape.group_inputs() * (panels.widest() + form.outputs);
}

DirectTiles::DirectTiles(const TileRoutines& routines, const ConvShape& shape,
                         const ConvOperands& operands, int64_t group, Panels::Panel panel,
                         float* scratch)
    : routines_(routines),
      shape_(shape),
      x_(operands.x + group * shape.group_inputs()),
      width_(panel.width),
      depth_(shape.window.taps() * shape.group_inputs()),
      filter_(scratch),
      windows_(scratch + depth_ * width_) {
  PackPanel(routines, FilterMatrix(shape), panel,
            operands.given_filter + group * depth_ * shape.group_outputs(), filter_);
}

void DirectTiles::Compute(int64_t image, int64_t y, int64_t x, const WinogradTarget& target) const {
  const int64_t dilation = shape_.window.width().dilation;
  const Segment whole_row = {0, depth_};
  for (int row = 0; row < target.rows; ++row) {
    int64_t offsets[kMostWinogradPoints];
    for (int column = 0; column < target.columns; ++column) {
      offsets[column] = column * depth_;
      GatherWindow(image, y + row * dilation, x + column * dilation, windows_ + offsets[column]);
    }
    routines_.multiply({.a = windows_,
                        .row_offsets = offsets,
                        .rows = target.columns,
                        .segments = {&whole_row, 1},
                        .b = filter_,
                        .width = width_,
                        .next_b = filter_,
                        .c = target.y + row * target.row_stride,
                        .c_stride = target.pixel_stride,
                        .columns = target.channels,
                        .epilogue = target.epilogue.At(row * target.row_stride, 0)});
  }
}

void DirectTiles::GatherWindow(int64_t image, int64_t y, int64_t x, float* window) const {
  const WindowAxis& down = shape_.window.height();
  const WindowAxis& across = shape_.window.width();
  const int64_t channels = shape_.group_inputs();
  for (int64_t tap = 0; tap < shape_.window.taps(); ++tap, window += channels) {
    const int64_t row = y * down.stride + tap / across.kernel * down.dilation - down.pad_begin;
    const int64_t column =
        x * across.stride + tap % across.kernel * across.dilation - across.pad_begin;
    if (row < 0 || row >= down.input || column < 0 || column >= across.input) {
      std::fill_n(window, channels, 0.0F);
    } else {
      const int64_t pixel = (image * down.input + row) * across.input + column;
      std::copy_n(x_ + pixel * shape_.input_stride, channels, window);
    }
  }
}

}  // namespace doppio::kernels
