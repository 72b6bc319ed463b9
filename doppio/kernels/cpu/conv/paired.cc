#include "doppio/kernels/cpu/conv/paired.h"

#include <algorithm>

#include "doppio/kernels/cpu/conv/panels.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/paired.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/panel_loop-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3  // With 16 registers the tiles are too small to gain.

// The tiles use every register. Left to itself, GCC reorders the steps and moves the sums between
// registers until they spill.
HWY_INLINE void AddProduct(Vector x, Vector y, Vector& sum) {
  auto raw = sum.raw;
  asm volatile("vfmadd231ps %1, %2, %0" : "+v"(raw) : "v"(x.raw), "v"(y.raw));
  sum = Vector{raw};
}

// A period is so many times a pair and a plain product, and then one more of those.
constexpr int kPairs = 5;
static_assert(3 * kPairs + 1 == kPairingPeriod && kPairingPeriod == kLanes);

// A tile's rows of A come a period at a time, so one pointer serves them all.
struct PairedSums {
  static constexpr int kStepsPerFetch = kPairingPeriod / 2;

  // Beside the sums: two rows of the panel, two elements of A, two factors and a spare.
  static constexpr int RowsFor(int vectors) { return (kRegisters - 2 * vectors - 5) / vectors; }

  template <int kRows, int kVectors>
  static HWY_INLINE void Start(RegisterTile<kRows, kVectors>& tile, const PanelProduct& product,
                               int top) {
    const Balance& balance = *product.balance;
    tile.ForEach([&](Vector& sum, int row, int column) {
      sum =
          hn::Add(Splat(balance.row_terms[top + row]), Whole::Load(balance.column_terms + column));
    });
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void Add(RegisterTile<kRows, kVectors>& tile, const PanelProduct& product,
                             int top, Prefetcher& prefetcher) {
    constexpr int kWidth = kVectors * kLanes;
    const Balance& balance = *product.balance;
    const Segment segment = product.segments.front();
    const float* a = balance.rows + top * RoundUp(balance.depth, kLanes) + segment.offset * kRows;
    const float* b = product.b;
    for (int64_t left = segment.length / kPairingPeriod; left > 0; --left) {
      prefetcher.Fetch();
      DOPPIO_UNROLLED for (int k = 0; k < 3 * kPairs; k += 3) {
        AddPair(tile, a + k, b + k * kWidth, /*negated=*/k % 2 != 0);
        AddOne(tile, a + k + 2, b + (k + 2) * kWidth);
        if (k == 3 * (kPairs / 2)) prefetcher.Fetch();  // One long burst would stall.
      }
      AddOne(tile, a + 3 * kPairs, b + 3 * kPairs * kWidth);
      a = Opaque(a + kRows * kPairingPeriod);
      b = Opaque(b + kPairingPeriod * kWidth);
    }
#pragma GCC unroll 1
    for (int k = 0; k < segment.length % kPairingPeriod; ++k) AddOne(tile, a + k, b + k * kWidth);
    if (segment.offset + segment.length == balance.depth) tile.ScaleRows(balance.row_factors + top);
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void AddOne(RegisterTile<kRows, kVectors>& tile, const float* a,
                                const float* b) {
    Vector weights[kVectors];
    DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) weights[v] =
        InRegister(Whole::Load(b + v * kLanes));
    tile.ForEach([&](Vector& sum, int row, int column) {
      AddProduct(Splat(a[row * kPairingPeriod]), weights[column / kLanes], sum);
    });
  }

  template <int kRows, int kVectors>
  static HWY_INLINE void AddPair(RegisterTile<kRows, kVectors>& tile, const float* a,
                                 const float* b, bool negated) {
    Vector weights[2 * kVectors];
    DOPPIO_UNROLLED for (int v = 0; v < 2 * kVectors; ++v) weights[v] =
        InRegister(Whole::Load(b + v * kLanes));
    tile.ForEach([&](Vector& sum, int row, int column) {
      const Vector a0 = Splat(a[row * kPairingPeriod]);
      const Vector a1 = Splat(a[row * kPairingPeriod + 1]);
      const Vector b0 = weights[column / kLanes];
      const Vector b1 = weights[kVectors + column / kLanes];
      AddProduct(negated ? hn::Sub(a0, b1) : hn::Add(a0, b1),
                 negated ? hn::Sub(b0, a1) : hn::Add(a1, b0), sum);
    });
  }
};

void MultiplyPaired(const PanelProduct& product) {
  const int tile_rows = product.balance->tile_rows;
  product.width == 2 * kLanes ? MultiplyRows<PairedSums, 2>(product, tile_rows)
                              : MultiplyRows<PairedSums, 3>(product, tile_rows);
}

void MeasurePanel(const float* b, int64_t depth, int width, const PanelMeasures& measures) {
  for (int column = 0; column < width; column += kLanes) {
    const auto at = [&](int64_t row) { return Whole::Load(b + row * width + column); };
    Vector squares = Splat(0);
    Vector magnitudes = Splat(0);
    Vector terms = Splat(0);
    for (int64_t row = 0; row < depth; ++row) {
      squares = hn::Add(squares, hn::Mul(at(row), at(row)));
      magnitudes = hn::Add(magnitudes, hn::Abs(at(row)));
    }
    for (int64_t row = 0; row + kPairingPeriod <= depth; row += kPairingPeriod) {
      for (int k = 0; k < 3 * kPairs; k += 3) {
        terms = hn::MulAdd(k % 2 != 0 ? at(row + k) : hn::Neg(at(row + k)), at(row + k + 1), terms);
      }
    }
    Whole::Store(squares, measures.column_squares + column);
    Whole::Store(magnitudes, measures.column_magnitudes + column);
    Whole::Store(terms, measures.column_terms + column);
  }
  if (measures.row_squares == nullptr) return;
  for (int64_t row = 0; row < depth; ++row, b += width) {
    Vector squares = Splat(0);
    for (int column = 0; column < width; column += kLanes) {
      squares = hn::MulAdd(Whole::Load(b + column), Whole::Load(b + column), squares);
    }
    measures.row_squares[row] += SumOf(squares);
  }
}

// Lane `i` is the sum of the lanes of `vectors[i]`.
template <int kCount = kLanes>
HWY_INLINE Vector SumEach(const Vector* vectors) {
  if constexpr (kCount == 1) {
    return vectors[0];
  } else {
    const Vector low = SumEach<kCount / 2>(vectors);
    const Vector high = SumEach<kCount / 2>(vectors + kCount / 2);
    return hn::Add(hn::ConcatEven(kFloats, high, low), hn::ConcatOdd(kFloats, high, low));
  }
}

// Calls `step(index, lanes, sum)` for each vector of a row. Four sums hide its latency.
template <typename Step>
HWY_INLINE HWY_FLATTEN Vector SumAlongRow(int64_t depth, const Step& step) {
  constexpr int kSums = 4;
  Vector sums[kSums] = {Splat(0), Splat(0), Splat(0), Splat(0)};
  int64_t done = 0;
  for (; done + kSums * kLanes <= depth; done += kSums * kLanes) {
    DOPPIO_UNROLLED for (int i = 0; i < kSums; ++i) {
      sums[i] = step(done + i * kLanes, Whole(), sums[i]);
    }
  }
  ForEachVector(depth - done,
                [&](int64_t i, auto lanes) { sums[0] = step(done + i, lanes, sums[0]); });
  return hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3]));
}

