#include "doppio/kernels/embedding.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

using kernels::Bags;
using kernels::RowFormat;
using kernels::RowTable;
using kernels::Weighting;

constexpr RowFormat kFormats[] = {{32}, {16}, {8}, {8, true}, {4, true}, {2, true}};

// A random table, and the values that it stands for.
class RandomTable {
 public:
  RandomTable(TestRandom& random, RowFormat format, int64_t rows, int64_t columns)
      : code_bytes_(columns * format.bits / 8),
        row_bytes_(code_bytes_ + (format.bits <= 8 ? format.scale_and_bias_bytes() : 0)),
        bytes_(rows * row_bytes_),
        table_{format,    rows, columns, bytes_.data(), row_bytes_, bytes_.data() + code_bytes_,
               row_bytes_} {
    std::ranges::fill(bytes_, 0);
    for (int64_t row = 0; row < rows; ++row) FillRow(random, bytes_.data() + row * row_bytes_);
  }

  const RowTable& table() const { return table_; }
  float at(int64_t row, int64_t column) const { return values_[row * table_.columns + column]; }

 private:
  static float PutReal(TestRandom& random, bool is_half, uint8_t* array, int64_t index) {
    const Half half(random.Uniform(-1, 1));
    const float value = half;
    if (is_half) {
      std::memcpy(array + index * sizeof(half), &half, sizeof(half));
    } else {
      std::memcpy(array + index * sizeof(value), &value, sizeof(value));
    }
    return value;
  }

  void FillRow(TestRandom& random, uint8_t* row) {
    const int bits = table_.format.bits;
    if (bits > 8) {
      for (int64_t i = 0; i < table_.columns; ++i) {
        values_.push_back(PutReal(random, bits == kernels::kHalfBits, row, i));
      }
      return;
    }
    const float scale = PutReal(random, table_.format.half_scales, row + code_bytes_, 0);
    const float bias = PutReal(random, table_.format.half_scales, row + code_bytes_, 1);
    for (int64_t i = 0; i < table_.columns; ++i) {
      const int64_t code = random.Between(0, (1 << bits) - 1);
      row[i * bits / 8] |= code << (i * bits % 8);
      values_.push_back(scale * static_cast<float>(code) + bias);
    }
  }

  int64_t code_bytes_;
  int64_t row_bytes_;
  Guarded<uint8_t> bytes_;
  RowTable table_;
  std::vector<float> values_;
};

std::vector<float> PlainSums(const RandomTable& table, const Bags& bags) {
  const int64_t columns = table.table().columns;
  std::vector<float> sums(bags.count * columns);
  int64_t entry = 0;
  for (int64_t bag = 0; bag < bags.count; ++bag) {
    for (int32_t place = 0; place < bags.lengths[bag]; ++place, ++entry) {
      int64_t row = static_cast<const int32_t*>(bags.indices)[entry];
      if (bags.mapped) row = bags.mapping[row];
      float weight = 1;
      if (bags.weighting == Weighting::kByEntry) weight = bags.weights[entry];
      if (bags.weighting == Weighting::kByPosition) weight = bags.weights[place];
      if (bags.mean) weight /= static_cast<float>(bags.lengths[bag]);
      for (int64_t i = 0; row >= 0 && i < columns; ++i) {
        sums[bag * columns + i] += weight * table.at(row, i);
      }
    }
  }
  return sums;
}

DOPPIO_KERNEL_SUITE(EmbeddingKernel);

TEST_P(EmbeddingKernel, SumsMatchPlainLoops) {
  for (int trial = 0; trial < 150; ++trial) {
    const RowFormat format = kFormats[trial % std::size(kFormats)];
    const int64_t rows = random().Between(2, 9);
    const int64_t columns =
        RoundUp(random().Between(1, random().OneIn(2) ? 20 : 300), std::max(8 / format.bits, 1));
    const RandomTable table(random(), format, rows, columns);
    const auto lengths =
        random().Integers<int32_t>(random().Between(1, 50), 0, random().OneIn(8) ? 80 : 5);
    const int64_t entries = std::reduce(lengths.begin(), lengths.end());
    const auto indices = random().Integers<int32_t>(entries, 0, rows - 1);
    const auto mapping = random().Integers<int32_t>(rows, kernels::kPrunedRow, rows - 1);
    const auto weights = random().Floats(entries);
    Bags bags = {.count = std::ssize(lengths),
                 .entries = entries,
                 .lengths = lengths.data(),
                 .indices = indices.data(),
                 .mapped = random().OneIn(4),
                 .mapping = mapping.data(),
                 .mapping_size = rows,
                 .weighting = static_cast<Weighting>(random().Between(0, 2)),
                 .weights = weights.data(),
                 .weight_count = entries,
                 .mean = random().OneIn(3)};
    const std::vector<float> want = PlainSums(table, bags);

    const Guarded<int64_t> wide_indices(entries);
    std::ranges::copy(indices, wide_indices.begin());
    bags.wide_indices = random().OneIn(2);
    if (bags.wide_indices) bags.indices = wide_indices.data();
    const Guarded<float> y(std::ssize(want));
    ASSERT_EQ(kernels::sum_bags(context(), table.table(), bags, y.data()), KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, want)) << columns << " columns of " << format.bits << " bits";
  }
}

