// Operators that sort values into buckets, or mark the bucket in a one-hot row.

#include <algorithm>

#include "doppio/operators/common/indices.h"
#include "doppio/operators/common/lengths.h"
#include "doppio/operators/common/ranks.h"
#include "doppio/operators/common/rows.h"
#include "doppio/operators/feature/bounds.h"
#include "doppio/operators/feature/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class Bucketize final : public Operator {
 public:
  explicit Bucketize(Arguments& args) : bounds_(args.Floats("boundaries")) {
    args.Require(std::ranges::is_sorted(bounds_), "the boundaries are not sorted");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = in[0].WithDType(DType::kInt32);
    return RequireRows(in[0], "the data");
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const auto* const x = in[0].data<float>();
    auto* const y = out[0].data<int32_t>();
    context.threads().ParallelFor(in[0].count(), 16, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) y[i] = static_cast<int32_t>(CountBelow(bounds_, x[i]));
    });
    return absl::OkStatus();
  }

 private:
  std::span<const float> bounds_;
};

class BatchBucketize final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(RequireRank(in[0], 2, "the features"));
    DOPPIO_RETURN_IF_ERROR(RequireVector(in[1], "the indices"));
    DOPPIO_RETURN_IF_ERROR(RequireVector(in[2], "the boundaries"));
    DOPPIO_REQUIRE(in[3].shape() == in[1].shape(), "the lengths have shape ", in[3].shape(),
                   ", but the indices have ", in[1].shape());
    out[0] = {{in[0].size(0), in[1].count()}, DType::kInt32};
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    const int64_t columns = in[0].size(1);
    DOPPIO_RETURN_IF_ERROR(CheckIndices(in[1], columns, "features"));
    DOPPIO_RETURN_IF_ERROR(CheckLengths(in[3], in[2].count(), "boundaries"));
    auto* y = out[0].data<int32_t>();
    for (int64_t first = 0; first < in[0].count(); first += columns) {
      const auto* bounds = in[2].data<float>();
      for (int64_t i = 0; i < in[1].count(); ++i) {
        const float value = in[0].data<float>()[first + in[1].data<int32_t>()[i]];
        const float* const end = bounds + in[3].data<int32_t>()[i];
        const float* const above = std::find_if(bounds, end, [=](float b) { return value <= b; });
        *y++ = static_cast<int32_t>(above - bounds);
        bounds = end;
      }
    }
    return absl::OkStatus();
  }
};

// Inputs: a batch of rows, a length for each column, and the columns' keys one after another.
class OneHotByColumn : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(RequireRows(in[0], "the data"));
    const int64_t columns = in[0].shape().CountFrom(1);
    DOPPIO_REQUIRE(in[1].count() == columns, "there are ", in[1].count(), " lengths for ", columns,
                   " columns");
    out[0] = {{in[0].size(0), in[2].count() + extra_buckets_ * columns}, in[0].dtype()};
    return absl::OkStatus();
  }

 protected:
  // A column has a bucket for each of its keys, and `extra_buckets` more.
  explicit OneHotByColumn(int extra_buckets) : extra_buckets_(extra_buckets) {}

  // Calls `mark(value, keys, buckets)` for each element.
  template <typename T, typename Mark>
  absl::Status MarkAll(Context& context, Inputs in, Tensor& result, const Mark& mark) const {
    DOPPIO_RETURN_IF_ERROR(CheckLengths(in[1], in[2].count(), "keys"));
    if (result.count() == 0) return absl::OkStatus();
    const std::span<const int32_t> lengths = in[1].values<int32_t>();
    const int64_t width = result.size(1);
    context.threads().ParallelFor(result.size(0), 2 * width, [&](int64_t begin, int64_t end) {
      const T* x = in[0].data<T>() + begin * std::ssize(lengths);
      T* y = result.data<T>() + begin * width;
      for (int64_t row = begin; row < end; ++row) {
        const T* keys = in[2].data<T>();
        for (const int64_t length : lengths) {
          mark(*x++, std::span(keys, length), y);
          keys += length;
          y += length + extra_buckets_;
        }
      }
    });
    return absl::OkStatus();
  }

 private:
  int extra_buckets_;
};

