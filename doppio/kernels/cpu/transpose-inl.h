// Transposing one matrix that fits the cache, in registers.

#if defined(DOPPIO_KERNELS_CPU_TRANSPOSE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_TRANSPOSE_INL_H_
#undef DOPPIO_KERNELS_CPU_TRANSPOSE_INL_H_
#else
#define DOPPIO_KERNELS_CPU_TRANSPOSE_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// Calls `body(start)` for steps that cover [0, count). The last one overlaps its neighbour, so
// there are no tails; `count` is at least `kStep`.
template <int64_t kStep, typename Body>
HWY_INLINE void ForEachOverlapping(int64_t count, const Body& body) {
  for (int64_t start = 0; start < count; start += kStep) body(std::min(start, count - kStep));
}

// to[column * to_pitch + row] = from[row * from_pitch + column]
template <typename T>
struct TransposeTile {
  int64_t rows;
  int64_t columns;
  const T* from;
  int64_t from_pitch;
  T* to;
  int64_t to_pitch;
};

#if HWY_TARGET == HWY_SCALAR

template <typename T>
bool TransposeInRegisters(const TransposeTile<T>& /*tile*/) {
  return false;
}

#else

namespace transpose_internal {

// Shuffles are cheap within 16 bytes, so that is the width of a square.
template <typename T>
inline constexpr int kSide = 16 / sizeof(T);

// One row of each of the squares that lie side by side in a vector.
template <typename D, typename T>
HWY_INLINE hn::Vec<D> LoadSquareRows(D d, const T* from, int64_t pitch) {
  if constexpr (hn::MaxLanes(D()) == kSide<T>) {
    return hn::LoadU(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, hn::LoadU(half, from + kSide<T> * pitch), hn::LoadU(half, from));
  }
}

// Perfect shuffles of a square's rows, log2(side) of them, transpose it.
template <typename D, typename T>
HWY_INLINE void TransposeSquares(D d, const T* from, int64_t from_pitch, T* to, int64_t to_pitch) {
  constexpr int kCount = kSide<T>;
  hn::Vec<D> rows[kCount];
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) rows[i] = LoadSquareRows(d, from + i * from_pitch, from_pitch);
#pragma GCC unroll 4
  for (int span = 1; span < kCount; span *= 2) {
    hn::Vec<D> mixed[kCount];
#pragma GCC unroll 8
    for (int i = 0; i < kCount / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(d, rows[i], rows[i + kCount / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(d, rows[i], rows[i + kCount / 2]);
    }
#pragma GCC unroll 16
    for (int i = 0; i < kCount; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < kCount; ++i) hn::StoreU(rows[i], d, to + i * to_pitch);
}

template <typename D, typename T>
HWY_FLATTEN bool BySquares(D d, TransposeTile<T> tile) {
  constexpr int64_t kRows = hn::MaxLanes(D());
  constexpr int64_t kColumns = kSide<T>;
  if (tile.rows < kRows || tile.columns < kColumns) return false;
  const auto transpose = [&](int64_t row, int64_t column) {
    TransposeSquares(d, tile.from + row * tile.from_pitch + column, tile.from_pitch,
                     tile.to + column * tile.to_pitch + row, tile.to_pitch);
  };
  // Rows that lie a multiple of this apart evict each other, so finish each before the next.
  constexpr int64_t kAliasing = 512 / sizeof(T);
  if (tile.from_pitch % kAliasing == 0 && tile.to_pitch % kAliasing != 0) {
    ForEachOverlapping<kRows>(tile.rows, [&](int64_t row) {
      ForEachOverlapping<kColumns>(tile.columns, [&](int64_t column) { transpose(row, column); });
    });
  } else {
    ForEachOverlapping<kColumns>(tile.columns, [&](int64_t column) {
      ForEachOverlapping<kRows>(tile.rows, [&](int64_t row) { transpose(row, column); });
    });
  }
  return true;
}

// A few long rows into a dense result: colour planes into pixels, or a shuffle of few groups.
template <int kRows, typename D, typename T>
HWY_FLATTEN bool ByInterleaving(D d, TransposeTile<T> tile) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  if (tile.rows != kRows || tile.to_pitch != kRows || tile.columns < kStep) return false;
  ForEachOverlapping<kStep>(tile.columns, [&](int64_t column) {
    const auto row = [&](int i) { return hn::LoadU(d, tile.from + i * tile.from_pitch + column); };
    T* to = tile.to + column * kRows;
    if constexpr (kRows == 2) hn::StoreInterleaved2(row(0), row(1), d, to);
    if constexpr (kRows == 3) hn::StoreInterleaved3(row(0), row(1), row(2), d, to);
    if constexpr (kRows == 4) hn::StoreInterleaved4(row(0), row(1), row(2), row(3), d, to);
  });
  return true;
}

// The reverse: pixels into planes.
template <int kColumns, typename D, typename T>
HWY_FLATTEN bool ByDeinterleaving(D d, TransposeTile<T> tile) {
  constexpr int64_t kStep = hn::MaxLanes(D());
  if (tile.columns != kColumns || tile.from_pitch != kColumns || tile.rows < kStep) return false;
  ForEachOverlapping<kStep>(tile.rows, [&](int64_t row) {
    const T* from = tile.from + row * kColumns;
    hn::Vec<D> planes[kColumns];
    if constexpr (kColumns == 2) hn::LoadInterleaved2(d, from, planes[0], planes[1]);
    if constexpr (kColumns == 3) hn::LoadInterleaved3(d, from, planes[0], planes[1], planes[2]);
    for (int i = 0; i < kColumns; ++i) hn::StoreU(planes[i], d, tile.to + i * tile.to_pitch + row);
  });
  return true;
}

}  // namespace transpose_internal

// Returns false, having done nothing, if the tile is too narrow for every method.
template <typename T>
bool TransposeInRegisters(const TransposeTile<T>& tile) {
  namespace in = transpose_internal;
  const hn::CappedTag<T, in::kSide<T>> one_square;
  const hn::CappedTag<T, 2 * in::kSide<T>> two_squares;
  const hn::CappedTag<T, std::max(in::kSide<T>, 8)> run;  // Short, since a group's channels are.
  return in::ByInterleaving<4>(run, tile) || in::ByInterleaving<3>(run, tile) ||
         in::ByInterleaving<2>(run, tile) || in::BySquares(two_squares, tile) ||
         in::BySquares(one_square, tile) || in::ByDeinterleaving<3>(run, tile) ||
         in::ByDeinterleaving<2>(run, tile);
}

#endif  // HWY_TARGET == HWY_SCALAR

// For a tile of any shape.
HWY_NOINLINE inline void TransposeFloatTile(const TransposeTile<float>& tile) {
  if (TransposeInRegisters(tile)) return;
  for (int64_t row = 0; row < tile.rows; ++row) {
    for (int64_t column = 0; column < tile.columns; ++column) {
      tile.to[column * tile.to_pitch + row] = tile.from[row * tile.from_pitch + column];
    }
  }
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_TRANSPOSE_INL_H_
