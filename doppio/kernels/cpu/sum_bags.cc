#include <algorithm>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>

#include "doppio/base/platform.h"
#include "doppio/kernels/cpu/register.h"
#include "doppio/kernels/embedding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/sum_bags.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// How many entries ahead a row is prefetched. Memory needs a long lead, which costs a cached table
// a tenth of its speed.
int LookaheadFor(const RowTable& table) {
  constexpr int64_t kCacheBytes = int64_t{32} << 20;
  return table.rows * table.row_bytes > kCacheBytes ? 64 : 16;
}

// An array, or one value that stands for all its elements. Reading either takes no branch.
template <typename T>
class ArrayOrValue {
 public:
  ArrayOrValue(const T* array, const T* value)
      : first_(array != nullptr ? array : value), mask_(array != nullptr ? -1 : 0) {}
  T operator[](int64_t index) const { return first_[index & mask_]; }

 private:
  const T* first_;
  int64_t mask_;
};

// Bags that have been checked, so that the loops over them need not.
struct BagJob {
  const RowTable& table;
  const Bags& bags;
  ArrayOrValue<int32_t> lengths;
  const int64_t* rows;  // Each entry's row or `kPrunedRow`, and `lookahead` more.
  int lookahead;
  bool is_near;  // The table fits the second cache, where fetching every other line is enough.
  float* y;
  int64_t y_stride;
};

// Consecutive bags, and the first entry of the first.
struct BagRange {
  int64_t begin;
  int64_t end;
  int64_t entry;
};

bool LengthsFit(const Bags& bags) {
  int64_t total = 0;
  uint32_t longest = 0;  // A negative length counts as huge.
  for (const int32_t length : std::span(bags.lengths, bags.count)) {
    total += length;
    longest = std::max(longest, static_cast<uint32_t>(length));
  }
  return total == bags.entries && std::in_range<int32_t>(longest) &&
         (bags.weighting != Weighting::kByPosition || longest <= bags.weight_count);
}

template <typename Index>
bool FindRows(const Bags& bags, int64_t table_rows, int64_t* rows) {
  const auto* const indices = static_cast<const Index*>(bags.indices);
  const int64_t entries = bags.entries;
  if (indices == nullptr || entries == 0) {
    std::iota(rows, rows + entries, int64_t{0});
    return entries <= table_rows;
  }
  const bool mapped = UsesMapping(bags);
  uint64_t largest = 0;  // A negative index counts as huge.
  for (int64_t i = 0; i < entries; ++i) {
    rows[i] = indices[i];
    largest = std::max(largest, static_cast<uint64_t>(rows[i]));
  }
  if (largest >= static_cast<uint64_t>(mapped ? bags.mapping_size : table_rows)) return false;
  for (int64_t i = 0; mapped && i < entries; ++i) {
    rows[i] = bags.mapping[rows[i]];
    if (rows[i] < kPrunedRow || rows[i] >= table_rows) return false;
  }
  return true;
}

// A vector of a row's elements or codes. `column` is the first in its byte, unless `D` has one
// lane.
template <int kBits, typename D>
HWY_INLINE hn::Vec<D> LoadElements(D d, const uint8_t* row, int64_t column) {
  constexpr int kCount = hn::MaxLanes(D());
  const uint8_t* const first = row + static_cast<uint64_t>(column) * kBits / 8;
  const hn::RebindToSigned<D> ints;
  if constexpr (kCount == 1) {
    return hn::Set(d, ReadElement<kBits>(row, column));
  } else if constexpr (kBits == kFloatBits) {
    return hn::LoadU(d, reinterpret_cast<const float*>(first));
  } else if constexpr (kBits == kHalfBits) {
    const hn::Rebind<hwy::float16_t, D> halves;
    return hn::PromoteTo(d, hn::LoadU(halves, reinterpret_cast<const hwy::float16_t*>(first)));
  } else if constexpr (kBits == 8) {
    return hn::ConvertTo(d, hn::PromoteTo(ints, hn::LoadU(hn::Rebind<uint8_t, D>(), first)));
  } else {
    // Each lane gets the word that holds its code, and shifts the code down.
    const hn::RebindToUnsigned<D> words;
    using Word = hwy::UnsignedFromSize<std::min(kCount * kBits / 8, 4)>;
    auto packed = hn::Set(words, ReadUnaligned<Word>(first));
    if constexpr (kCount * kBits > 32) {
      packed = hn::IfThenElse(hn::FirstN(words, kCount / 2), packed,
                              hn::Set(words, ReadUnaligned<Word>(first + sizeof(Word))));
    }
    const auto shifts =
        hn::And(hn::Mul(hn::Iota(words, 0), hn::Set(words, kBits)), hn::Set(words, 31));
    const auto codes = hn::And(hn::Shr(packed, shifts), hn::Set(words, (1 << kBits) - 1));
    return hn::ConvertTo(d, hn::BitCast(ints, codes));
  }
}

