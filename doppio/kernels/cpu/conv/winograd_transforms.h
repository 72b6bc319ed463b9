// The three transforms of Winograd's convolution, vectorised over channels.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TRANSFORMS_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TRANSFORMS_H_

#include <cstdint>

#include "doppio/kernels/cpu/conv/algorithms.h"

namespace doppio::kernels {

inline constexpr int kMostWinogradPoints = 8;

// Where a tile's outputs go. Those past the image's edge are dropped.
struct WinogradTarget {
  float* y;
  int64_t row_stride;
  int64_t pixel_stride;
  int rows;
  int columns;
  int channels;
  Epilogue epilogue;
};

// A transformed tile has points x points elements, `stride` apart, each of whole vectors.
struct WinogradTransforms {
  // `taps` is taps x taps elements of `width` floats each.
  void (*filter)(const float* taps, int width, float* to, int64_t stride);
  // `pixels` is points x points pointers to `channels` floats.
  void (*input)(const float* const* pixels, int64_t channels, float* to, int64_t stride);
  // Returns false, having written nothing, if the tile or the filter held a NaN or an infinity.
  bool (*output)(const float* products, int64_t stride, const WinogradTarget& target);
};

struct WinogradRoutines {
  WinogradTransforms (*transforms_for)(WinogradForm form);
};

inline constexpr Routines<WinogradRoutines> winograd_routines{"winograd_routines"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TRANSFORMS_H_
