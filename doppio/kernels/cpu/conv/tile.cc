#include "doppio/kernels/cpu/conv/tile.h"

#include <algorithm>
#include <array>
#include <utility>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/tile.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/register_tile-inl.h"
#include "doppio/kernels/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

constexpr int kMostRows = 8;  // Each takes a general register for its pointer.

// The sums, one row of the panel and one element of A all stay in registers.
constexpr int RowsFor(int vectors) {
  return std::min((kRegisters - vectors - 1) / vectors, kMostRows);
}

// Spreads the fetch of the next panel over the steps of this one.
struct Prefetcher {
  uintptr_t address;
  uintptr_t step;
};

HWY_NOINLINE void WriteRaggedTile(const PanelProduct& product, const float* sums, int sums_stride,
                                  int first_row, int rows) {
  const int64_t offset = first_row * product.c_stride;
  WriteRows(sums, sums_stride, rows, product.columns, product.epilogue.At(offset, 0),
            product.c + offset, product.c_stride);
}

template <int kRows, int kVectors>
void MultiplyTiles(const PanelProduct& product, int first_row, int tiles, Prefetcher& prefetcher) {
  constexpr int kWidth = kVectors * kLanes;
  uintptr_t ahead = prefetcher.address;
  const uintptr_t step = prefetcher.step;
  for (int top = first_row; top < first_row + tiles * kRows; top += kRows) {
    RegisterTile<kRows, kVectors> tile;
    if (product.resume != nullptr) {
      tile.Load(product.resume + top * kWidth, kWidth);
    } else {
      tile.Clear();
    }

    if (product.claims_output && top + 2 * kRows <= product.rows) {
      PrefetchForWriting(product.c + (top + kRows) * product.c_stride, kRows, product.c_stride,
                         product.columns);
    }
    const float* a[kRows];
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      a[row] = product.a + product.row_offsets[top + row];
    }
    const float* b = product.b;
    for (const Segment& segment : product.segments) {
      int64_t index = segment.offset;
      const int64_t end = index + segment.length;
      do {
        Prefetch(ahead);
        ahead = Opaque(ahead + step);
        tile.AddProducts(a, index, b);
        b = Opaque(b + kWidth);
      } while (++index != end);
    }

    const int64_t offset = top * product.c_stride;
    if (product.columns == kWidth) {
      tile.Finish(product.epilogue, Whole(), product.c, offset, product.c_stride);
    } else if constexpr (kHasMasks) {
      tile.Finish(product.epilogue, Part(product.columns % kLanes), product.c, offset,
                  product.c_stride);
    } else {
      HWY_ALIGN float sums[kRows * kWidth];
      tile.Store(sums, kWidth);
      WriteRaggedTile(product, sums, kWidth, top, kRows);
    }
  }
  prefetcher.address = ahead;
}

using TileLoop = void (*)(const PanelProduct&, int first_row, int tiles, Prefetcher&);

template <int kVectors, int... kIndex>
constexpr std::array<TileLoop, kMostRows> LoopsFor(std::integer_sequence<int, kIndex...> /*rows*/) {
  return {&MultiplyTiles<kIndex + 1, kVectors>...};
}

// Rows are split evenly, since a last tile of one or two rows would run at a fraction of the speed.
template <int kVectors>
void MultiplyPanel(const PanelProduct& product) {
  if constexpr (kVectors > 1) {
    if (product.width < kVectors * kLanes) return MultiplyPanel<kVectors - 1>(product);
  }
  constexpr int kRows = RowsFor(kVectors);
  static constexpr auto kLoops = LoopsFor<kVectors>(std::make_integer_sequence<int, kRows>());
  const int tiles = (product.rows + kRows - 1) / kRows;
  const int height = product.rows / tiles;
  const int taller = product.rows % tiles;

  constexpr int kRowBytes = kVectors * kLanes * sizeof(float);
  Prefetcher prefetcher = {reinterpret_cast<uintptr_t>(product.next_b),
                           static_cast<uintptr_t>(std::min((kRowBytes + tiles - 1) / tiles, 64))};
  if (taller > 0) kLoops[height](product, 0, taller, prefetcher);
  kLoops[height - 1](product, taller * (height + 1), tiles - taller, prefetcher);
}

// A last tile repeats its last row, so that every tile has the same loop.
template <int kColumns>
void MultiplyByDots(const PanelProduct& product) {
  if constexpr (kColumns > 1) {
    if (product.columns < kColumns) return MultiplyByDots<kColumns - 1>(product);
  }
  constexpr int kRows = std::min(RowsFor(kColumns), 6);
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
  if (TransposeInRegisters<float>({rows, columns, from, from_pitch, to, to_pitch})) return;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      to[column * to_pitch + row] = from[row * from_pitch + column];
    }
  }
}

const TileRoutines& GetTileRoutines() {
  static constexpr TileRoutines kRoutines = {.lanes = kLanes,
                                             .panel_vectors = kPanelVectors,
                                             .tile_rows = RowsFor(kPanelVectors),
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