// A row's scale and bias, or multiples or sums of them.
template <typename D, bool kOneLane = hn::MaxLanes(D()) == 1>
struct Scaling {
  static HWY_INLINE Scaling Zero() { return {hn::Zero(D())}; }
  template <bool kHalves>
  static HWY_INLINE Scaling Load(const uint8_t* pair, hn::Vec<D> weight) {
    using Reals = hn::Rebind<std::conditional_t<kHalves, hwy::float16_t, float>, D>;
    using Pair = std::conditional_t<kHalves, uint32_t, uint64_t>;
    const auto pairs =
        hn::BitCast(Reals(), hn::Set(hn::Repartition<Pair, Reals>(), ReadUnaligned<Pair>(pair)));
    if constexpr (kHalves) {
      return {hn::Mul(weight, hn::PromoteTo(D(), pairs))};
    } else {
      return {hn::Mul(weight, pairs)};
    }
  }
  HWY_INLINE void AddBias(Scaling other) { alternating = hn::Add(alternating, other.alternating); }
  // Unqualified, since the one-lane target lacks one of them.
  HWY_INLINE hn::Vec<D> scale() const { return DupEven(alternating); }
  HWY_INLINE hn::Vec<D> bias() const { return DupOdd(alternating); }

  hn::Vec<D> alternating;
};

template <typename D>
struct Scaling<D, true> {
  static HWY_INLINE Scaling Zero() { return {}; }
  template <bool kHalves>
  static HWY_INLINE Scaling Load(const uint8_t* pair, hn::Vec<D> weight) {
    constexpr int kBits = kHalves ? kHalfBits : kFloatBits;
    return {hn::GetLane(weight) * ReadElement<kBits>(pair, 0),
            hn::GetLane(weight) * ReadElement<kBits>(pair, 1)};
  }
  HWY_INLINE void AddBias(Scaling other) { bias_value += other.bias_value; }
  HWY_INLINE hn::Vec<D> scale() const { return hn::Set(D(), scale_value); }
  HWY_INLINE hn::Vec<D> bias() const { return hn::Set(D(), bias_value); }

  float scale_value = 0;
  float bias_value = 0;
};

// Sums `kVectors` vectors of `D` of each bag, from one column on, in registers. Where they would
// pass the row's end, the last overlaps the one before.
template <RowFormat kFormat, typename D, int kVectors>
class ColumnSummer {
 public:
  // Returns the entry after the range.
  static HWY_NOINLINE int64_t Sum(const BagJob& job, BagRange range, int64_t column) {
    // Copies, since the compiler must assume that a vector store changes whatever is referenced.
    const ColumnSummer summer(job, column);
    const ArrayOrValue<int32_t> lengths = job.lengths;
    const bool by_position = job.bags.weighting == Weighting::kByPosition;
    const bool mean = job.bags.mean;
    const int64_t y_stride = job.y_stride;
    float* y = job.y + range.begin * y_stride + column;

    int64_t entry = range.entry;
    for (int64_t bag = range.begin; bag < range.end; ++bag, y += y_stride) {
      const int32_t length = lengths[bag];
      const int64_t first_weight = by_position ? 0 : entry;
      if (length == 1 && summer.rows_[entry] != kPrunedRow) {
        summer.Decode(entry, first_weight, y);
      } else {
        const float factor = mean && length > 0 ? 1 / static_cast<float>(length) : 1;
        summer.SumBag(entry, entry + length, first_weight, factor, y);
      }
      entry += length;
    }
    return entry;
  }

