#include "doppio/kernels/embedding.h"

#include <cmath>

#include "doppio/kernels/binary_functors.h"
#include "doppio/kernels/cuda/lines.h"
#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels::gpu {
namespace {

// Up to here, adding up the lengths before its bag costs a team less than a launch would.
constexpr int64_t kMostUnscannedBags = 256;

// Each bag's first entry. Each thread of one block takes a run of bags.
KernelStatus ScanLengths(Context& context, const Bags& bags, int64_t* starts) {
  const int64_t run = DivideRoundingUp(bags.count, kBlockThreads);
  const auto scan = [=] DOPPIO_DEVICE(int64_t /*line*/, const Team& team) {
    DOPPIO_SHARED int64_t totals[kBlockThreads];
    const auto walk = [&](int64_t thread, int64_t entry) {
      for (int64_t bag = thread * run; bag < Least((thread + 1) * run, bags.count); ++bag) {
        starts[bag] = entry;
        entry += bags.lengths[bag];
      }
      return entry;
    };
    team.ForEach(kBlockThreads, [&](int64_t thread) { totals[thread] = walk(thread, 0); });
    team.Sync();
    team.ForEach(kBlockThreads, [&](int64_t thread) {
      int64_t before = 0;
      for (int64_t other = 0; other < thread; ++other) before += totals[other];
      walk(thread, before);
    });
  };
  return ForEachLine(context, 1, TeamShape::WholeBlock(), scan);
}

struct BagExtent {
  int64_t begin;
  int64_t length;
};

// `starts` is null unless the lengths were scanned. A bag that does not fit comes back empty.
DOPPIO_DEVICE BagExtent FindBag(const Team& team, const Bags& bags, const int64_t* starts,
                                int64_t bag, FaultFlag fault) {
  BagExtent extent = {};
  if (bags.lengths == nullptr) {
    extent.length = bags.entries / bags.count;
    extent.begin = bag * extent.length;
  } else {
    extent.length = bags.lengths[bag];
    extent.begin = starts != nullptr
                       ? starts[bag]
                       : Sum<int64_t>(team, bag, [&](int64_t i) { return bags.lengths[i]; });
  }
  const int64_t end = extent.begin + extent.length;
  const bool fits =
      extent.begin >= 0 && extent.length >= 0 &&
      (bag + 1 == bags.count ? end == bags.entries : end <= bags.entries) &&
      (bags.weighting != Weighting::kByPosition || extent.length <= bags.weight_count);
  if (fits) return extent;
  team.Once([&] { fault.Raise(KernelStatus::kIndexOutOfRange); });
  return {};
}

// An entry that names no row counts as pruned.
DOPPIO_DEVICE int64_t FindRow(const Bags& bags, int64_t rows, int64_t entry, FaultFlag fault) {
  int64_t row = entry;
  int64_t lowest = 0;
  if (bags.indices != nullptr) {
    row = bags.wide_indices ? static_cast<const int64_t*>(bags.indices)[entry]
                            : static_cast<const int32_t*>(bags.indices)[entry];
    if (UsesMapping(bags)) {
      row = row >= 0 && row < bags.mapping_size ? bags.mapping[row] : rows;
      lowest = kPrunedRow;
    }
  }
  if (row >= lowest && row < rows) return row;
  fault.Raise(KernelStatus::kIndexOutOfRange);
  return kPrunedRow;
}

template <int kBits>
DOPPIO_DEVICE Floats ReadElements(const uint8_t* row, QuadGrid::Place at) {
  return Floats::Of(
      [&](int k) { return k < at.count ? ReadElement<kBits>(row, at.column + k) : 0.0F; });
}

DOPPIO_DEVICE Floats ReadRow(const RowTable& table, int64_t row, QuadGrid::Place at) {
  const uint8_t* const elements = table.elements + row * table.row_bytes;
  const int bits = table.format.bits;
  if (bits == kFloatBits) {
    return Floats::Load(reinterpret_cast<const float*>(elements) + at.column, at.count);
  }
  if (bits == kHalfBits) return ReadElements<kHalfBits>(elements, at);

  const uint8_t* const pair = table.scales + row * table.scale_bytes;
  const auto number = [&](int which) {
    return table.format.half_scales ? ReadElement<kHalfBits>(pair, which)
                                    : ReadElement<kFloatBits>(pair, which);
  };
  const float scale = number(0);
  const float bias = number(1);
  const Floats codes = bits == 8   ? ReadElements<8>(elements, at)
                       : bits == 4 ? ReadElements<4>(elements, at)
                                   : ReadElements<2>(elements, at);
  return Floats::Of([&](int k) { return scale * codes[k] + bias; });
}

// A team sums four columns of one bag, so that many rows are on their way at once.
KernelStatus SumBags(Context& context, const RowTable& table, const Bags& bags, float* y) {
  if (bags.count == 0) {
    return bags.entries == 0 ? KernelStatus::kOk : KernelStatus::kIndexOutOfRange;
  }
  int64_t* starts = nullptr;
  if (bags.lengths != nullptr && bags.count > kMostUnscannedBags) {
    starts = context.Scratch<int64_t>(bags.count);
    if (starts == nullptr) return KernelStatus::kOutOfMemory;
    DOPPIO_KERNEL_TRY(ScanLengths(context, bags, starts));
  }
  const int64_t columns = std::max<int64_t>(table.columns, 1);  // With none, it still checks.
  const QuadGrid grid(bags.count, columns);
  const FaultFlag fault = FaultFlagOf(context);

  const auto sum = [=] DOPPIO_DEVICE(int64_t line, const Team& team) {
    QuadGrid::Place at = grid(line);
    if (table.columns == 0) at.count = 0;
    const BagExtent bag = FindBag(team, bags, starts, at.row, fault);
    const auto add_row = [&](Floats total, int64_t position) {
      const int64_t row = FindRow(bags, table.rows, bag.begin + position, fault);
      if (row == kPrunedRow || at.count == 0) return total;
      float weight = 1;
      if (bags.weighting == Weighting::kByEntry) weight = bags.weights[bag.begin + position];
      if (bags.weighting == Weighting::kByPosition) weight = bags.weights[position];
      const Floats values = ReadRow(table, row, at);
      return Floats::Of([&](int k) { return total[k] + weight * values[k]; });
    };
    const Floats total = team.Fold(bag.length, Floats{}, add_row, [](Floats a, Floats b) {
      return Floats::Of([&](int k) { return a[k] + b[k]; });
    });
    team.Once([&] {
      const float share = bags.mean && bag.length > 0 ? 1 / static_cast<float>(bag.length) : 1;
      const Floats result = Floats::Of([&](int k) { return total[k] * share; });
      result.Store(y + at.row * table.columns + at.column, at.count);
    });
  };
  const int64_t work = std::max(bags.entries / bags.count, starts == nullptr ? bags.count : 0);
  return ForEachLine(context, grid.quads(), TeamShape::For(work, grid.quads() / bags.count), sum);
}

// Unlike `ValueRange` it has no initializers, which shared memory does not allow.
struct Extremes {
  float low;
  float high;
};

// NaNs do not count.
DOPPIO_DEVICE ValueRange RangeOfRow(const Team& team, int64_t count, const float* x) {
  const auto widen = [](Extremes a, Extremes b) {
    return Extremes{fn::Min()(a.low, b.low), fn::Max()(a.high, b.high)};
  };
  const Extremes range = team.Fold(
      count, Extremes{INFINITY, -INFINITY},
      [&](Extremes so_far, int64_t i) {
        return widen(so_far, {x[i], x[i]});
      },
      widen);
  return range.low <= range.high ? ValueRange{range.low, range.high} : ValueRange{};
}

template <typename T>
DOPPIO_DEVICE void WriteScaleAndBias(RowScaling scaling, uint8_t* to) {
  const T pair[] = {T(scaling.scale), T(scaling.bias)};
  memcpy(to, pair, sizeof(pair));
}

KernelStatus QuantizeRows(Context& context, RowQuantizer quantizer, int64_t rows, int64_t columns,
                          const float* x, const ValueRange* ranges, uint8_t* y) {
  const int bits = quantizer.format.bits;
  const int64_t code_bytes = columns * bits / 8;
  const auto quantize = [=] DOPPIO_DEVICE(int64_t row, const Team& team) {
    const float* const from = x + row * columns;
    uint8_t* const to = y + row * (code_bytes + quantizer.format.scale_and_bias_bytes());
    const RowScaling scaling =
        quantizer.ScalingFor(ranges != nullptr ? ranges[row] : RangeOfRow(team, columns, from));
    const int codes_per_byte = 8 / bits;
    team.ForEach(code_bytes, [&](int64_t byte) {
      int packed = 0;
      for (int k = 0; k < codes_per_byte; ++k) {
        packed |= quantizer.CodeOf(from[byte * codes_per_byte + k], scaling) << (k * bits);
      }
      to[byte] = static_cast<uint8_t>(packed);
    });
    team.Once([&] {
      if (quantizer.format.half_scales) return WriteScaleAndBias<Half>(scaling, to + code_bytes);
      WriteScaleAndBias<float>(scaling, to + code_bytes);
    });
  };
  return ForEachLine(context, rows, TeamShape::For(columns), quantize);
}

}  // namespace

void RegisterEmbedding(KernelTable& table) {
  table.Add(sum_bags, &SumBags);
  table.Add(quantize_rows, &QuantizeRows);
}

}  // namespace doppio::kernels::gpu