// Works on a vector's worth of rows at a time, since sums across lanes are cheap only in bulk.
class RowBalancer {
 public:
  RowBalancer(const RowsToBalance& job, const Balance& balance)
      : job_(job), balance_(balance), tiles_(DivideRoundingUp(job.rows, balance.tile_rows)) {}

  bool Run() {
    for (int top = 0; top < job_.rows; top += kLanes) {
      const int rows = std::min(kLanes, job_.rows - top);
      HWY_ALIGN float scales[kLanes];
      if (!ChooseScales(top, rows, scales) || (job_.trust != nullptr && !Trusts(top, rows))) {
        return false;
      }
      Scale(top, rows, scales);
    }
    return true;
  }

 private:
  // Squares beyond these may have lost their precision, and so may products with the weights.
  static constexpr float kLeastSquares = 0x1p-80F;
  static constexpr float kMostSquares = 0x1p80F;

  const float* Row(int row) const { return job_.a + job_.row_offsets[row]; }

  template <typename RowSum>
  static HWY_INLINE HWY_FLATTEN Vector SumEachRow(int rows, const RowSum& row_sum) {
    Vector sums[kLanes];
#pragma GCC unroll 1
    for (int row = 0; row < kLanes; ++row) sums[row] = row < rows ? row_sum(row) : Splat(0);
    return SumEach(sums);
  }

  bool Trusts(int top, int rows) const {
    const Vector trust = SumEachRow(rows, [&](int row) {
      const float* a = Row(top + row);
      return SumAlongRow(job_.depth, [&](int64_t i, auto lanes, Vector sum) {
        const Vector value = lanes.Load(a + i);
        return hn::MulAdd(hn::Mul(value, value), lanes.Load(job_.trust + i), sum);
      });
    });
    return hn::AllTrue(kFloats, hn::Ge(trust, Splat(0)));
  }