class BatchOneHot final : public OneHotByColumn {
 public:
  BatchOneHot() : OneHotByColumn(0) {}

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    return Visit<kIndexTypes>(in[0].dtype(), [&]<typename T>() {
      return MarkAll<T>(context, in, out[0], [](T value, std::span<const T> keys, T* buckets) {
#pragma GCC unroll 4
        for (const T key : keys) *buckets++ = key == value ? 1 : 0;
      });
    });
  }
};

class BatchBucketOneHot final : public OneHotByColumn {
 public:
  BatchBucketOneHot() : OneHotByColumn(1) {}

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    for (const int32_t length : in[1].values<int32_t>()) {
      DOPPIO_REQUIRE(length > 0, "each column needs a boundary, but one has the length ", length);
    }
    FillWithZeros(out[0]);
    // A value that equals several boundaries goes to the middle of their buckets.
    return MarkAll<float>(
        context, in, out[0], [](float value, std::span<const float> bounds, float* buckets) {
          const int64_t below = CountBelow(bounds, value);
          const bool is_between = below == std::ssize(bounds) || value < bounds[below];
          buckets[is_between ? below : (below + CountNotAbove(bounds, value)) / 2] = 1;
        });
  }
};

class StumpFunc final : public Operator {
 public:
  explicit StumpFunc(Arguments& args)
      : threshold_(args.Float("threshold", 0)),
        low_(args.Float("low_value", 0)),
        high_(args.Float("high_value", 0)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    std::ranges::transform(in[0].values<float>(), out[0].data<float>(),
                           [this](float x) { return x <= threshold_ ? low_ : high_; });
    return absl::OkStatus();
  }

 private:
  float threshold_;
  float low_;
  float high_;
};

class StumpFuncIndex final : public Operator {
 public:
  explicit StumpFuncIndex(Arguments& args) : threshold_(args.Float("threshold", 0)) {}

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = out[1] = {{0}, DType::kInt64};
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    const std::span<const float> x = in[0].values<float>();
    const auto is_low = [this](float value) { return value <= threshold_; };
    const int64_t low_count = std::ranges::count_if(x, is_low);
    DOPPIO_RETURN_IF_ERROR(out.Resize(0, Shape{low_count}));
    DOPPIO_RETURN_IF_ERROR(out.Resize(1, Shape{std::ssize(x) - low_count}));
    auto* low = out[0].data<int64_t>();
    auto* high = out[1].data<int64_t>();
    for (int64_t i = 0; i < std::ssize(x); ++i) *(is_low(x[i]) ? low++ : high++) = i;
    return absl::OkStatus();
  }

 private:
  float threshold_;
};

}  // namespace

void RegisterBuckets(OperatorRegistry& registry) {
  registry.Add<Bucketize>("Bucketize", "The number of `boundaries` below each value.")
      .Input("data", DType::kFloat)
      .Output("buckets")
      .Is(kElementwise);
  registry
      .Add<BatchBucketize>("BatchBucketize",
                           "The buckets of chosen columns, each with its own boundaries.")
      .Input("features", DType::kFloat)
      .Input("indices", DType::kInt32, kParameter)
      .Input("boundaries", DType::kFloat, kParameter)
      .Input("lengths", DType::kInt32, kParameter)
      .Output("buckets");
  registry.Add<BatchOneHot>("BatchOneHot", "Each column as a one-hot row over its own values.")
      .Input("data", kIndexTypes)
      .Input("lengths", DType::kInt32, kParameter)
      .Input("values", kIndexTypes, kParameter | kSameType)
      .Output("output");
  registry
      .Add<BatchBucketOneHot>(
          "BatchBucketOneHot",
          "Each column as a one-hot row over the buckets of its own boundaries.")
      .Input("data", DType::kFloat)
      .Input("lengths", DType::kInt32, kParameter)
      .Input("boundaries", DType::kFloat, kParameter)
      .Output("output");
  registry.Add<StumpFunc>("StumpFunc", "`low_value` where X <= `threshold`, else `high_value`.")
      .Input("X", DType::kFloat, kInPlace)
      .Output("Y")
      .Is(kElementwise);
  registry.Add<StumpFuncIndex>("StumpFuncIndex", "The places where X <= `threshold`, and the rest.")
      .Input("X", DType::kFloat)
      .Output("low")
      .Output("high")
      .Is(kDynamic);
}

}  // namespace doppio
