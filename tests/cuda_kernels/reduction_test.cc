// Kernels that sum or choose along lines: reductions, normalizations and embeddings.

#include <vector>

#include "doppio/kernels/affine.h"
#include "doppio/kernels/channel_norm.h"
#include "doppio/kernels/embedding.h"
#include "doppio/kernels/layer_norm.h"
#include "doppio/kernels/lrn.h"
#include "doppio/kernels/pairwise.h"
#include "doppio/kernels/pixels.h"
#include "doppio/kernels/reduce.h"
#include "doppio/kernels/softmax.h"
#include "tests/cuda_kernels/comparison.h"

namespace doppio::kernels {
namespace {

DType AnyNumberType(Trial& t) {
  return t.OneOf({DType::kFloat, DType::kFloat, DType::kDouble, DType::kInt32, DType::kInt64});
}

Reducer AnyReducer(Trial& t, Reducer last) {
  return static_cast<Reducer>(t.Between(0, static_cast<int>(last)));
}

TEST_P(CudaKernel, Reduce) {
  Compare(200, [](Trial& t) {
    ReducedAxes axes;
    for (int64_t left = t.Between(0, 5), count = 1; left > 0; --left) {
      const int64_t size = t.Size(std::max<int64_t>((t.OneIn(4) ? 40000 : 200) / count, 2));
      axes.Append(size, t.OneIn(2));
      count *= std::max<int64_t>(size, 1);
    }
    const DType dtype = AnyNumberType(t);
    const Reducer reducer =
        AnyReducer(t, dtype == DType::kFloat ? Reducer::kL2 : Reducer::kMeanOfSquares);
    const void* x = t.Numbers(dtype, axes.Count(false) * axes.Count(true), -1, 9);
    t.Run(reduce, reducer, dtype, axes, x, t.Output(dtype, axes.Count(false)));
  });
}

TEST_P(CudaKernel, NormsWhoseSquaresOverflow) {
  Compare(20, [](Trial& t) {
    const AxisView view = t.View(t.OneIn(2) ? 60000 : 2000);
    const void* x = t.Numbers(DType::kFloat, view.count(), -1e30F, 1e30F);
    t.Run(reduce, Reducer::kL2, DType::kFloat, ReducedAxes::Along(view), x, t.Output(view.lines()));
  });
}

TEST_P(CudaKernel, ChoicesAmongNans) {
  Compare(80, [](Trial& t) {
    const AxisView view = t.View(t.OneIn(4) ? 60000 : 2000);
    const Reducer choice = t.OneOf({Reducer::kMax, Reducer::kMin});
    const float* x = t.WildFloats(view.count());
    float* y = t.Output(view.lines());
    if (t.OneIn(2)) return t.Run(reduce, choice, DType::kFloat, ReducedAxes::Along(view), x, y);
    auto* indices = static_cast<int64_t*>(t.Output(DType::kInt64, view.lines()));
    t.Run(arg_reduce, choice, DType::kFloat, view, x, indices, y);
  });
}

TEST_P(CudaKernel, ArgReduce) {
  Compare(60, [](Trial& t) {
    const AxisView view = t.View(4000);
    const DType dtype = AnyNumberType(t);
    const Reducer choice = t.OneOf({Reducer::kMax, Reducer::kMin});
    const void* x = t.Numbers(dtype, view.count(), -50, 50);
    auto* indices = static_cast<int64_t*>(t.Output(DType::kInt64, view.lines()));
    t.Run(arg_reduce, choice, dtype, view, x, indices,
          t.OneIn(2) ? nullptr : t.Output(dtype, view.lines()));
  });
}

TEST_P(CudaKernel, ReducePrefixes) {
  const int refused = Compare(100, [](Trial& t) {
    const AxisView view = t.View(2000);
    const DType dtype = AnyNumberType(t);
    const Reducer reducer = AnyReducer(t, Reducer::kMeanOfSquares);
    const bool overlong = t.OneIn(6);
    const auto* lengths = static_cast<const int32_t*>(
        t.Numbers(DType::kInt32, view.lines(), overlong || view.size == 0 || t.OneIn(2) ? 0 : 1,
                  static_cast<float>(view.size)));
    if (overlong) lengths = t.Array(std::vector<int32_t>(view.lines(), view.size + 1));
    const void* x = t.Numbers(dtype, view.count(), 1, 9);
    t.Run(reduce_prefixes, reducer, dtype, view, lengths, x, t.Output(dtype, view.lines()));
  });
  EXPECT_GT(refused, 0);
}

TEST_P(CudaKernel, Softmax) {
  Compare(80, [](Trial& t) {
    const AxisView view = t.View(5000);
    float* x = t.OneIn(4) ? t.WildFloats(view.count()) : t.Floats(view.count(), 90, 99);
    float* y = t.OutputOr(x, view.count());
    if (view.inner == 1) return t.Run(softmax, view.outer, view.size, x, y);
    t.Run(column_softmax, view.outer, view.size, view.inner, x, y);
  });
}

TEST_P(CudaKernel, LayerNorm) {
  Compare(80, [](Trial& t) {
    LayerNormalization norm = {t.OneOf({DType::kFloat, DType::kDouble}), t.Size(9), t.Size(1500),
                               1e-2F, !t.OneIn(3)};
    for (const void** parameter : {&norm.gamma, &norm.beta}) {
      if (t.OneIn(2)) *parameter = t.Numbers(norm.dtype, norm.columns);
    }
    for (void** statistic : {&norm.mean, &norm.deviation, &norm.inverse_deviation}) {
      if (t.OneIn(2)) *statistic = t.Output(norm.dtype, norm.rows);
    }
    void* x = t.Numbers(norm.dtype, norm.rows * norm.columns, -1, 3);
    t.Run(layer_norm, norm, x, t.OneIn(3) ? x : t.Output(norm.dtype, norm.rows * norm.columns));
  });
}

TEST_P(CudaKernel, UnitNorm) {
  Compare(40, [](Trial& t) {
    const AxisView view = t.View(3000);
    const VectorNorm norm = t.OneOf({VectorNorm::kL1, VectorNorm::kL2});
    float* x = t.OneIn(8) ? t.Floats(view.count(), 0, 0) : t.Floats(view.count());
    t.Run(unit_norm, view, norm, x, t.OutputOr(x, view.count()));
  });
}

TEST_P(CudaKernel, Pairwise) {
  Compare(40, [](Trial& t) {
    const auto measure = static_cast<Pairwise>(t.Between(0, 3));
    const int64_t rows = t.Size(9);
    const int64_t columns = t.Size(1500);
    const float* a = t.Floats(rows * columns, 0, 1);
    const float* b = t.Floats(rows * columns, 0, 1);
    t.Run(pairwise, measure, rows, columns, a, b, t.Output(rows));
  });
}

TEST_P(CudaKernel, MapsOfChannels) {
  Compare(120, [](Trial& t) {
    const AxisView view = t.View(2000);
    float* x = t.Floats(view.count());
    float* y = t.OutputOr(x, view.count());
    const float* signed_values = t.Floats(view.size);
    const float* positives = t.Floats(view.size, 0.5F, 2);
    switch (t.Between(0, 3)) {
      case 0:
        return t.Run(affine, view, ChannelAffine{positives, signed_values, -0.5F, 1}, x, y);
      case 1:
        return t.Run(standardize_planes, view, x, signed_values, positives, y);
      case 2:
        return t.Run(batch_norm, view,
                     BatchNormalization{1e-3F, t.Floats(view.size), t.Floats(view.size),
                                        signed_values, positives},
                     x, y);
      default:
        const LrnOptions options = {t.Between(1, 7), 0.5F, t.OneOf({0.75F, 0.6F}), 1.5F};
        return t.Run(lrn, view, options, x, y, t.OneIn(2) ? nullptr : t.Output(view.count()));
    }
  });
}

TEST_P(CudaKernel, GroupNorm) {
  Compare(60, [](Trial& t) {
    GroupNormalization norm = {.batch = t.Size(2), .groups = t.Between(1, 9), .epsilon = 1e-2F};
    norm.channels = norm.groups * t.Between(1, 3);
    norm.pixels = t.Size(t.OneIn(3) ? 40000 / norm.channels : 100);
    norm.channels_last = t.OneIn(2);
    norm.gamma = t.FloatsOrNull(norm.channels);
    norm.beta = t.FloatsOrNull(norm.channels);
    norm.mean = t.FloatsOrNull(norm.batch * norm.groups);
    norm.inverse_deviation = t.FloatsOrNull(norm.batch * norm.groups);
    const int64_t count = norm.batch * norm.channels * norm.pixels;
    float* x = t.Floats(count, -1, 3);
    t.Run(group_norm, norm, x, t.OutputOr(x, count));
  });
}

TEST_P(CudaKernel, BatchNormTraining) {
  Compare(30, [](Trial& t) {
    const AxisView view = {t.Between(3, t.OneIn(3) ? 1500 : 9), t.Size(20),
                           t.OneIn(2) ? 1 : t.Between(2, 5)};
    float* mean = t.Floats(view.size);
    float* variance = t.Floats(view.size, 1, 2);
    const BatchNormalization norm = {1e-2F, t.Floats(view.size), t.Floats(view.size), mean,
                                     variance};
    const auto lines = static_cast<float>(view.lines());
    const BatchTraining training = {0.9F,
                                    2,
                                    t.OneIn(3) ? t.Floats(view.size, 0, lines) : nullptr,
                                    t.Floats(view.size, 2 * lines, 3 * lines),
                                    t.OutputOr(mean, view.size),
                                    t.OutputOr(variance, view.size),
                                    t.Output(view.size),
                                    t.Output(view.size)};
    float* x = t.Floats(view.count(), -1, 3);
    t.Run(batch_norm_training, view, norm, training, x, t.OutputOr(x, view.count()));
  });
}

RowTable AnyTable(Trial& t) {
  RowTable table = {{t.OneOf({kFloatBits, kFloatBits, kHalfBits, 8, 4, 2}), t.OneIn(2)}, 30};
  const int bits = table.format.bits;
  table.format.half_scales |= bits < 8;
  table.columns = t.Size(20) * std::max(8 / bits, 1);
  table.row_bytes = table.columns * bits / 8;
  const auto bytes_of = [](const void* data) { return static_cast<const uint8_t*>(data); };
  if (bits >= kHalfBits) {
    const DType dtype = bits == kHalfBits ? DType::kHalf : DType::kFloat;
    table.elements = bytes_of(t.Numbers(dtype, table.rows * table.columns, -1, 4));
    return table;
  }
  table.elements = bytes_of(t.Numbers(DType::kUInt8, table.rows * table.row_bytes, 0, 255));
  table.scales = bytes_of(
      t.Numbers(table.format.half_scales ? DType::kHalf : DType::kFloat, 2 * table.rows, 0, 1));
  table.scale_bytes = table.format.scale_and_bias_bytes();
  return table;
}

TEST_P(CudaKernel, SumBags) {
  const int refused = Compare(200, [](Trial& t) {
    const RowTable table = AnyTable(t);
    Bags bags = {.count = t.Size(t.OneIn(5) ? 700 : 12), .mean = t.OneIn(3)};
    const int64_t longest = t.Between(1, bags.count > 12 ? 3 : 90);
    std::vector<int32_t> lengths(bags.count);
    for (int32_t& length : lengths) bags.entries += length = t.Between(0, longest);
    if (bags.count > 0 && t.OneIn(10)) lengths[t.Between(0, bags.count - 1)] += t.OneOf({-99, 1});
    bags.lengths = t.Array(lengths);
    if (t.OneIn(6)) bags = {.count = bags.count, .entries = bags.count * longest};

    float last = 29;
    if (t.OneIn(4)) {
      bags.mapped = true;
      bags.mapping_size = 40;
      bags.mapping = static_cast<const int32_t*>(t.Numbers(DType::kInt32, 40, kPrunedRow, 29));
      last = 39;
    }
    if (bags.mapped || bags.entries > table.rows || t.OneIn(2)) {
      bags.wide_indices = t.OneIn(2);
      bags.indices = t.Numbers(bags.wide_indices ? DType::kInt64 : DType::kInt32, bags.entries,
                               t.OneIn(20) ? -1 : 0, t.OneIn(20) ? last + 1 : last);
    }
    bags.weighting = static_cast<Weighting>(t.Between(0, 2));
    bags.weight_count = bags.weighting == Weighting::kByEntry ? bags.entries : longest;
    bags.weights = t.Floats(bags.weight_count, 0, 1);
    t.Run(sum_bags, table, bags, t.Output(bags.count * table.columns));
  });
  EXPECT_GT(refused, 0);
}

TEST_P(CudaKernel, QuantizeRows) {
  Compare(60, [](Trial& t) {
    const int bits = t.OneOf({8, 4, 2});
    const RowQuantizer quantizer = {{bits, bits < 8 || t.OneIn(2)}, t.OneIn(3) ? 2 : bits};
    const int64_t rows = t.Size(9);
    const int64_t bytes = t.Size(200);
    const int64_t columns = bytes * 8 / bits;
    const float* x = t.Floats(rows * columns);
    const float* ranges = t.OneIn(3) ? t.Floats(2 * rows) : nullptr;
    void* y = t.Output(DType::kUInt8, rows * (bytes + quantizer.format.scale_and_bias_bytes()));
    t.Run(quantize_rows, quantizer, rows, columns, x, reinterpret_cast<const ValueRange*>(ranges),
          static_cast<uint8_t*>(y));
  });
}

}  // namespace
}  // namespace doppio::kernels
