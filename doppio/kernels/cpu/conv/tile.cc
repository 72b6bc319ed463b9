#include "doppio/kernels/cpu/conv/tile.h"

#include <algorithm>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/tile.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/panel_loop-inl.h"
#include "doppio/kernels/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

struct PlainSums {
  static constexpr int kStepsPerFetch = 1;

  // The sums, one row of the panel and one element of A all stay in registers.
  static constexpr int RowsFor(int vectors) {
    constexpr int kMostRows = 8;  // Each takes a general register for its pointer.
    return std::min((kRegisters - vectors - 1) / vectors, kMostRows);
  }

  template <typename Tile>
  static HWY_INLINE void Start(Tile& tile, const PanelProduct& /*product*/, int /*top*/) {
    tile.Clear();
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void Add(RegisterTile<kRows, kVectors>& tile, const PanelProduct& product,
                             int top, Prefetcher& prefetcher) {
    const float* a[kRows];
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      a[row] = product.a + product.row_offsets[top + row];
    }
    const float* b = product.b;
    for (const Segment& segment : product.segments) {
      int64_t index = segment.offset;
      const int64_t end = index + segment.length;
      do {
        prefetcher.Fetch();
        tile.AddProducts(a, index, b);
        b = Opaque(b + kVectors * kLanes);
      } while (++index != end);
    }
  }
};

template <int kVectors>
void MultiplyPanel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.width < kVectors * kLanes) return MultiplyPanel<kVectors - 1>(product);
  }
  MultiplyRows<PlainSums, kVectors>(product);
}

// A last tile repeats its last row, so that every tile has the same loop.
template <int kColumns>
void MultiplyByDots(const PanelProduct& product) {
  if constexpr (kColumns > 1) {
    if (product.columns < kColumns) return MultiplyByDots<kColumns - 1>(product);
  }
  constexpr int kRows = std::min(PlainSums::RowsFor(kColumns), 6);
  int64_t depth = 0;
  for (const Segment& segment : product.segments) depth += segment.length;

  for (int top = 0; top < product.rows; top += kRows) {
    const int rows = std::min(kRows, product.rows - top);
    const float* a[kRows];
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      a[row] = product.a + product.row_offsets[top + std::min(row, rows - 1)];
    }
    RegisterTile<kRows, kColumns> tile;
    tile.Clear();
    const float* b = product.b;
    for (const Segment& segment : product.segments) {
      ForEachVector(segment.length, [&](int64_t i, auto lanes) {
        tile.ForEach([&](Vector& sum, int row, int lane) {
          sum = hn::MulAdd(lanes.Load(a[row] + segment.offset + i),
                           lanes.Load(b + lane / kLanes * depth + i), sum);
        });
      });
      b += segment.length;
    }
    constexpr int kWidth = std::max(kLanes, kMostDotColumns);
    float sums[kRows * kWidth] = {};
    tile.ForEach(
        [&](Vector& sum, int row, int lane) { sums[row * kWidth + lane / kLanes] = SumOf(sum); });
    WriteRaggedTile(product, sums, kWidth, top, rows);
  }
}

void MapRows(const float* a, const int64_t* row_offsets, int rows, int64_t columns,
             const Epilogue& given, float* to, int64_t stride) {
  const Epilogue map = given;  // Stores could alias the original.
  for (int row = 0; row < rows; ++row) {
    const float* from = a + row_offsets[row];
    ForEachVector(columns, [&](int64_t i, auto lanes) {
      ChannelWriter(map, i, lanes, to).Write(lanes.Load(from + i), row * stride);
    });
  }
}

bool CopyFinite(const float* from, int64_t count, float* to) {
  Vector poison = Splat(0);  // x - x is 0, unless x is infinite or NaN.
  ForEachVector(count, [&](int64_t i, auto lanes) {
    const Vector values = lanes.Load(from + i);
    poison = hn::Or(poison, hn::Sub(values, values));
    lanes.Store(values, to + i);
  });
  return SumOf(poison) == 0;
}

void TransposeFloats(int64_t rows, int64_t columns, const float* from, int64_t from_pitch,
                     float* to, int64_t to_pitch) {
  TransposeFloatTile({rows, columns, from, from_pitch, to, to_pitch});
}

const TileRoutines& GetTileRoutines() {
  static constexpr TileRoutines kRoutines = {.lanes = kLanes,
                                             .panel_vectors = kPanelVectors,
                                             .tile_rows = PlainSums::RowsFor(kPanelVectors),
                                             .multiply = &MultiplyPanel<kPanelVectors>,
                                             .multiply_by_dots = &MultiplyByDots<kMostDotColumns>,
                                             .map_rows = &MapRows,
                                             .copy_finite = &CopyFinite,
                                             .transpose = &TransposeFloats};
  return kRoutines;
}

KernelStatus EmptySum(Context& /*context*/, int64_t pixels, int64_t channels,
                      const Epilogue& epilogue, float* y) {
  ForEachVector(channels, [&](int64_t channel, auto lanes) {
    const ChannelWriter writer(epilogue, channel, lanes, y);
    for (int64_t pixel = 0; pixel < pixels; ++pixel) writer.Write(Splat(0), pixel * channels);
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterTileProduct(KernelTable& table) {
  table.Add(tile_routines, &GetTileRoutines);
  table.Add(empty_sum, &EmptySum);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(TileProduct)
#endif
