// Statistics of all the elements of some tensors: histograms, quantiles and a summary.

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>
#include <string>

#include "doppio/operators/reduction/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// The elements of all inputs, which are of type `T`, or else their magnitudes.
template <typename T>
class Samples {
 public:
  Samples(Inputs in, bool magnitudes) : in_(in), magnitudes_(magnitudes) {}

  template <typename Body>
  void ForEach(const Body& body) const {
    for (int index = 0; index < in_.size(); ++index) {
      for (const T value : in_[index].values<T>()) body(magnitudes_ ? std::abs(value) : value);
    }
  }

  struct Range {
    T low = std::numeric_limits<T>::infinity();
    T high = -std::numeric_limits<T>::infinity();
    int64_t count = 0;
  };
  Range Measure() const {  // The bounds leave NaN out.
    Range range;
    ForEach([&](T value) {
      range = {std::min(range.low, value), std::max(range.high, value), range.count + 1};
    });
    return range;
  }

  int64_t CountUpTo(T bound) const {
    int64_t count = 0;
    ForEach([&](T value) { count += value <= bound ? 1 : 0; });
    return count;
  }

 private:
  Inputs in_;
  bool magnitudes_;
};

// The index of the last edge that is not above `value`, or -1.
template <typename Edge, typename T>
int64_t BinOf(std::span<Edge> edges, T value) {
  return std::upper_bound(edges.begin(), edges.end(), value) - edges.begin() - 1;
}

class Histogram final : public Operator {
 public:
  explicit Histogram(Arguments& args) : edges_(args.Floats("bin_edges")) {
    args.Require(edges_.size() >= 2 &&
                     std::ranges::adjacent_find(edges_, std::not_fn(std::less<>())) == edges_.end(),
                 "bin_edges must be two or more increasing numbers");
  }

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = {{std::ssize(edges_) - 1}, DType::kInt64};
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    const std::span<int64_t> counts = out[0].values<int64_t>();
    std::ranges::fill(counts, 0);
    Visit<kRealTypes>(in[0].dtype(), [&]<typename T>() {
      Samples<T>(in, false).ForEach([&](T value) {
        const int64_t bin = BinOf(edges_, value);
        if (bin >= 0 && bin < std::ssize(counts)) ++counts[bin];
      });
    });
    return absl::OkStatus();
  }

 private:
  std::span<const float> edges_;
};

class SelfBinningHistogram final : public Operator {
 public:
  explicit SelfBinningHistogram(Arguments& args)
      : bins_(args.RequiredInt("num_bins")),
        log_start_(args.Float("logspace_start", 1e-24F)),
        magnitudes_(args.Bool("abs", false)) {
    const std::string spacing = args.String("bin_spacing", "linear");
    logarithmic_ = spacing == "logarithmic";
    args.Require(logarithmic_ || spacing == "linear", "bin_spacing is ", Quote(spacing),
                 ", but must be 'linear' or 'logarithmic'");
    args.Require(bins_ >= 1, "num_bins is ", bins_, ", but must be positive");
    args.Require(log_start_ > 0, "logspace_start is ", log_start_, ", but must be positive");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = in[0].WithShape({SaturatingAdd(bins_, 1)});
    out[1] = out[0].WithDType(DType::kInt64);
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    Visit<kRealTypes>(in[0].dtype(), [&]<typename T>() {
      const Samples<T> samples(in, magnitudes_);
      const std::span<T> edges = out[0].values<T>();
      const std::span<int64_t> counts = out[1].values<int64_t>();
      const auto range = samples.Measure();
      std::ranges::fill(counts, 0);
      if (range.count == 0) {
        std::ranges::fill(edges, T{0});
        return;
      }
      PlaceEdges(range.low, range.high, edges);
      const int64_t last = edges.front() == edges.back() ? 0 : bins_ - 1;
      samples.ForEach(
          [&](T value) { ++counts[std::clamp<int64_t>(BinOf(edges, value), 0, last)]; });
    });
    return absl::OkStatus();
  }

 private:
  template <typename T>
  void PlaceEdges(T low, T high, std::span<T> edges) const {
    if (logarithmic_) {
      low = std::max<T>(low, log_start_);
      high = std::max<T>(high, log_start_);
    }
    high = low + (high - low) * static_cast<T>(1.0001F);  // The last edge is exclusive.
    const T log_width = (std::log(high) - std::log(low)) / static_cast<T>(bins_);
    const T width = (high - low) / static_cast<T>(bins_);
    for (int64_t i = 0; i <= bins_; ++i) {
      const auto steps = static_cast<T>(i);
      edges[i] = logarithmic_ ? static_cast<T>(low * std::exp(double{steps * log_width}))
                              : low + steps * width;
    }
  }

  int64_t bins_;
  float log_start_;
  bool magnitudes_;
  bool logarithmic_;
};

