// Rows so short that it pays to give each a lane of its own, which needs no sums across lanes.

#if defined(DOPPIO_KERNELS_CPU_SHORT_ROWS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_SHORT_ROWS_INL_H_
#undef DOPPIO_KERNELS_CPU_SHORT_ROWS_INL_H_
#else
#define DOPPIO_KERNELS_CPU_SHORT_ROWS_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "doppio/kernels/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// A matrix that is worked on in transposed blocks.
class ShortRows {
 public:
  static constexpr int64_t kMostColumns = 16;
  static constexpr int64_t kPitch = 64;  // From one element of a row to the next, in a block.

  // Ask this of the whole matrix, not of a thread's share: the two ways round differently.
  static bool Suit(int64_t rows, int64_t columns) {
    return rows >= kLanes && columns > 0 && columns <= std::min<int64_t>(kMostColumns, 2 * kLanes);
  }

  // Calls `body(row, lanes, values)` for each vector of rows in [begin, end) of `x`, whose columns
  // are `kPitch` apart from `values` on. What it leaves there goes to `y`, unless that is null.
  template <typename Body>
  static HWY_INLINE void Map(int64_t begin, int64_t end, int64_t columns, const float* x, float* y,
                             const Body& body) {
    HWY_ALIGN float block[kMostColumns * kPitch];
    for (int64_t first = begin; first < end; first += kPitch) {
      const int64_t rows = std::min(kPitch, end - first);
      TransposeFloatTile({rows, columns, x + first * columns, columns, block, kPitch});
      ForEachVector(rows, [&](int64_t i, auto lanes) { body(first + i, lanes, block + i); });
      if (y == nullptr) continue;
      TransposeFloatTile({columns, rows, block, kPitch, y + first * columns, columns});
    }
  }

  // For a body: `total = step(total, column)` over the columns.
  template <typename Lanes, typename Step>
  static HWY_INLINE Vector Fold(Lanes lanes, int64_t columns, const float* values, Vector total,
                                const Step& step) {
    for (int64_t i = 0; i < columns; ++i) total = step(total, lanes.Load(values + i * kPitch));
    return total;
  }
};

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_SHORT_ROWS_INL_H_
