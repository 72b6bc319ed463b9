#include "doppio/kernels/cpu/conv/sparse.h"

#include <bit>

#include "doppio/base/integers.h"
#include "doppio/base/platform.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/sparse.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2

// A bit for each lane that is zero. A NaN is not.
HWY_INLINE uint64_t ZeroLanes(Vector values) {
  uint16_t bits = 0;
  hn::StoreMaskBits(kFloats, hn::Eq(values, Splat(0)), reinterpret_cast<uint8_t*>(&bits));
  return bits;
}

int64_t Scan(const SparseRows& given) {
  const SparseRows rows = given;  // Stores could alias the original.
  int64_t count = 0;
  for (int row = 0; row < rows.rows; ++row) {
    uint64_t* mask = rows.masks + row;
    for (const Segment chunk : rows.chunks) {
      const float* a = rows.a + rows.row_offsets[row] + chunk.offset;
      uint64_t zeros = 0;
      const auto scan = [&](int64_t i, auto lanes) { zeros |= ZeroLanes(lanes.Load(a + i)) << i; };
      if (chunk.length == kLongestChunk) {
        ForEachVector(kLongestChunk, scan);  // Unrolls.
      } else {
        ForEachVector(chunk.length, scan);
      }
      const uint64_t bits = ~zeros & ~uint64_t{0} >> (kLongestChunk - chunk.length);
      *mask = bits;
      mask += rows.rows;
      count += __builtin_popcountll(bits);
    }
  }
  return count;
}

constexpr bool kTakesTwoRows = kRegisters >= 3 * kSparseVectors + 2;

// One chunk of the panels stays in the first-level cache while all rows pass by.
template <int kPanels, int kVectors>
class ChunkProduct {
 public:
  ChunkProduct(const SparseRows& rows, const SparseProduct& product)
      : rows_(rows), product_(product) {}

  HWY_INLINE void Run() {
    for (const Segment& chunk : rows_.chunks) {
      // Each row fetches its share of the next chunk, or of the next panels' first.
      ahead_ = reinterpret_cast<uintptr_t>(b_ + chunk.length * kWidth);
      if (&chunk == &rows_.chunks.back()) ahead_ += (kPanels - 1) * PanelBytes();
      int row = 0;
      if constexpr (kTakesTwoRows) {
        for (; row + 2 <= rows_.rows; row += 2) MultiplyTwoRows(chunk, row);
      }
      for (; row < rows_.rows; ++row) {
        Tile tile;
        Begin(chunk, row, tile);
        Add(masks_[row], RowOf(chunk, row), tile);
        End(chunk, row, tile);
      }
      b_ += chunk.length * kWidth;
      masks_ += rows_.rows;
    }
    if (product_.columns == kSums * kLanes) return;
    WriteRows(product_.partial, kSums * kLanes, rows_.rows, product_.columns, product_.epilogue,
              product_.c, product_.c_stride);
  }

 private:
  static constexpr int kWidth = kVectors * kLanes;
  static constexpr int kSums = kPanels * kVectors;
  using Tile = RegisterTile<1, kSums>;

  int64_t PanelBytes() const { return product_.panel_stride * int64_t{sizeof(float)}; }
  float* PartialOf(int row) const { return product_.partial + row * kSums * kLanes; }
  const float* RowOf(const Segment& chunk, int row) const {
    return Opaque(rows_.a + rows_.row_offsets[row] + chunk.offset);
  }

  // Loads bound a single row. Where two rows both need a weight, it is loaded once.
  HWY_INLINE void MultiplyTwoRows(const Segment& chunk, int row) {
    Tile upper;
    Tile lower;
    Begin(chunk, row, upper);
    Begin(chunk, row + 1, lower);
    const float* upper_a = RowOf(chunk, row);
    const float* lower_a = RowOf(chunk, row + 1);
    const uint64_t upper_bits = masks_[row];
    const uint64_t lower_bits = masks_[row + 1];
    for (uint64_t both = upper_bits & lower_bits; both != 0; both &= both - 1) {
      const int64_t k = __builtin_ctzll(both);
      const Vector upper_factor = Splat(upper_a[k]);
      const Vector lower_factor = Splat(lower_a[k]);
      ForEachWeight(k, [&](Vector loaded, int index) {
        const Vector weight = InRegister(loaded);
        upper.AddProduct(0, index, upper_factor, weight);
        lower.AddProduct(0, index, lower_factor, weight);
      });
    }
    uint64_t upper_only = upper_bits & ~lower_bits;
    uint64_t lower_only = lower_bits & ~upper_bits;
    // So few sums would each wait for their last addition, unless the rows take turns.
    while (kSums <= 4 && upper_only != 0 && lower_only != 0) {
      AddFirst(upper_only, upper_a, upper);
      AddFirst(lower_only, lower_a, lower);
    }
    Add(upper_only, upper_a, upper);
    Add(lower_only, lower_a, lower);
    End(chunk, row, upper);
    End(chunk, row + 1, lower);
  }

