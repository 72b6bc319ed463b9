// Winograd's F(4, 3) in integers, with the same sums as the direct convolution.
//
// Transformed inputs and weights fit in 16 bits if the transforms' fractions are left to the end.
// The output transform then gives 576 = 9 * 64 times each sum, modulo 2^32. The 9 has an inverse,
// and the 64 leaves 26 bits, so the input channels are taken in chunks whose sums fit in those.
//
// Transformed weights would take eight times the memory, so they are made anew in every run.

#ifndef DOPPIO_KERNELS_CPU_INT8_WINOGRAD_H_
#define DOPPIO_KERNELS_CPU_INT8_WINOGRAD_H_

#include <cstdint>
#include <memory>

#include "doppio/kernels/cpu/int8/conv.h"
#include "doppio/kernels/cpu/routine.h"

namespace doppio::kernels {

// Whether the problem suits it, and would take longer on `direct`.
bool Int8WinogradPays(Context& context, const Int8ConvProblem& problem,
                      const Int8Microkernel& direct);

std::unique_ptr<Int8ConvKernel> MakeInt8Winograd(Context& context, const Int8ConvProblem& problem);

// The vector loops. All buffers are aligned, and sums are in rows of `panel_width`.
struct Int8WinogradRoutines {
  static constexpr int kOutputs = 4;  // On each axis, as are the next two.
  static constexpr int kTaps = 3;
  static constexpr int kPoints = 6;
  // Taken off each input, which halves the largest sum.
  static constexpr int kInputOffset = 128;

  // Some input channels of one panel of a filter whose layout has a depth of 2.
  struct FilterChunk {
    const uint8_t* weights;
    int64_t tap_bytes;
    int64_t vectors;  // Of pairs of weights, for each tap.
    int32_t zero_point;
  };

  // Tiles times a transformed chunk of the filter, at one point.
  struct PointProduct {
    const Int8ConvProblem* problem;
    const int16_t* inputs;
    int64_t tile_stride;
    int64_t tiles;
    int64_t depth;
    const int16_t* weights;
    int64_t width;
    int32_t* products;
    uintptr_t prefetch;  // Of the filter's next bytes.
  };

  int64_t lanes;  // 0 where there are no products of 16-bit pairs.
  int64_t panel_width;

  // From a tile's pixels to whole vectors of channels for each point.
  void (*transform_input)(const uint8_t* const* pixels, int64_t channels, int16_t* to,
                          int64_t point_stride);
  // Makes one row of the points.
  void (*transform_filter)(const FilterChunk& chunk, int row, int16_t* to, int64_t point_stride);
  void (*multiply)(const PointProduct& product);
  // Adds one tile's outputs to `start`, whose rows are `start_stride` apart, giving `sums`.
  void (*transform_output)(const int32_t* products, int64_t point_stride, int64_t width,
                           const int32_t* start, int64_t start_stride, int32_t* sums);
  void (*finish)(const Int8PanelOutput& output, int pixels, const int32_t* sums);
};

inline constexpr Routines<Int8WinogradRoutines> int8_winograd_routines{"int8_winograd_routines"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_INT8_WINOGRAD_H_
