#include <algorithm>

#include "doppio/kernels/cpu/register.h"
#include "doppio/kernels/embedding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/sum_bags.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// Bags that have been checked, so that the loops over them need not.
struct BagJob {
  const RowTable& table;
  const Bags& bags;
  const int64_t* starts;  // Each bag's first entry, and the end of the last.
  const int64_t* rows;    // Each entry's row or `kPrunedRow`. Null if entry i is row i.
  float* y;
};

bool FindStarts(const Bags& bags, int64_t* starts) {
  starts[0] = 0;
  const int64_t even_length = bags.lengths != nullptr ? 0 : bags.entries / bags.count;
  const int64_t longest =
      bags.weighting == Weighting::kByPosition ? bags.weight_count : bags.entries;
  int64_t end = 0;
  for (int64_t bag = 0; bag < bags.count; ++bag) {
    const int64_t length = bags.lengths != nullptr ? bags.lengths[bag] : even_length;
    if (length < 0 || length > longest) return false;
    end += length;
    starts[bag + 1] = end;
  }
  return end == bags.entries;
}

template <typename Index>
bool FindRows(const Bags& bags, int64_t table_rows, int64_t* rows) {
  const auto* const indices = static_cast<const Index*>(bags.indices);
  const int64_t entries = bags.entries;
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

// A row's scale (0) or bias (1) in all lanes.
template <typename D>
HWY_INLINE hn::Vec<D> SplatScale(D d, const uint8_t* pair, bool is_half, int which) {
  if (!is_half) return hn::Set(d, ReadElement<kFloatBits>(pair, which));
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::Set(d, ReadElement<kHalfBits>(pair, which));
  } else {
    const auto bits = hn::Set(hn::Rebind<uint16_t, D>(),
                              ReadUnaligned<uint16_t>(pair + which * sizeof(uint16_t)));
    return hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), bits));
  }
}

// Sums one thread's bags in vectors of `D`, which has no more lanes than a row has columns.
template <int kBits, typename D>
class BagSummer {
 public:
  static void Run(const BagJob& job, int64_t first_bag, int64_t end_bag) {
    const BagSummer summer(job, end_bag);
    const int64_t first = job.starts[first_bag];
    for (int64_t entry = first; entry < first + kLookahead; ++entry) summer.Prefetch(entry);
    for (int64_t bag = first_bag; bag < end_bag; ++bag) summer.SumBag(bag);
  }

 private:
  using V = hn::Vec<D>;
  static constexpr int kWidth = hn::MaxLanes(D());
  static constexpr int kMostVectors = kWidth == kLanes ? 8 : 2;
  static constexpr int kLookahead = 16;  // Rows.
  static constexpr int kLineBytes = 64;
  // Further into a row, the hardware has seen the pattern.
  static constexpr int64_t kMostPrefetchedBytes = 512;

  // Copies, since the compiler must assume that a vector store changes whatever is referenced.
  BagSummer(const BagJob& job, int64_t end_bag)
      : table_(job.table),
        starts_(job.starts),
        rows_(job.rows),
        weights_(job.bags.weighting == Weighting::kNone ? nullptr : job.bags.weights),
        y_(job.y),
        prefetch_end_(job.rows != nullptr ? job.starts[end_bag] : 0),
        prefetch_bytes_(std::min(job.table.row_bytes, kMostPrefetchedBytes)),
        by_position_(job.bags.weighting == Weighting::kByPosition),
        mean_(job.bags.mean) {}

  HWY_INLINE void Prefetch(int64_t entry) const {
    if (entry >= prefetch_end_ || rows_[entry] == kPrunedRow) return;
    const uint8_t* const row = table_.elements + rows_[entry] * table_.row_bytes;
    for (int64_t byte = 0; byte < prefetch_bytes_; byte += kLineBytes) {
      __builtin_prefetch(row + byte);
    }
    if (prefetch_bytes_ % kLineBytes != 0) __builtin_prefetch(row + prefetch_bytes_ - 1);
  }

  template <int kVectors = kMostVectors>
  HWY_INLINE void SumBag(int64_t bag, int64_t column = 0) const {
    constexpr int kColumns = kVectors * kWidth;
    if constexpr (kVectors > 1) {
      for (; column + kColumns <= table_.columns; column += kColumns) {
        SumColumns<kVectors>(bag, column);
      }
      if (column < table_.columns) SumBag<kVectors / 2>(bag, column);
    } else {
      // The last vector overlaps the one before, so that nothing past a row is touched.
      for (; column < table_.columns; column += kColumns) {
        SumColumns<1>(bag, std::min(column, table_.columns - kColumns));
      }
    }
  }

