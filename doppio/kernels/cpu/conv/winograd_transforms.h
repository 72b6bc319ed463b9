// The three transforms of Winograd's convolution, vectorised over channels.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TRANSFORMS_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TRANSFORMS_H_

#include <cstdint>

#include "doppio/kernels/cpu/conv/algorithms.h"
#include "doppio/kernels/cpu/conv/winograd_product.h"

namespace doppio::kernels {

inline constexpr int kMostWinogradPoints = 8;

// The places [first, last) of a tile's side that are inside the image.
struct Inside {
  int count() const { return last - first; }
  bool Has(int place) const { return place >= first && place < last; }

  int first;
  int last;
};

// Some channels of the pixels of one tile.
struct TilePixels {
  int64_t OffsetOf(int row, int column) const {
    return corner + row * row_stride + column * column_stride;
  }

  int64_t corner;  // An offset, since it may be outside the image.
  int64_t row_stride;
  int64_t column_stride;
  Inside rows;
  Inside columns;
  int64_t channels;
};

// One tile's products with a panel.
struct TileProducts {
  const float* first;
  int64_t point_stride;
  int width;  // From one slot to the next.
  TileSlots slots;
};

// A transformed tile has points x points elements, `stride` apart, each of whole vectors.
struct WinogradTransforms {
  // `taps` is taps x taps elements of `width` floats each, and `to` has a pointer for each point.
  void (*filter)(const float* taps, int width, float* const* to);
  // Copies pixels, with 0 for what is outside the image. It stores whole vectors.
  void (*gather)(const float* x, const TilePixels& pixels, float* to, int64_t stride);
  // Likewise for the transform, which makes the inputs from `first` on: a whole number of vectors.
  void (*input)(const float* x, const TilePixels& pixels, const TransformedTiles& to,
                const TileSlots& slots, int64_t first);
  // Whether neither the tile nor the filter held a NaN or an infinity.
  bool (*came_from_finite)(const TileProducts& products);
  // Of the products from column `first` on. What is outside the image is dropped.
  void (*output)(const TileProducts& products, int first, const Epilogue& epilogue,
                 const TilePixels& pixels, float* y);
};

struct WinogradRoutines {
  WinogradTransforms (*transforms_for)(WinogradForm form);
};

inline constexpr Routines<WinogradRoutines> winograd_routines{"winograd_routines"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_TRANSFORMS_H_