 private:
  using V = hn::Vec<D>;
  static constexpr int kBits = kFormat.bits;
  static constexpr bool kHasCodes = kBits <= 8;
  static constexpr int kWidth = hn::MaxLanes(D());
  static constexpr int kLineBytes = 64;
  static constexpr float kOne = 1;

  ColumnSummer(const BagJob& job, int64_t column)
      : rows_(job.rows),
        coming_rows_(job.rows + job.lookahead),
        weights_(job.bags.weighting == Weighting::kNone ? nullptr : job.bags.weights, &kOne),
        elements_(reinterpret_cast<uintptr_t>(job.table.elements) + column * kBits / 8),
        first_column_(kWidth > 1 ? 0 : column * kBits % 8 / kBits),
        last_column_(std::min<int64_t>(kVectors * kWidth, job.table.columns - column) - kWidth),
        row_bytes_(job.table.row_bytes),
        last_byte_(row_bytes_ - 1 - column * kBits / 8),
        scales_(job.table.scales),
        scale_bytes_(job.table.scale_bytes),
        is_ragged_((elements_ | row_bytes_) % kLineBytes != 0),
        is_near_(job.is_near),
        is_plain_(job.bags.weighting == Weighting::kNone && !UsesMapping(job.bags)) {}

  // A bag of one row: a one-hot feature, or a table that is being decoded.
  HWY_INLINE void Decode(int64_t entry, int64_t weight, float* y) const {
    Prefetch(entry);
    const int64_t row = rows_[entry];
    V scale = hn::Set(D(), weights_[weight]);
    V bias = hn::Zero(D());
    if constexpr (kHasCodes) {
      const Scaling<D> scaling = ScalingOf(row, scale);
      scale = scaling.scale();
      bias = scaling.bias();
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      hn::StoreU(hn::MulAdd(scale, Load(row, i), bias), D(), y + ColumnOf(i));
    }
  }

