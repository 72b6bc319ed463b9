// A convolution seen as one of stride 1 between images whose pixels are blocks of the real ones. A
// stride makes blocks of the input, and a transposed convolution's stride blocks of the output.
// Blocks on both sides turn a wide window over few channels into a narrow one over many.

#ifndef DOPPIO_KERNELS_CPU_CONV_FOLDED_CONV_H_
#define DOPPIO_KERNELS_CPU_CONV_FOLDED_CONV_H_

#include <algorithm>
#include <cstdint>
#include <optional>

#include "doppio/base/integers.h"
#include "doppio/kernels/conv.h"

namespace doppio::kernels {

// A phase is a place within a block. Output block `b` reads the input blocks `b + tap * dilation`.
struct FoldedAxis {
  static constexpr int64_t kNoTap = -1;

  // `output_phases` is 1 if the axis has a dilation, and so is its stride.
  static FoldedAxis Of(const WindowAxis& axis, int64_t output_phases);
  static FoldedAxis OfTransposed(const WindowAxis& axis);

  int64_t InputAt(int64_t block) const { return first_input + block * input_phases; }
  int64_t OutputAt(int64_t block) const { return first_output + block * output_phases; }

  // The real filter's tap that joins two phases through `tap`.
  int64_t RealTap(int64_t tap, int64_t input_phase, int64_t output_phase) const {
    const int64_t real =
        first_tap + (tap * input_phases + input_phase) * per_input + output_phase * per_output;
    return real >= 0 && real < kernel ? real : kNoTap;
  }

  // With a dilation of d, a tile takes every d-th block, and d tiles interleave.
  int64_t Tiles(int64_t tile_size) const {
    return DivideRoundingUp(DivideRoundingUp(blocks, dilation), tile_size) *
           std::min(dilation, blocks);
  }

  // With blocks to spare, the tiles start one early, so that they reach past both edges and both
  // outer ones need a point less (winograd_points.h).
  int64_t Lead(int64_t tile_size) const {
    return dilation == 1 && Tiles(tile_size) * tile_size >= blocks + 2 ? 1 : 0;
  }

  int64_t kernel = 1;
  int64_t taps = 1;
  int64_t dilation = 1;
  int64_t blocks = 1;  // Of the output.
  int64_t input_phases = 1;
  int64_t output_phases = 1;
  int64_t first_input = 0;  // The first blocks may start outside their images.
  int64_t first_output = 0;
  int64_t first_tap = 0;
  int64_t per_input = 1;
  int64_t per_output = 0;
};

// Within a group, the folded channels go by row phase, then column phase, then real channel.
struct FoldedConv {
  // Nothing if the window is not flat, or has a dilation and would have phases.
  static std::optional<FoldedConv> Of(const ConvShape& shape, int64_t output_phases = 1);
  static std::optional<FoldedConv> OfTransposed(const ConvShape& shape);

  int64_t taps() const { return std::max(down.taps, across.taps); }
  int64_t input_phases() const { return down.input_phases * across.input_phases; }
  int64_t output_phases() const { return down.output_phases * across.output_phases; }
  int64_t inputs() const { return input_phases() * shape.group_inputs(); }
  int64_t outputs() const { return output_phases() * shape.group_outputs(); }
  int64_t Tiles(int64_t size) const { return down.Tiles(size) * across.Tiles(size); }

  // Some of the folded outputs that share their phases.
  struct Run {
    int64_t row_phase;
    int64_t column_phase;
    int64_t channel;  // The first real one, within the group.
    int offset;       // From the first of the outputs that were split.
    int channels;
  };

  template <typename Body>
  void ForEachRun(int64_t first_output, int count, const Body& body) const {
    const int64_t channels = shape.group_outputs();
    for (int done = 0; done < count;) {
      const int64_t phase = (first_output + done) / channels;
      const int64_t channel = (first_output + done) % channels;
      const auto length = static_cast<int>(std::min<int64_t>(channels - channel, count - done));
      body(Run{phase / across.output_phases, phase % across.output_phases, channel, done, length});
      done += length;
    }
  }

  ConvShape shape;
  bool transposed = false;
  FoldedAxis down;
  FoldedAxis across;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_FOLDED_CONV_H_
