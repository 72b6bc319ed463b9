// Integer sums that stay in registers, and their way into the output image.

#if defined(DOPPIO_KERNELS_CPU_INT8_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_INT8_TILE_INL_H_
#undef DOPPIO_KERNELS_CPU_INT8_TILE_INL_H_
#else
#define DOPPIO_KERNELS_CPU_INT8_TILE_INL_H_
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/int8/conv.h"
#include "doppio/kernels/cpu/int8/products-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE::int8 {

// A tile's sums take three quarters of the registers.
inline constexpr int kMaxRows = kLanes == 1 ? 4 : 6;
inline constexpr int kMaxVectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
inline constexpr int kPanelWidth = kMaxVectors * kLanes;
static_assert(kPanelWidth <= Int8PanelTask::kMaxWidth);

// Stores a panel's row, clamped to [lowest, 255].
HWY_INLINE void StoreSaturated(const IntVector (&row)[kMaxVectors], uint8_t lowest, uint8_t* to) {
  // Packing saturates, but works within each 16 bytes.
#if HWY_TARGET == HWY_AVX3
  const __m512i mixed = _mm512_packus_epi16(_mm512_packs_epi32(row[0].raw, row[1].raw),
                                            _mm512_packs_epi32(row[2].raw, row[3].raw));
  const __m512i order = _mm512_set_epi32(15, 11, 7, 3, 14, 10, 6, 2, 13, 9, 5, 1, 12, 8, 4, 0);
  const hn::Vec512<uint8_t> bytes{_mm512_maskz_permutexvar_epi32(0xFFFF, order, mixed)};
  hn::StoreU(hn::Max(bytes, hn::Set(kBytes, lowest)), kBytes, to);
#elif HWY_TARGET == HWY_AVX2
  const __m256i words = _mm256_packs_epi32(row[0].raw, row[1].raw);
  const __m256i order = _mm256_set_epi32(0, 0, 0, 0, 5, 1, 4, 0);
  const hn::Vec256<uint8_t> bytes{
      _mm256_permutevar8x32_epi32(_mm256_packus_epi16(words, words), order)};
  constexpr hn::Full128<uint8_t> kHalf;
  hn::StoreU(hn::Max(hn::LowerHalf(bytes), hn::Set(kHalf, lowest)), kHalf, to);
#else
  DOPPIO_UNROLLED for (int v = 0; v < kMaxVectors; ++v) {
    const IntVector raised = hn::Max(row[v], hn::Set(kInts, lowest));
    StoreNarrowed(hn::Min(raised, hn::Set(kInts, 255)), to + v * kLanes, kLanes);
  }
#endif
}

// Requantizes rows of a whole panel, and adds the residual if there is one. `sums(row, v)` gives a
// vector of them.
template <typename Sums>
HWY_INLINE HWY_FLATTEN void FinishWholeRows(const Int8PanelOutput& given, int rows,
                                            const Sums& sums) {
  Int8PanelOutput output = given;  // Stores could alias the original.
  output.stride = Opaque(output.stride);
  const Requantizer requantize(output.problem->output);
  IntVector row[kMaxVectors];
  if (output.residual == nullptr) {
    DOPPIO_UNROLLED for (int r = 0; r < rows; ++r) {
      DOPPIO_UNROLLED for (int v = 0; v < kMaxVectors; ++v) {
        row[v] = requantize.Unbounded(sums(r, v));
      }
      StoreSaturated(row, 0, output.y + r * output.stride);
    }
    return;
  }
  const Adder add(*output.problem->residual, kRounderBits);
  const auto lowest = static_cast<uint8_t>(output.problem->residual->lowest);
  DOPPIO_UNROLLED for (int r = 0; r < rows; ++r) {
    const uint8_t* const residual = output.residual + r * output.stride;
    DOPPIO_UNROLLED for (int v = 0; v < kMaxVectors; ++v) {
      row[v] = add.Unclamped(requantize(sums(r, v)), LoadWidened(residual + v * kLanes, kLanes));
    }
    StoreSaturated(row, lowest, output.y + r * output.stride);
  }
}