  // For the commonest bag, whose loop is so short that every instruction counts.
  HWY_INLINE void AddPlainRow(int64_t entry, V* sums) const {
    Prefetch(entry);
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) sums[i] = hn::Add(Load(rows_[entry], i), sums[i]);
  }

  HWY_INLINE void SumBag(int64_t entry, int64_t end, int64_t weight, float factor, float* y) const {
    // Biases are summed apart, but only for a while: they cancel most of the codes' sum.
    constexpr int64_t kLongestRun = 32;
    V sums[kVectors];
    for (V& sum : sums) sum = hn::Zero(D());
    for (; !kHasCodes && is_plain_ && entry < end; ++entry) AddPlainRow(entry, sums);
    while (entry < end) {
      auto biases = Scaling<D>::Zero();
      for (const int64_t stop = kHasCodes ? std::min(entry + kLongestRun, end) : end; entry < stop;
           ++entry, ++weight) {
        Prefetch(entry);
        const int64_t row = rows_[entry];
        if (row == kPrunedRow) continue;
        V scale = hn::Set(D(), weights_[weight]);
        if constexpr (kHasCodes) {
          const Scaling<D> scaling = ScalingOf(row, scale);
          scale = scaling.scale();
          biases.AddBias(scaling);
        }
#pragma GCC unroll 8
        for (int i = 0; i < kVectors; ++i) sums[i] = hn::MulAdd(scale, Load(row, i), sums[i]);
      }
      if constexpr (kHasCodes) {
        for (V& sum : sums) sum = hn::Add(sum, biases.bias());
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) {
      hn::StoreU(hn::Mul(sums[i], hn::Set(D(), factor)), D(), y + ColumnOf(i));
    }
  }

  HWY_INLINE const uint8_t* Address(int64_t row, int64_t byte) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a prefetch may aim outside the table.
    return reinterpret_cast<const uint8_t*>(elements_ + row * row_bytes_ + byte);
  }
  HWY_INLINE int64_t ColumnOf(int vector) const {
    return vector == kVectors - 1 && vector > 0 ? last_column_ : vector * kWidth;
  }
  HWY_INLINE V Load(int64_t row, int vector) const {
    return LoadElements<kBits>(D(), Address(row, 0), first_column_ + ColumnOf(vector));
  }
  HWY_INLINE Scaling<D> ScalingOf(int64_t row, V weight) const {
    return Scaling<D>::template Load<kFormat.half_scales>(scales_ + row * scale_bytes_, weight);
  }

  HWY_INLINE void Prefetch(int64_t entry) const {
    constexpr int kBytes = kVectors * kWidth * kBits / 8;
    const int64_t row = coming_rows_[entry];
#pragma GCC unroll 8
    for (int byte = 0; byte < kBytes; byte += kLineBytes) {
      if (byte % (2 * kLineBytes) == 0 || !is_near_) __builtin_prefetch(Address(row, byte));
    }
    // The row's end holds its scale, or a part that does not fill a line.
    if (kHasCodes || is_ragged_) __builtin_prefetch(Address(row, last_byte_));
  }

  const int64_t* rows_;
  const int64_t* coming_rows_;
  ArrayOrValue<float> weights_;
  uintptr_t elements_;    // The byte of the first row's first column here.
  int64_t first_column_;  // Within that byte.
  int64_t last_column_;   // Where the last vector starts.
  int64_t row_bytes_;
  int64_t last_byte_;  // Of a row, counted from that byte.
  const uint8_t* scales_;
  int64_t scale_bytes_;
  bool is_ragged_;  // Rows do not all start on a cache line.
  bool is_near_;
  bool is_plain_;  // No row is weighted or pruned.
};

// Covers the columns from `column` on with the widest blocks that fit. `D` is no wider than a row.
template <RowFormat kFormat, typename D, int kVectors>
int64_t SumBlocks(const BagJob& job, BagRange range, int64_t column) {
  using Summer = ColumnSummer<kFormat, D, kVectors>;
  constexpr int kWidth = hn::MaxLanes(D());
  const int64_t columns = job.table.columns;
  int64_t next_entry = 0;
  for (; column + (kVectors - 1) * kWidth < columns; column += kVectors * kWidth) {
    // A single vector that would pass the row's end overlaps the block before.
    next_entry = Summer::Sum(job, range, std::min(column, columns - kWidth));
  }
  if constexpr (kVectors > 1) {
    if (column < columns) return SumBlocks<kFormat, D, kVectors / 2>(job, range, column);
  }
  return next_entry;
}

using SumBagRange = int64_t(const BagJob& job, BagRange range, int64_t column);

template <RowFormat kFormat>
SumBagRange* SummerFor(int64_t columns) {
  if (columns >= kLanes) return &SumBlocks<kFormat, Floats, 8>;
  if (columns >= 4) return &SumBlocks<kFormat, hn::CappedTag<float, 4>, 2>;
  return &SumBlocks<kFormat, hn::CappedTag<float, 1>, 1>;
}

SumBagRange* SummerFor(const RowTable& table) {
  switch (table.format.bits) {
    case kFloatBits:
      return SummerFor<RowFormat{kFloatBits}>(table.columns);
    case kHalfBits:
      return SummerFor<RowFormat{kHalfBits}>(table.columns);
    case 8:
      return table.format.half_scales ? SummerFor<RowFormat{8, true}>(table.columns)
                                      : SummerFor<RowFormat{8}>(table.columns);
    case 4:
      return SummerFor<RowFormat{4, true}>(table.columns);
    default:
      return SummerFor<RowFormat{2, true}>(table.columns);
  }
}