class AccumulateHistogram final : public Operator {
 public:
  explicit AccumulateHistogram(Arguments& args)
      : low_(args.Float("lower_bound", 0)),
        high_(args.Float("upper_bound", 1)),
        buckets_(args.Int("num_buckets", 1)) {
    args.Require(buckets_ > 0, "num_buckets is ", buckets_, ", but must be positive");
  }

  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs out) override {
    out[0] = out[1] = {{SaturatingAdd(buckets_, 2)}, DType::kInt64};
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    if (!history_.defined()) {
      DOPPIO_ASSIGN_OR_RETURN(history_, Tensor::Empty(out[1].spec(), Device{}));
      std::ranges::fill(history_.values<int64_t>(), 0);
    }
    std::ranges::fill(out[0].values<int64_t>(), 0);
    for (const float value : in[0].values<float>()) {
      const int64_t bucket = BucketOf(value);
      ++out[0].data<int64_t>()[bucket];
      ++history_.data<int64_t>()[bucket];
    }
    return CopyElements(context, history_, out[1]);
  }

 private:
  // The first and last buckets take what is out of range, and the last takes NaN.
  int64_t BucketOf(float value) const {
    if (value < low_) return 0;
    const float place = (value - low_) / ((high_ - low_) / static_cast<float>(buckets_));
    const bool inside = value < high_ && place < static_cast<float>(buckets_);
    return 1 + (inside ? std::min(static_cast<int64_t>(place), buckets_) : buckets_);
  }

  float low_;
  float high_;
  int64_t buckets_;
  Tensor history_;
};

class Quantile final : public Operator {
 public:
  explicit Quantile(Arguments& args)
      : quantile_(args.RequiredFloat("quantile")),
        tolerance_(args.Float("tol", 1e-3F)),
        magnitudes_(args.Bool("abs", true)) {
    args.Require(quantile_ >= 0 && quantile_ <= 1, "quantile is ", quantile_,
                 ", but must be from 0 to 1");
    args.Require(tolerance_ > 0, "tol is ", tolerance_, ", but must be positive");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    bool empty = true;
    for (int index = 0; index < in.size(); ++index) empty = empty && in[index].count() == 0;
    DOPPIO_REQUIRE(!empty, "the inputs are empty, and so have no quantile");
    out[0] = in[0].WithShape({1});
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    Visit<kRealTypes>(in[0].dtype(), [&]<typename T>() {
      *out[0].data<T>() = Bisect(Samples<T>(in, magnitudes_));
    });
    return absl::OkStatus();
  }

 private:
  // Any bound with the right number of samples up to it will do: it need not be a sample.
  template <typename T>
  T Bisect(const Samples<T>& samples) const {
    auto [low, high, count] = samples.Measure();
    const auto wanted = static_cast<int64_t>(std::ceil(static_cast<float>(count) * quantile_));
    if (samples.CountUpTo(low) >= wanted) return low;
    while (high - low > tolerance_ * (std::abs(high) + std::abs(low))) {
      const T middle = (low + high) / 2;
      if (middle <= low || middle >= high) break;
      const int64_t below = samples.CountUpTo(middle);
      if (below == wanted) return middle;
      (below > wanted ? high : low) = middle;
    }
    return high;
  }

  float quantile_;
  float tolerance_;
  bool magnitudes_;
};

class Summarize final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].count() > 0, "an empty X has no summary");
    if (out.has(0)) out[0] = in[0].WithShape({4});
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    if (!out.has(0)) return absl::OkStatus();
    const std::span<const float> values = in[0].values<float>();
    const auto count = static_cast<double>(values.size());
    double mean = 0;
    for (const float value : values) mean += value / count;
    double squares = 0;
    for (const float value : values) squares += (value - mean) * (value - mean);
    auto* summary = out[0].data<float>();
    summary[0] = std::ranges::min(values);
    summary[1] = std::ranges::max(values);
    summary[2] = static_cast<float>(mean);
    summary[3] = count > 1 ? static_cast<float>(std::sqrt(squares / (count - 1))) : 0;
    return absl::OkStatus();
  }
};

}  // namespace

void RegisterHistograms(OperatorRegistry& registry) {
  registry.Add<Histogram>("Histogram", "Counts the elements between neighbouring `bin_edges`.")
      .Input("X", kRealTypes, kRepeated | kSameType)
      .Output("counts");
  registry
      .Add<SelfBinningHistogram>("SelfBinningHistogram",
                                 "A histogram whose `num_bins` bins span the elements.")
      .Input("X", kRealTypes, kRepeated | kSameType)
      .Output("edges")
      .Output("counts");
  registry
      .Add<AccumulateHistogram>("AccumulateHistogram",
                                "Histograms with equal buckets, of X and of every X so far.")
      .Input("X", DType::kFloat)
      .Output("current")
      .Output("accumulated")
      .Is(kRandom);
  registry
      .Add<Quantile>("Quantile", "A bound on the share `quantile` of the elements, by bisection.")
      .Input("X", kRealTypes, kRepeated | kSameType)
      .Output("value");
  registry
      .Add<Summarize>("Summarize",
                      "The minimum, maximum, mean and standard deviation. It writes no log file.")
      .Input("X", DType::kFloat)
      .Output("summary", kOptional);
}

}  // namespace doppio