  // Each is used before the next is loaded, which leaves the registers to the sums.
  template <typename Body>
  HWY_INLINE HWY_FLATTEN void ForEachWeight(int64_t k, const Body& body) const {
    const float* b = b_ + k * kWidth;
    DOPPIO_UNROLLED for (int panel = 0; panel < kPanels; ++panel) {
      b = Opaque(panel > 0 ? b + product_.panel_stride : b);
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) {
        body(Whole::Load(b + v * kLanes), panel * kVectors + v);
      }
    }
  }

  // Takes the lowest of the bits.
  HWY_INLINE void AddFirst(uint64_t& bits, const float* a, Tile& tile) const {
    const int64_t k = __builtin_ctzll(bits);
    bits &= bits - 1;
    const Vector factor = Splat(a[k]);
    ForEachWeight(k, [&](Vector weight, int index) { tile.AddProduct(0, index, factor, weight); });
  }

  HWY_INLINE void Add(uint64_t bits, const float* a, Tile& tile) const {
    while (bits != 0) AddFirst(bits, a, tile);
  }

  HWY_INLINE void Begin(const Segment& chunk, int row, Tile& tile) {
    for (int64_t line = 0; line < lines_per_row_; ++line, ahead_ += kCacheLineBytes) {
      DOPPIO_UNROLLED for (int panel = 0; panel < kPanels; ++panel) {
        Prefetch(ahead_ + panel * PanelBytes());
      }
    }
    constexpr int kRowsAhead = 2;
    if (product_.claims_output && &chunk == &rows_.chunks.back() && row + kRowsAhead < rows_.rows) {
      PrefetchForWriting(product_.c + (row + kRowsAhead) * product_.c_stride, 1, 0,
                         product_.columns);
    }
    &chunk == &rows_.chunks.front() ? tile.Clear() : tile.Load(PartialOf(row), 0);
  }

  HWY_INLINE void End(const Segment& chunk, int row, Tile& tile) const {
    const bool last = &chunk == &rows_.chunks.back();
    if (last && product_.column_factors != nullptr) tile.ScaleColumns(product_.column_factors);
    if (last && product_.columns == kSums * kLanes) {
      tile.Finish(product_.epilogue, Whole(), product_.c, row * product_.c_stride, 0);
    } else {
      tile.Store(PartialOf(row), 0);
    }
  }

  const SparseRows rows_;  // Stores could alias the originals.
  const SparseProduct product_;
  const int64_t lines_per_row_ = DivideRoundingUp(kLongestChunk * kWidth / kLineFloats, rows_.rows);
  const float* b_ = product_.b;
  const uint64_t* masks_ = rows_.masks;
  uintptr_t ahead_ = 0;
};

template <int kPanels, int kVectors>
HWY_NOINLINE void MultiplyChunks(const SparseRows& rows, const SparseProduct& product) {
  ChunkProduct<kPanels, kVectors>(rows, product).Run();
}

void MultiplySparse(const SparseRows& rows, const SparseProduct& product) {
  if constexpr (kPanelVectors == 4) {
    if (product.width == 3 * kLanes) return MultiplyChunks<2, 3>(rows, product);
    if (product.panels == 1) return MultiplyChunks<1, 4>(rows, product);
    if (product.width == 4 * kLanes) return MultiplyChunks<2, 4>(rows, product);
    if (product.panels == 2) return MultiplyChunks<2, 2>(rows, product);
  }
  product.panels == 3 ? MultiplyChunks<3, 2>(rows, product) : MultiplyChunks<4, 2>(rows, product);
}

constexpr SparseRoutines kSparseRoutines = {
    &Scan,
    &MultiplySparse,
    {0, 0, 0, 0, kTakesTwoRows ? 0.62 : 0, 0, kTakesTwoRows ? 0.72 : 0.5, 0,
     kTakesTwoRows ? 0.8 : 0.67}};
#else
constexpr SparseRoutines kSparseRoutines = {};  // Loads are too scarce for skipping to pay.
#endif

const SparseRoutines& GetSparseRoutines() { return kSparseRoutines; }

}  // namespace

void RegisterSparseProduct(KernelTable& table) { table.Add(sparse_routines, &GetSparseRoutines); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(SparseProduct)
#endif
