// What the losses are made of. They run on the host, and add up in double precision.

#ifndef DOPPIO_OPERATORS_LOSS_TERMS_H_
#define DOPPIO_OPERATORS_LOSS_TERMS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "doppio/operators/operator.h"

namespace doppio {

inline constexpr double kLeastProbability = 1e-20;

inline double FlooredLog(double probability) {
  return std::log(std::max(probability, kLeastProbability));
}

// log(1 + e^x), which is also -log(sigmoid(-x)).
inline double Softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

inline double SigmoidCrossEntropy(double logit, double target) {
  return Softplus(logit) - logit * target;
}

// The softmax of one line of logits.
class LineSoftmax {
 public:
  LineSoftmax(const float* logits, int64_t count, int64_t stride = 1)
      : logits_(logits), count_(count), stride_(stride) {
    for (int64_t i = 0; i < count; ++i) largest_ = std::max<double>(largest_, logits[i * stride]);
    double total = 0;
    for (int64_t i = 0; i < count; ++i) total += std::exp(logits[i * stride] - largest_);
    log_total_ = std::log(total);
  }

  double LogProbability(int64_t i) const { return logits_[i * stride_] - largest_ - log_total_; }
  double Probability(int64_t i) const { return std::exp(LogProbability(i)); }

  // Writes the probabilities with the logits' stride.
  void Store(float* to) const {
    for (int64_t i = 0; i < count_; ++i) to[i * stride_] = static_cast<float>(Probability(i));
  }

 private:
  const float* logits_;
  int64_t count_;
  int64_t stride_;
  double largest_ = -HUGE_VAL;
  double log_total_;
};

// Checks that every label is in [lowest, classes).
inline absl::Status CheckLabels(const Tensor& labels, int64_t classes, int32_t lowest = 0) {
  for (const int32_t label : labels.values<int32_t>()) {
    DOPPIO_REQUIRE(label >= lowest && label < classes, "label ", label, " is not one of the ",
                   classes, " classes");
  }
  return absl::OkStatus();
}

inline TensorSpec ScalarLoss() { return {Shape(), DType::kFloat}; }
inline void SetLoss(Tensor& loss, double value) { *loss.data<float>() = static_cast<float>(value); }

// The `scale` argument.
inline float LossScale(Arguments& args) {
  const float scale = args.Float("scale", 1);
  args.Require(scale >= 0, "scale is ", scale, ", but must not be negative");
  return scale;
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_LOSS_TERMS_H_
