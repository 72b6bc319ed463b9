// The one register-tiled product behind every convolution and matrix product.

#ifndef DOPPIO_KERNELS_CPU_CONV_TILE_H_
#define DOPPIO_KERNELS_CPU_CONV_TILE_H_

#include <cstdint>
#include <span>

#include "doppio/kernels/conv.h"
#include "doppio/kernels/cpu/routine.h"

namespace doppio::kernels {

// Consecutive elements of a row of A. A convolution's row is several of them, one for each line of
// its window, which saves copying windows into a matrix.
struct Segment {
  int64_t offset;
  int64_t length;
};

struct Balance;

// Rows of A times one packed panel of B.
struct PanelProduct {
  const float* a;
  const int64_t* row_offsets;
  int rows;
  std::span<const Segment> segments;

  const float* b;  // For each element of a row of A, `width` floats.
  int width;       // Whole vectors.
  // Weights come from memory, so each product fetches what the next will need.
  const float* next_b;

  const float* resume = nullptr;     // Sums so far, `width` for each row, or null to start from 0.
  const Balance* balance = nullptr;  // For a paired product, which has no `row_offsets`.
  const float* column_factors = nullptr;  // Multiply the sums before the epilogue.

  float* c;
  int64_t c_stride;
  int columns;  // Of `width`, so many are stored.
  Epilogue epilogue;
  bool claims_output = false;  // Its lines may be in memory, or with another core.
};

inline constexpr int kWidestPanel = 64;
inline constexpr int kMostDotColumns = 4;

struct TileRoutines {
  int lanes;
  int panel_vectors;  // The widest panel.
  int tile_rows;      // With such a panel.
  void (*multiply)(const PanelProduct& product);

  // For at most `kMostDotColumns`, which would leave most lanes of a tile idle. It runs along the
  // rows instead, so `b` holds each column whole, one after another.
  void (*multiply_by_dots)(const PanelProduct& product);

  // Copies `rows` rows of `columns` through `map`, whose residual is null, to `to`, `stride` apart.
  void (*map_rows)(const float* a, const int64_t* row_offsets, int rows, int64_t columns,
                   const Epilogue& map, float* to, int64_t stride);

  // Copies `count` floats, to where they are or elsewhere, and says whether all are finite.
  bool (*copy_finite)(const float* from, int64_t count, float* to);

  // to[column * to_pitch + row] = from[row * from_pitch + column]
  void (*transpose)(int64_t rows, int64_t columns, const float* from, int64_t from_pitch, float* to,
                    int64_t to_pitch);
};

inline constexpr Routines<TileRoutines> tile_routines{"tile_routines"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_TILE_H_
