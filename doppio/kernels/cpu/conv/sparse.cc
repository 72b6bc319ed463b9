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

// A bit for each lane that is not zero. A NaN is not.
HWY_INLINE uint64_t NonzeroLanes(Vector values) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(kFloats, hn::Not(hn::Eq(values, Splat(0))), bytes);
  return bytes[0] | uint64_t{bytes[1]} << 8;
}

int64_t Scan(const SparseRows& given) {
  const SparseRows rows = given;  // Stores could alias the original.
  int64_t count = 0;
  for (int row = 0; row < rows.rows; ++row) {
    uint64_t* mask = rows.masks + row;
    for (const Segment chunk : rows.chunks) {
      const float* a = rows.a + rows.row_offsets[row] + chunk.offset;
      uint64_t bits = 0;
      const auto scan = [&](int64_t i, auto lanes) {
        bits |= NonzeroLanes(lanes.Load(a + i)) << i;
      };
      if (chunk.length == kLongestChunk) {
        ForEachVector(kLongestChunk, scan);  // Unrolls.
      } else {
        ForEachVector(chunk.length, scan);
      }
      *mask = bits;
      mask += rows.rows;
      count += __builtin_popcountll(bits);
    }
  }
  return count;
}

// One chunk of the panels stays in the first-level cache while all rows pass by.
template <int kPanels, int kVectors>
void MultiplyChunks(const SparseRows& given_rows, const SparseProduct& given) {
  constexpr int kWidth = kVectors * kLanes;
  constexpr int kSums = kPanels * kVectors;
  const SparseRows rows = given_rows;
  const SparseProduct product = given;
  const float* b = product.b;
  const uint64_t* mask = rows.masks;
  for (const Segment& chunk : rows.chunks) {
    const bool first = &chunk == &rows.chunks.front();
    const bool last = &chunk == &rows.chunks.back();
    // Each row fetches its share of the next chunk, or of the next panels' first.
    const int64_t lines = DivideRoundingUp(kLongestChunk * kWidth / kLineFloats, rows.rows);
    auto ahead = reinterpret_cast<uintptr_t>(b + chunk.length * kWidth);
    if (last) ahead += (kPanels - 1) * product.panel_stride * sizeof(float);

    for (int row = 0; row < rows.rows; ++row) {
      for (int64_t line = 0; line < lines; ++line, ahead += kCacheLineBytes) {
        DOPPIO_UNROLLED for (int panel = 0; panel < kPanels; ++panel) {
          Prefetch(ahead + panel * product.panel_stride * sizeof(float));
        }
      }
      float* partial = product.partial + row * kSums * kLanes;
      RegisterTile<1, kSums> tile;
      if (first) {
        tile.Clear();
      } else {
        tile.Load(partial, 0);
      }
      const float* a = rows.a + rows.row_offsets[row] + chunk.offset;
      for (uint64_t bits = *mask++; bits != 0; bits &= bits - 1) {
        const int64_t k = __builtin_ctzll(bits);
        const Vector value = Splat(a[k]);
        const float* weights[kPanels];
        DOPPIO_UNROLLED for (int panel = 0; panel < kPanels; ++panel) {
          weights[panel] = Opaque(b + panel * product.panel_stride + k * kWidth);
        }
        tile.ForEach([&](Vector& sum, int /*row*/, int column) {
          sum = hn::MulAdd(value, Whole::Load(weights[column / kWidth] + column % kWidth), sum);
        });
      }
      if (last && product.columns == kSums * kLanes) {
        tile.Finish(product.epilogue, Whole(), product.c, row * product.c_stride, 0);
      } else {
        tile.Store(partial, 0);
      }
    }
    b += chunk.length * kWidth;
  }
  if (product.columns == kSums * kLanes) return;
  WriteRows(product.partial, kSums * kLanes, rows.rows, product.columns, product.epilogue,
            product.c, product.c_stride);
}

void MultiplySparse(const SparseRows& rows, const SparseProduct& product) {
  constexpr int kPanels = kSparseVectors / kPanelVectors;
  if constexpr (kPanelVectors == 4) {
    if (product.width == 3 * kLanes) return MultiplyChunks<kPanels, 3>(rows, product);
  }
  MultiplyChunks<kPanels, kPanelVectors>(rows, product);
}

constexpr SparseRoutines kSparseRoutines = {&Scan, &MultiplySparse};
#else
constexpr SparseRoutines kSparseRoutines = {};
#endif

const SparseRoutines& GetSparseRoutines() { return kSparseRoutines; }

}  // namespace

void RegisterSparseProduct(KernelTable& table) { table.Add(sparse_routines, &GetSparseRoutines); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(SparseProduct)
#endif
