#include "doppio/kernels/cpu/conv/tile.h"

#include <algorithm>
#include <array>
#include <utility>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/tile.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;
constexpr int kPanelVectors = kRegisters / 8;
constexpr int kMostRows = 8;  // Each takes a general register for its pointer.

// The sums, one row of the panel and one element of A all stay in registers.
constexpr int RowsFor(int vectors) {
  return std::min((kRegisters - vectors - 1) / vectors, kMostRows);
}

template <int kRows, int kVectors>
class RegisterTile {
 public:
  // Calls `body(sum, row, column)` for each register.
  template <typename Body>
  HWY_INLINE HWY_FLATTEN void ForEach(const Body& body) {
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) body(sums_[row][v], row, v * kLanes);
    }
  }

  HWY_INLINE void AddProducts(const float* const (&a)[kRows], int64_t index, const float* b) {
    Vector weights[kVectors];
    DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) weights[v] = Whole::Load(b + v * kLanes);
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Vector value = Splat(a[row][index]);
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) {
        sums_[row][v] = hn::MulAdd(value, weights[v], sums_[row][v]);
      }
    }
  }

  // For a tile of whole vectors whose first element is `offset` into the output.
  HWY_INLINE void Finish(const Epilogue& epilogue, int64_t offset, int64_t stride) {
    if (const float* scale = epilogue.scale) {
      ForEach([&](Vector& sum, int /*row*/, int column) {
        sum = hn::MulAdd(sum, Whole::Load(scale + column), Whole::Load(epilogue.shift + column));
      });
    } else if (const float* shift = epilogue.shift) {
      ForEach([&](Vector& sum, int /*row*/, int column) {
        sum = hn::Add(sum, Whole::Load(shift + column));
      });
    }
    if (const float* residual = epilogue.residual) {
      ForEach([&](Vector& sum, int row, int column) {
        sum = hn::Add(sum, Whole::Load(residual + offset + row * stride + column));
      });
    }
    if (epilogue.clamps()) {
      const Vector low = Splat(epilogue.low);
      const Vector high = Splat(epilogue.high);
      ForEach([&](Vector& sum, int /*row*/, int /*column*/) { sum = Clamp(sum, low, high); });
    }
  }

  HWY_INLINE void Store(float* to, int64_t stride) {
    ForEach(
        [&](Vector& sum, int row, int column) { Whole::Store(sum, to + row * stride + column); });
  }

 private:
  Vector sums_[kRows][kVectors];
};

// Spreads the fetch of the next panel over the steps of this one.
struct Prefetcher {
  uintptr_t address;
  uintptr_t step;
};

HWY_NOINLINE void WriteRaggedTile(const PanelProduct& product, const float* sums, int first_row,
                                  int rows) {
  const int64_t offset = first_row * product.c_stride;
  WriteRows(sums, product.width, rows, product.columns, product.epilogue.At(offset, 0),
            product.c + offset, product.c_stride);
}

template <int kRows, int kVectors>
void MultiplyTiles(const PanelProduct& product, int first_row, int tiles, Prefetcher& prefetcher) {
  constexpr int kWidth = kVectors * kLanes;
  uintptr_t ahead = prefetcher.address;
  const uintptr_t step = prefetcher.step;
  for (int top = first_row; top < first_row + tiles * kRows; top += kRows) {
    RegisterTile<kRows, kVectors> tile;
    if (const float* resume = product.resume) {
      tile.ForEach([&](Vector& sum, int row, int column) {
        sum = Whole::Load(resume + (top + row) * kWidth + column);
      });
    } else {
      tile.ForEach([](Vector& sum, int /*row*/, int /*column*/) { sum = Splat(0); });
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
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(*-int-to-ptr)
        ahead += step;
        tile.AddProducts(a, index, b);
        b += kWidth;
      } while (++index < end);
    }

    if (product.columns == kWidth) {
      const int64_t offset = top * product.c_stride;
      tile.Finish(product.epilogue, offset, product.c_stride);
      tile.Store(product.c + offset, product.c_stride);
    } else {
      HWY_ALIGN float sums[kRows * kWidth];
      tile.Store(sums, kWidth);
      WriteRaggedTile(product, sums, top, kRows);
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

const TileRoutines& GetTileRoutines() {
  static constexpr TileRoutines kRoutines = {kLanes, kPanelVectors, RowsFor(kPanelVectors),
                                             &MultiplyPanel<kPanelVectors>};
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