TEST_P(EmbeddingKernel, RefusesWhatIsOutOfRange) {
  const RandomTable table(random(), {}, 3, 1);
  const auto sum = [&](std::vector<int32_t> lengths, std::vector<int64_t> indices, Bags bags = {}) {
    bags.count = std::ssize(lengths);
    bags.entries = std::ssize(indices);
    bags.lengths = lengths.data();
    bags.indices = indices.data();
    bags.wide_indices = true;
    return kernels::sum_bags(context(), table.table(), bags, Guarded<float>(bags.count).data());
  };
  constexpr KernelStatus kRefused = KernelStatus::kIndexOutOfRange;
  EXPECT_EQ(sum({2}, {0, 2}), KernelStatus::kOk);
  EXPECT_EQ(sum({2}, {0, 3}), kRefused);
  EXPECT_EQ(sum({2}, {0, -1}), kRefused);
  EXPECT_EQ(sum({1}, {int64_t{1} << 32}), kRefused);
  EXPECT_EQ(sum({1}, {0, 1}), kRefused);
  EXPECT_EQ(sum({}, {0}), kRefused);
  EXPECT_EQ(sum({2, -1, 1}, {0, 1}), kRefused);

  const int32_t mapping[] = {-1, -2, 3};
  const Bags mapped = {.mapped = true, .mapping = mapping, .mapping_size = 3};
  EXPECT_EQ(sum({1}, {0}, mapped), KernelStatus::kOk);
  for (const int64_t index : {1, 2, 3}) EXPECT_EQ(sum({1}, {index}, mapped), kRefused);

  const float weight = 1;
  EXPECT_EQ(sum({2}, {0, 1},
                {.weighting = Weighting::kByPosition, .weights = &weight, .weight_count = 1}),
            kRefused);
}

TEST_P(EmbeddingKernel, QuantizedRowsDecodeToTheNearestStep) {
  for (int trial = 0; trial < 40; ++trial) {
    const RowFormat format = kFormats[2 + trial % 4];
    const int64_t rows = random().Between(1, 30);
    const int64_t columns =
        RoundUp(random().Between(2, random().OneIn(2) ? 40 : 1200), 8 / format.bits);
    const int64_t code_bytes = columns * format.bits / 8;
    const int64_t row_bytes = code_bytes + format.scale_and_bias_bytes();
    const Guarded<float> x = random().Floats(rows * columns);
    const Guarded<uint8_t> fused(rows * row_bytes);
    ASSERT_EQ(kernels::quantize_rows(context(), {format, format.bits}, rows, columns, x.data(),
                                     nullptr, fused.data()),
              KernelStatus::kOk);

    const RowTable table = {
        format, rows, columns, fused.data(), row_bytes, fused.data() + code_bytes, row_bytes};
    const Guarded<float> y(rows * columns);
    ASSERT_EQ(kernels::sum_bags(context(), table, {.count = rows, .entries = rows}, y.data()),
              KernelStatus::kOk);
    for (int64_t first = 0; first < rows * columns; first += columns) {
      const auto [low, high] = std::ranges::minmax(x.subspan(first, columns));
      const float half_step = (high - low) / static_cast<float>((1 << format.bits) - 1) / 2;
      const float bias_rounding = format.half_scales ? 0x1p-11F : 0x1p-20F;
      for (int64_t i = first; i < first + columns; ++i) {
        ASSERT_NEAR(y[i], x[i], half_step * 1.001F + bias_rounding) << format.bits << " bits";
      }
    }
  }
}

TEST_P(EmbeddingKernel, QuantizingRoundsHalvesToEvenAndSkipsNan) {
  const float x[] = {kNan, 15, 0.5, 1.5, 2.5, 0};
  std::vector<uint8_t> y(7);
  ASSERT_EQ(kernels::quantize_rows(context(), {{4, true}, 4}, 1, 6, x, nullptr, y.data()),
            KernelStatus::kOk);
  EXPECT_EQ(y, (std::vector<uint8_t>{0xf0, 0x20, 0x02, 0x00, 0x3c, 0x00, 0x00}));
}

}  // namespace
}  // namespace doppio