  template <int kVectors>
  HWY_INLINE void SumColumns(int64_t bag, int64_t column) const {
    const D d;
    const int64_t begin = starts_[bag];
    const int64_t end = starts_[bag + 1];
    const int64_t first_weighted = by_position_ ? begin : 0;
    V sums[kVectors];
    for (V& sum : sums) sum = hn::Zero(d);

    for (int64_t entry = begin; entry < end; ++entry) {
      if (column == 0) Prefetch(entry + kLookahead);
      const int64_t row = rows_ != nullptr ? rows_[entry] : entry;
      if (row == kPrunedRow) continue;
      AddRow(row, column, hn::Set(d, weights_ != nullptr ? weights_[entry - first_weighted] : 1),
             sums);
    }

    const V factor = hn::Set(d, mean_ && end > begin ? 1 / static_cast<float>(end - begin) : 1);
    float* const y = y_ + bag * table_.columns + column;
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) hn::StoreU(hn::Mul(sums[i], factor), d, y + i * kWidth);
  }

  template <int kVectors>
  HWY_INLINE void AddRow(int64_t row, int64_t column, V weight, V (&sums)[kVectors]) const {
    const D d;
    const uint8_t* const elements = table_.elements + row * table_.row_bytes;
    if constexpr (kBits >= kHalfBits) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        const V values = LoadElements<kBits>(d, elements, column + i * kWidth);
        sums[i] = hn::MulAdd(weight, values, sums[i]);
      }
    } else {
      const uint8_t* const pair = table_.scales + row * table_.scale_bytes;
      const V scale = hn::Mul(weight, SplatScale(d, pair, table_.format.half_scales, 0));
      const V bias = hn::Mul(weight, SplatScale(d, pair, table_.format.half_scales, 1));
      // Summing the biases apart would save an addition, but cancel badly in long bags.
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        const V codes = LoadElements<kBits>(d, elements, column + i * kWidth);
        sums[i] = hn::Add(sums[i], hn::MulAdd(scale, codes, bias));
      }
    }
  }

  RowTable table_;
  const int64_t* starts_;
  const int64_t* rows_;
  const float* weights_;
  float* y_;
  int64_t prefetch_end_;
  int64_t prefetch_bytes_;
  bool by_position_;
  bool mean_;
};

using SumBagRange = void(const BagJob& job, int64_t first_bag, int64_t end_bag);

template <int kBits>
SumBagRange* SummerFor(int64_t columns) {
  if (columns >= kLanes) return &BagSummer<kBits, Floats>::Run;
  if (columns >= 4) return &BagSummer<kBits, hn::CappedTag<float, 4>>::Run;
  return &BagSummer<kBits, hn::CappedTag<float, 1>>::Run;
}

SumBagRange* SummerFor(const RowTable& table) {
  switch (table.format.bits) {
    case kFloatBits:
      return SummerFor<kFloatBits>(table.columns);
    case kHalfBits:
      return SummerFor<kHalfBits>(table.columns);
    case 8:
      return SummerFor<8>(table.columns);
    case 4:
      return SummerFor<4>(table.columns);
    default:
      return SummerFor<2>(table.columns);
  }
}

KernelStatus SumBags(Context& context, const RowTable& table, const Bags& bags, float* y) {
  if (bags.count == 0) {
    return bags.entries == 0 ? KernelStatus::kOk : KernelStatus::kIndexOutOfRange;
  }
  const bool indexed = bags.indices != nullptr && bags.entries > 0;
  auto* const starts = context.Scratch<int64_t>(bags.count + 1 + (indexed ? bags.entries : 0));
  if (starts == nullptr) return KernelStatus::kOutOfMemory;
  int64_t* const rows = indexed ? starts + bags.count + 1 : nullptr;
  const auto find_rows = bags.wide_indices ? &FindRows<int64_t> : &FindRows<int32_t>;
  if (!FindStarts(bags, starts) ||
      !(indexed ? find_rows(bags, table.rows, rows) : bags.entries <= table.rows)) {
    return KernelStatus::kIndexOutOfRange;
  }
  if (table.columns == 0) return KernelStatus::kOk;

  const BagJob job = {table, bags, starts, rows, y};
  SumBagRange* const sum = SummerFor(table);
  context.threads().ParallelFor(bags.count, (bags.entries / bags.count + 1) * table.columns,
                                [&](int64_t begin, int64_t end) { sum(job, begin, end); });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterSumBags(KernelTable& table) { table.Add(sum_bags, &SumBags); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(SumBags)
#endif
