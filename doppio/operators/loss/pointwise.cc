// Losses with one term for each element of their inputs.

#include <algorithm>
#include <cmath>

#include "doppio/operators/loss/register.h"
#include "doppio/operators/loss/terms.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

// A term reads one element of each of up to three inputs, and a margin.
struct TermInputs {
  double x;
  double y;
  double z;
  double margin;
};
using Term = double (*)(const TermInputs&);

double BernoulliEntropy(double p) {
  if (p < kLeastProbability || 1 - p < kLeastProbability) return 0;
  return -p * std::log(p) - (1 - p) * std::log1p(-p);
}
double JensenShannon(const TermInputs& t) {
  return BernoulliEntropy((t.x + t.y) / 2) - (BernoulliEntropy(t.x) + BernoulliEntropy(t.y)) / 2;
}
double CosineHinge(const TermInputs& t) {
  return t.y == 1 ? 1 - t.x : std::max(0.0, t.x - t.margin);
}
double RankingHinge(const TermInputs& t) { return std::max(t.margin - t.z * (t.x - t.y), 0.0); }
double Logistic(const TermInputs& t) { return SigmoidCrossEntropy(t.x, t.y); }
double WeightedLogistic(const TermInputs& t) { return t.z * Logistic(t); }
double LogDTrickLogistic(const TermInputs& t) { return (2 * t.y - 1) * Softplus(-t.x); }
double UnjoinedLogistic(const TermInputs& t) { return (1 - t.y) * Softplus(t.x) - t.x * t.y; }

// Each output element is the mean of a run of terms, by default of one.
class TermLoss : public Operator {
 public:
  explicit TermLoss(Term term, float margin = 0) : term_(term), margin_(margin) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    for (int index = 1; index < in.size(); ++index) {
      DOPPIO_REQUIRE(in[index].count() == in[0].count(), "the inputs differ in size");
    }
    out[0] = in[0];
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) final {
    const int64_t run = in[0].count() / std::max<int64_t>(out[0].count(), 1);
    int64_t at = 0;
    const auto element = [&](int index) -> double {
      if (!in.has(index)) return 0;
      if (in[index].dtype() == DType::kInt32) return in[index].data<int32_t>()[at];
      return in[index].data<float>()[at];
    };
    for (float& loss : out[0].values<float>()) {
      double total = 0;
      for (const int64_t end = at + run; at < end; ++at) {
        total += term_({element(0), element(1), element(2), margin_});
      }
      loss = static_cast<float>(total / static_cast<double>(std::max<int64_t>(run, 1)));
    }
    return absl::OkStatus();
  }

 private:
  Term term_;
  float margin_;
};

class MarginLoss final : public TermLoss {
 public:
  MarginLoss(Arguments& args, Term term, float default_margin)
      : TermLoss(term, args.Float("margin", default_margin)) {}
};

class MeanOverClasses : public TermLoss {
 public:
  using TermLoss::TermLoss;

  absl::Status Reshape(InputSpecs in, OutputSpecs out) final {
    for (int index = 1; index < in.size(); ++index) {
      DOPPIO_REQUIRE(in[index].shape() == in[0].shape(), "the inputs differ in shape");
    }
    out[0] = in[0].WithShape(in[0].shape().Slice(0, std::max(in[0].rank() - 1, 0)));
    return absl::OkStatus();
  }
};

class SigmoidCrossEntropyWithLogits final : public MeanOverClasses {
 public:
  explicit SigmoidCrossEntropyWithLogits(Arguments& args) : MeanOverClasses(TermOf(args)) {}

 private:
  static Term TermOf(Arguments& args) {
    const bool log_d_trick = args.Bool("log_D_trick", false);
    const bool unjoined = args.Bool("unjoined_lr_loss", false);
    args.Require(!log_d_trick || !unjoined, "log_D_trick and unjoined_lr_loss exclude each other");
    if (log_d_trick) return LogDTrickLogistic;
    return unjoined ? UnjoinedLogistic : Logistic;
  }
};

class Perplexity final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() >= 1, "the probabilities must not be a scalar");
    out[0] = ScalarLoss();
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    const auto batch = static_cast<double>(in[0].size(0));
    double product = 1;
    for (const float probability :
         in[0].values<float>().first(static_cast<size_t>(std::min(in[0].size(0), in[0].count())))) {
      product *= std::pow(probability, -1 / batch);
    }
    SetLoss(out[0], product);
    return absl::OkStatus();
  }
};

}  // namespace

void RegisterPointwiseLosses(OperatorRegistry& registry) {
  registry
      .Add<TermLoss>("BernoulliJSD", "The Jensen-Shannon divergence of Bernoulli distributions.",
                     &JensenShannon)
      .Input("X", DType::kFloat)
      .Input("T", DType::kFloat)
      .Output("loss");
  registry
      .Add<MarginLoss>("CosineEmbeddingCriterion",
                       "1 - S where Y is 1, and elsewhere max(0, S - margin).", &CosineHinge, 0.0F)
      .Input("S", DType::kFloat)
      .Input("Y", DType::kInt32)
      .Output("loss");
  registry
      .Add<MarginLoss>("MarginRankingCriterion", "max(0, margin - Y * (X1 - X2)).", &RankingHinge,
                       1.0F)
      .Input("X1", DType::kFloat)
      .Input("X2", DType::kFloat)
      .Input("Y", DType::kInt32)
      .Output("loss");
  registry
      .Add<SigmoidCrossEntropyWithLogits>(
          "SigmoidCrossEntropyWithLogits",
          "The mean binary cross entropy of sigmoid(logits) over the last axis.")
      .Input("logits", DType::kFloat)
      .Input("targets", DType::kFloat)
      .Output("loss");
  registry
      .Add<MeanOverClasses>(
          "WeightedSigmoidCrossEntropyWithLogits",
          "The mean weighted binary cross entropy of sigmoid(logits) over the last axis.",
          &WeightedLogistic)
      .Input("logits", DType::kFloat)
      .Input("targets", DType::kFloat)
      .Input("weights", DType::kFloat)
      .Output("loss");
  registry.Add<Perplexity>("Perplexity", "The inverse of the geometric mean of the probabilities.")
      .Input("probabilities", DType::kFloat)
      .Output("perplexity");
}

}  // namespace doppio