int32_t AverageLength(const Bags& bags) {
  return static_cast<int32_t>(bags.count > 0 ? bags.entries / bags.count : 0);
}

// The rows that a lookup lists. A table without columns may have any number, and needs none.
int64_t ListedRows(const BagLookup& lookup) {
  const bool reads_nothing = lookup.table->columns == 0 && lookup.bags->indices == nullptr;
  return reads_nothing ? 0 : lookup.bags->entries + LookaheadFor(*lookup.table);
}

bool CheckAndListRows(const BagLookup& lookup, int64_t* rows) {
  const Bags& bags = *lookup.bags;
  const bool is_even = bags.lengths == nullptr;
  if (is_even ? AverageLength(bags) * bags.count != bags.entries : !LengthsFit(bags)) return false;
  if (ListedRows(lookup) == 0) return true;
  std::fill(rows + bags.entries, rows + ListedRows(lookup), 0);
  return (bags.wide_indices ? &FindRows<int64_t> : &FindRows<int32_t>)(bags, lookup.table->rows,
                                                                       rows);
}

void SumSomeBags(const BagLookup& lookup, const int64_t* rows, int64_t y_stride, int64_t begin,
                 int64_t end) {
  const RowTable& table = *lookup.table;
  const Bags& bags = *lookup.bags;
  if (table.columns == 0) return;
  const int32_t average_length = AverageLength(bags);
  // A tile's rows stay in the cache from one block of columns to the next.
  constexpr int kTileEntries = 256;
  const int64_t tile = kTileEntries / (int64_t{average_length} + 1) + 1;
  const bool is_near = std::cmp_less_equal(table.rows * table.row_bytes, CpuCacheSizes().level2);
  const BagJob job = {
      table,    bags,    {bags.lengths, &average_length}, rows, LookaheadFor(table), is_near,
      lookup.y, y_stride};
  SumBagRange* const sum = SummerFor(table);
  int64_t entry = bags.lengths == nullptr
                      ? begin * average_length
                      : std::accumulate(bags.lengths, bags.lengths + begin, int64_t{0});
  for (; begin < end; begin += tile) {
    entry = sum(job, {begin, std::min(begin + tile, end), entry}, 0);
  }
}

KernelStatus SumJoinedBags(Context& context, std::span<const BagLookup> lookups, int64_t y_stride) {
  int64_t listed = 1;
  int64_t cost = 0;
  for (const BagLookup& lookup : lookups) {
    listed += ListedRows(lookup);
    cost += (int64_t{AverageLength(*lookup.bags)} + 1) * lookup.table->columns;
  }
  auto* const all_rows = context.Scratch<int64_t>(listed);
  if (all_rows == nullptr) return KernelStatus::kOutOfMemory;
  int64_t* next = all_rows;
  for (const BagLookup& lookup : lookups) {
    if (!CheckAndListRows(lookup, next)) return KernelStatus::kIndexOutOfRange;
    next += ListedRows(lookup);
  }
  if (cost == 0) return KernelStatus::kOk;
  context.threads().ParallelFor(lookups[0].bags->count, cost, [&](int64_t begin, int64_t end) {
    const int64_t* rows = all_rows;
    for (const BagLookup& lookup : lookups) {
      SumSomeBags(lookup, rows, y_stride, begin, end);
      rows += ListedRows(lookup);
    }
  });
  return KernelStatus::kOk;
}

KernelStatus SumBags(Context& context, const RowTable& table, const Bags& bags, float* y) {
  const BagLookup lookup = {&table, &bags, y};
  return SumJoinedBags(context, {&lookup, 1}, table.columns);
}

}  // namespace

void RegisterSumBags(KernelTable& table) {
  table.Add(sum_bags, &SumBags);
  table.Add(sum_joined_bags, &SumJoinedBags);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(SumBags)
#endif
