#include "doppio/kernels/cpu/conv/winograd_tiling.h"

#include <algorithm>

namespace doppio::kernels {
namespace {

// Calls `body(first, last)` for each stretch of tiles that lie side by side.
template <typename Body>
void ForEachRowOfTiles(std::span<const TileCorner> corners, const Body& body) {
  for (size_t first = 0, last = 0; first < corners.size(); first = ++last) {
    while (last + 1 < corners.size() && corners[last + 1].x > corners[last].x) ++last;
    body(corners[first], corners[last]);
  }
}

}  // namespace

WinogradTiling::WinogradTiling(const FoldedConv& conv, WinogradForm form)
    : conv_(conv),
      input_{.points = form.points(),
             .height = conv.shape.window.height().input,
             .width = conv.shape.window.width().input,
             .stride = conv.shape.input_stride,
             .row_step = conv.down.dilation * conv.down.input_phases,
             .column_step = conv.across.dilation * conv.across.input_phases},
      output_{.points = form.outputs,
              .height = conv.shape.window.height().output,
              .width = conv.shape.window.width().output,
              .stride = conv.shape.output_stride,
              .row_step = conv.down.dilation * conv.down.output_phases,
              .column_step = conv.across.dilation * conv.across.output_phases},
      rows_(conv.down.Tiles(form.outputs)),
      columns_(conv.across.Tiles(form.outputs)) {}

int64_t WinogradTiling::StartOf(const FoldedAxis& axis, int64_t tile) const {
  if (axis.dilation == 1) return tile * output_.points - axis.Lead(output_.points);
  return tile % axis.dilation + tile / axis.dilation * axis.dilation * output_.points;
}

void WinogradTiling::FindCorners(int64_t first, std::span<TileCorner> corners) const {
  int64_t column = first % columns_;
  size_t done = 0;
  for (int64_t line = first / columns_; done < corners.size(); ++line, column = 0) {
    const int64_t image = line / rows_;
    const int64_t y = StartOf(conv_.down, line % rows_);
    for (; column < columns_ && done < corners.size(); ++column) {
      corners[done++] = {image, y, StartOf(conv_.across, column)};
    }
  }
}

ByPointKinds<int> WinogradTiling::AssignSlots(std::span<const TileCorner> corners,
                                              std::span<TileSlots> slots) const {
  const auto needs = [&](const FoldedAxis& axis, int64_t start) {
    return std::array{start >= 0, true, start + (output_.points - 1) * axis.dilation < axis.blocks};
  };
  ByPointKinds<int> needed = {};
  for (int tile = 0; tile < std::ssize(corners); ++tile) {
    const auto down = needs(conv_.down, corners[tile].y);
    const auto across = needs(conv_.across, corners[tile].x);
    for (const PointKind row : kPointKinds) {
      for (const PointKind column : kPointKinds) {
        int& count = needed[row][column];
        const int64_t idle_slot = std::ssize(corners) - 1 - (tile - count);
        slots[tile][row][column] =
            static_cast<uint8_t>(down[row] && across[column] ? count++ : idle_slot);
      }
    }
  }
  return needed;
}

void WinogradTiling::WantInputs(std::span<const TileCorner> corners, const float* x,
                                WantedLines& lines) const {
  ForEachRowOfTiles(corners, [&](const TileCorner& first, const TileCorner& last) {
    const int64_t left = std::max<int64_t>(conv_.across.InputAt(first.x), 0);
    const int64_t right =
        std::min(conv_.across.InputAt(last.x) + input_.points * input_.column_step, input_.width);
    for (int row = 0; row < input_.points && left < right; ++row) {
      const int64_t top = conv_.down.InputAt(first.y) + row * input_.row_step;
      const int64_t bottom = std::min(top + conv_.down.input_phases, input_.height);
      for (int64_t y = std::max<int64_t>(top, 0); y < bottom; ++y) {
        lines.Add(WantedLines::Use::kRead, x + input_.OffsetOf(first.image, y, left), right - left,
                  input_.stride, conv_.shape.group_inputs());
      }
    }
  });
}

void WinogradTiling::WantOutputs(std::span<const TileCorner> corners, const FoldedConv::Run& run,
                                 const float* y, WantedLines& lines) const {
  const int64_t phases = conv_.across.output_phases;
  ForEachRowOfTiles(corners, [&](const TileCorner& first, const TileCorner& last) {
    const TilePixels pixels = OutputOf(first, run);
    const Inside last_columns = OutputOf(last, run).columns;
    const int64_t count = last.x - first.x + last_columns.last * conv_.across.dilation -
                          (conv_.across.dilation - 1) - pixels.columns.first;
    for (int row = pixels.rows.first; row < pixels.rows.last && count > 0; ++row) {
      lines.Add(WantedLines::Use::kWrite, y + pixels.OffsetOf(row, pixels.columns.first), count,
                phases * output_.stride, run.channels);
    }
  });
}

}  // namespace doppio::kernels
