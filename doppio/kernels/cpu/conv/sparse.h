// The tile product's twin for rows of A with many zeros, as a ReLU leaves them. It reads the same
// panels, whose weights must be finite.

#ifndef DOPPIO_KERNELS_CPU_CONV_SPARSE_H_
#define DOPPIO_KERNELS_CPU_CONV_SPARSE_H_

#include <cstdint>
#include <span>

#include "doppio/kernels/cpu/conv/tile.h"

namespace doppio::kernels {

// A chunk is a segment with at most one element for each bit of a mask.
inline constexpr int64_t kLongestChunk = 64;

// A row is mostly summed on its own, so it takes up to this many vectors to keep the multipliers
// busy.
inline constexpr int kSparseVectors = 8;

struct SparseRows {
  const float* a;
  const int64_t* row_offsets;
  int rows;
  std::span<const Segment> chunks;
  uint64_t* masks;  // For each chunk, and in it each row, which elements are not zero.
};

// Rows of A times neighbouring panels of one width.
struct SparseProduct {
  const float* b;
  int64_t panel_stride;
  int panels;
  int width;       // At least two vectors.
  float* partial;  // Room for `kSparseVectors` for each row.
  float* c;
  int64_t c_stride;
  int columns;
  // As in a `PanelProduct`.
  const float* column_factors;
  Epilogue epilogue;
  bool claims_output;
};

struct SparseRoutines {
  // Fills in the masks, and returns how many elements are not zero.
  int64_t (*scan)(const SparseRows& rows);
  void (*multiply)(const SparseRows& rows, const SparseProduct& product);
  // By the vectors of a product: the share of non-zeros at which it is as fast as the tile product.
  // It is 0 where there is no such product.
  double break_even[kSparseVectors + 1];
};

inline constexpr Routines<SparseRoutines> sparse_routines{"sparse_routines"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_SPARSE_H_