// The same for any panel, from at most `kMaxRows` rows of `kPanelWidth`.
[[gnu::noinline]] inline void FinishRows(const Int8PanelOutput& output, int rows,
                                         const int32_t* sums) {
  const auto load = [&](int r, int64_t v)
                        HWY_ATTR { return hn::Load(kInts, sums + r * kPanelWidth + v * kLanes); };
  if (output.channels == kPanelWidth)
    return FinishWholeRows(output, std::min(rows, kMaxRows), load);
  const Requantizer requantize(output.problem->output);
  const Adder add(output.problem->residual.value_or(Int8Addition()), kRounderBits);
  const auto [problem, residual, y, stride, channels] = output;
  for (int r = 0; r < rows; ++r) {
    for (int64_t i = 0; i < channels; i += kLanes) {
      const int64_t count = std::min<int64_t>(kLanes, channels - i);
      IntVector result = requantize(load(r, i / kLanes));
      if (residual != nullptr) result = add(result, LoadWidened(residual + r * stride + i, count));
      StoreNarrowed(result, y + r * stride + i, count);
    }
  }
}

template <typename Product, int kRows, int kVectors>
struct IntTile {
  // GCC would compile a defaulted one for another target than that of NEON's vectors.
  HWY_INLINE IntTile() {}  // NOLINT(modernize-use-equals-default)

  // Calls `body(sum, row, vector)` for each register.
  template <typename Body>
  HWY_INLINE HWY_FLATTEN void ForEach(const Body& body) {
    DOPPIO_UNROLLED for (int r = 0; r < kRows; ++r) {
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) body(sums[r][v], r, v);
    }
  }

  // One step. Returns the next one's weights.
  HWY_INLINE const uint8_t* AddProducts(const uint8_t* const (&rows)[kRows], int64_t offset,
                                        const uint8_t* weights) {
    constexpr int kVectorBytes = kLanes * Product::kDepth * sizeof(typename Product::Weight);
    IntVector w[kVectors];
    DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) {
      w[v] = Product::LoadWeights(weights + v * kVectorBytes);
    }
    DOPPIO_UNROLLED for (int r = 0; r < kRows; ++r) {
      const IntVector x = Product::LoadInputs(rows[r] + offset);
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) {
        sums[r][v] = Product::Accumulate(sums[r][v], x, w[v]);
      }
    }
    return weights + kVectors * kVectorBytes;
  }

  // Into rows of `kPanelWidth`.
  HWY_INLINE void Store(int32_t* to) {
    ForEach([&](IntVector& sum, int r, int v)
                HWY_ATTR { hn::Store(sum, kInts, to + r * kPanelWidth + v * kLanes); });
  }

  IntVector sums[kRows][kVectors];
};

// A table of `make.operator()<rows, vectors>()` for each tile up to the largest.
template <typename Make>
constexpr auto TileLoops(Make make) {
  return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    return std::array{
        make.template operator()<kIndex / kMaxVectors + 1, kIndex % kMaxVectors + 1>()...};
  }
  (std::make_integer_sequence<int, kMaxRows * kMaxVectors>());
}
constexpr int64_t TileIndex(int64_t rows, int64_t vectors) {
  return (rows - 1) * kMaxVectors + vectors - 1;
}

// Cuts rows into tiles of nearly equal height, since a short one cannot hide the latency of its
// sums. Calls `run(height, first_row, end_row)` for the tiles of each height.
template <typename Run>
HWY_INLINE void ForEachTileHeight(int64_t rows, const Run& run) {
  const int64_t tiles = DivideRoundingUp(rows, kMaxRows);
  const int64_t height = rows / tiles;
  const int64_t tall_rows = rows % tiles * (height + 1);
  if (tall_rows > 0) run(height + 1, 0, tall_rows);
  run(height, tall_rows, rows);
}

}  // namespace doppio::kernels::HWY_NAMESPACE::int8
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_INT8_TILE_INL_H_