  HWY_INLINE bool ChooseScales(int top, int rows, float* scales) const {
    const Vector squares = SumEachRow(rows, [&](int row) {
      const float* a = Row(top + row);
      return SumAlongRow(job_.depth, [&](int64_t i, auto lanes, Vector sum) {
        const Vector value = lanes.Load(a + i);
        return hn::MulAdd(value, value, sum);
      });
    });
    // The bits of a float are nearly its logarithm, so this is the power of two that is nearest to
    // the root of the target over the squares.
    const hn::RebindToSigned<Floats> ints;
    const auto one = hn::BitCast(ints, Splat(1));
    const auto ratio = hn::Sub(hn::BitCast(ints, Splat(job_.target)), hn::BitCast(ints, squares));
    const auto ordinary =
        hn::And(hn::Gt(squares, Splat(kLeastSquares)), hn::Lt(squares, Splat(kMostSquares)));
    const auto power = hn::IfThenElseZero(
        hn::RebindMask(ints, ordinary),
        hn::ShiftLeft<23>(hn::ShiftRight<24>(hn::Add(ratio, hn::Set(ints, 1 << 23)))));
    Whole::Store(hn::BitCast(kFloats, hn::Add(one, power)), scales);
    Whole::Store(hn::BitCast(kFloats, hn::Sub(one, power)), balance_.row_factors + top);

    if (hn::AllFalse(kFloats, hn::AndNot(ordinary, hn::FirstN(kFloats, rows)))) return true;
    HWY_ALIGN float is_ordinary[kLanes];
    Whole::Store(hn::IfThenElseZero(ordinary, Splat(1)), is_ordinary);
    for (int row = 0; row < rows; ++row) {
      if (is_ordinary[row] != 0) continue;
      if (!IsZero(top + row)) return false;
      balance_.row_factors[top + row] = 0;  // Gives exact zeros.
    }
    return true;
  }

  HWY_NOINLINE bool IsZero(int row) const {
    const float* a = Row(row);
    const Vector magnitudes = SumAlongRow(job_.depth, [&](int64_t i, auto lanes, Vector sum) {
      return hn::Add(sum, hn::Abs(lanes.Load(a + i)));
    });
    return SumOf(magnitudes) == 0;
  }

  HWY_INLINE void Scale(int top, int rows, const float* scales) {
    HWY_ALIGN static constexpr float kSigns[kLanes] = {-1, 0, 0, 1, 0, 0, -1, 0, 0, 1, 0, 0, -1};
    const int64_t depth = job_.depth;
    const hn::RebindToSigned<Floats> ints;
    const auto next =
        hn::IndicesFromVec(kFloats, hn::And(hn::Iota(ints, 1), hn::Set(ints, kLanes - 1)));
    const Vector terms = SumEachRow(rows, [&](int row) {
      const float* a = Row(top + row);
      if (top + row == tile_.first + tile_.count) tile_ = EvenPart(job_.rows, tiles_, next_tile_++);
      const int64_t height = tile_.count;
      float* to =
          balance_.rows + tile_.first * RoundUp(depth, kLanes) + (top + row - tile_.first) * kLanes;
      const Vector scale = Splat(scales[row]);
      const Vector products = SumAlongRow(depth, [&](int64_t i, auto lanes, Vector sum) {
        const Vector value = hn::Mul(lanes.Load(a + i), scale);
        Whole::Store(value, to + i * height);
        if constexpr (std::is_same_v<decltype(lanes), Part>) return sum;
        return hn::MulAdd(value, hn::TableLookupLanes(value, next), sum);
      });
      return hn::Mul(products, Whole::Load(kSigns));
    });
    Whole::Store(terms, balance_.row_terms + top);
  }

  const RowsToBalance job_;  // Stores could alias the originals.
  const Balance balance_;
  const int64_t tiles_;
  Stretch tile_ = {0, 0};
  int64_t next_tile_ = 0;
};

bool BalanceRows(const RowsToBalance& rows, Balance& balance) {
  balance.tile_rows = PairedSums::RowsFor(rows.panel_width / kLanes);
  balance.depth = rows.depth;
  return RowBalancer(rows, balance).Run();
}

const PairedRoutines& GetPairedRoutines() {
  // Intel's cores add on the ports that they multiply on.
  static const PairedRoutines kRoutines = {.pays = __builtin_cpu_is("amd") != 0,
                                           .measure_panel = &MeasurePanel,
                                           .balance_rows = &BalanceRows,
                                           .multiply = &MultiplyPaired};
  return kRoutines;
}
#else
const PairedRoutines& GetPairedRoutines() {
  static constexpr PairedRoutines kRoutines = {};
  return kRoutines;
}
#endif

}  // namespace

void RegisterPairedProduct(KernelTable& table) { table.Add(paired_routines, &GetPairedRoutines); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(PairedProduct)
#endif
