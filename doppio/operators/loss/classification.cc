// Losses and accuracies of scores for classes.

#include <algorithm>
#include <cmath>
#include <span>

#include "doppio/operators/loss/register.h"
#include "doppio/operators/loss/terms.h"
#include "doppio/operators/normalization/channels.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

double DistributionCrossEntropy(const float* probabilities, const float* targets, int64_t classes) {
  double total = 0;
  for (int64_t c = 0; c < classes; ++c) total -= targets[c] * FlooredLog(probabilities[c]);
  return total;
}

// The labels are the classes' indices, or else their probabilities.
class CrossEntropy final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& shape = in[0].shape();
    const int64_t batch = shape.rank() > 1 ? shape[0] : 1;
    classes_ = shape.CountFrom(shape.rank() > 1 ? 1 : 0);
    const int64_t width = in[1].dtype() == DType::kInt32 ? 1 : classes_;
    const Shape& labels = in[1].shape();
    DOPPIO_REQUIRE((labels == Shape{batch, width} || (width == 1 && labels == Shape{batch})),
                   "the labels are ", labels, ", but must be ", Shape{batch, width});
    out[0] = in[0].WithShape({batch});
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    const bool indices = in[1].dtype() == DType::kInt32;
    DOPPIO_RETURN_IF_ERROR(indices ? CheckLabels(in[1], classes_) : CheckProbabilities(in[1]));
    for (int64_t i = 0; i < out[0].count(); ++i) {
      const float* row = in[0].data<float>() + i * classes_;
      out[0].data<float>()[i] = static_cast<float>(
          indices ? -FlooredLog(row[in[1].data<int32_t>()[i]])
                  : DistributionCrossEntropy(row, in[1].data<float>() + i * classes_, classes_));
    }
    return absl::OkStatus();
  }

 private:
  static absl::Status CheckProbabilities(const Tensor& labels) {
    for (const float label : labels.values<float>()) {
      DOPPIO_REQUIRE(label >= 0 && label <= 1, "label ", label, " is not a probability");
    }
    return absl::OkStatus();
  }

  int64_t classes_ = 0;
};

// The weighted mean of the losses of lines.
class WeightedLosses {
 public:
  explicit WeightedLosses(const float* weights) : weights_(weights) {}

  void Add(int64_t line, double loss) {
    const double weight = weights_ != nullptr ? weights_[line] : 1;
    total_ += weight * loss;
    weight_ += weight;
  }
  double weight() const { return weight_; }
  double DividedBy(double divisor) const { return weight_ != 0 ? total_ / divisor : 0; }

 private:
  const float* weights_;
  double total_ = 0;
  double weight_ = 0;
};

absl::Status ReshapeSoftmaxLoss(InputSpecs in, OutputSpecs out, int64_t lines) {
  DOPPIO_REQUIRE(!in.has(2) || in[2].count() == lines, "there are ", in[2].count(), " weights for ",
                 lines, " examples");
  out[0] = in[0];
  out[1] = ScalarLoss();
  return absl::OkStatus();
}

void RequireChannelsFirst(Arguments& args) {
  args.Require(args.ImageOrder() == Order::kNchw, "order must be NCHW");
}

class SoftmaxWithLoss final : public Operator {
 public:
  explicit SoftmaxWithLoss(Arguments& args)
      : scale_(LossScale(args)),
        axis_(args.Int("axis", 1)),
        soft_labels_(args.Bool("label_prob", false)),
        by_batch_size_(args.Bool("average_by_batch_size", false)) {
    RequireChannelsFirst(args);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_ASSIGN_OR_RETURN(const int axis, in[0].shape().Axis(axis_));
    rows_ = in[0].shape().Count(0, axis);
    classes_ = in[0].shape().CountFrom(axis);
    const DType type = soft_labels_ ? DType::kFloat : DType::kInt32;
    const int64_t count = soft_labels_ ? in[0].count() : rows_;
    DOPPIO_REQUIRE(in[1].dtype() == type && in[1].count() == count, "the labels must be ", count,
                   " elements of ", type);
    DOPPIO_REQUIRE(classes_ > 0 || rows_ == 0, "there are no classes");
    return ReshapeSoftmaxLoss(in, out, rows_);
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(soft_labels_ ? CheckDistributions(in[1]) : CheckLabels(in[1], classes_));
    WeightedLosses losses(in.data_or_null<float>(2));
    for (int64_t row = 0; row < rows_; ++row) {
      const int64_t at = row * classes_;
      const LineSoftmax softmax(in[0].data<float>() + at, classes_);
      float* probabilities = out[0].data<float>() + at;
      softmax.Store(probabilities);
      losses.Add(row, soft_labels_ ? DistributionCrossEntropy(probabilities,
                                                              in[1].data<float>() + at, classes_)
                                   : -softmax.LogProbability(in[1].data<int32_t>()[row]));
    }
    SetLoss(out[1], scale_ * losses.DividedBy(by_batch_size_ ? static_cast<double>(rows_)
                                                             : losses.weight()));
    return absl::OkStatus();
  }

 private:
  absl::Status CheckDistributions(const Tensor& labels) const {
    for (int64_t row = 0; row < rows_; ++row) {
      double total = 0;
      for (const float label : labels.values<float>().subspan(row * classes_, classes_)) {
        DOPPIO_REQUIRE(label >= 0, "label ", label, " is not a probability");
        total += label;
      }
      DOPPIO_REQUIRE(std::abs(total - 1) < 1e-5, "the labels of row ", row, " add up to ", total,
                     ", not to 1");
    }
    return absl::OkStatus();
  }

  float scale_;
  int64_t axis_;
  bool soft_labels_;
  bool by_batch_size_;
  int64_t rows_ = 0;
  int64_t classes_ = 0;
};

class SpatialSoftmaxWithLoss final : public Operator {
 public:
  explicit SpatialSoftmaxWithLoss(Arguments& args) {
    LossScale(args);  // Caffe2 checks it, and applies it only to the gradient.
    RequireChannelsFirst(args);
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() == 4, "the logits need 4 axes");
    view_ = ViewAlong(in[0].shape(), 1);
    DOPPIO_REQUIRE(in[1].rank() == 3 && in[1].count() == view_.lines(), "the labels must be ",
                   Shape(in[0].shape()).Erase(1));
    return ReshapeSoftmaxLoss(in, out, view_.lines());
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    constexpr int32_t kIgnored = -1;
    DOPPIO_RETURN_IF_ERROR(CheckLabels(in[1], view_.size, kIgnored));
    WeightedLosses losses(in.data_or_null<float>(2));
    for (int64_t line = 0; line < view_.lines() && view_.size > 0; ++line) {
      const int64_t at = view_.LineStart(line);
      const LineSoftmax softmax(in[0].data<float>() + at, view_.size, view_.inner);
      softmax.Store(out[0].data<float>() + at);
      const int32_t label = in[1].data<int32_t>()[line];
      if (label != kIgnored) losses.Add(line, -FlooredLog(softmax.Probability(label)));
    }
    SetLoss(out[1], losses.DividedBy(losses.weight()));
    return absl::OkStatus();
  }

 private:
  kernels::AxisView view_;
};

absl::Status CheckScoresAndLabels(InputSpecs in) {
  DOPPIO_REQUIRE(in[0].rank() == 2 && in[1].shape() == Shape{in[0].size(0)},
                 "it needs a matrix of scores, and a vector with a label for each row");
  return absl::OkStatus();
}

// How many classes come before an example's label: by a higher score, or an equal one and a lower
// index.
int64_t PlaceOfLabel(Inputs in, int64_t example) {
  const int64_t classes = in[0].size(1);
  const float* scores = in[0].data<float>() + example * classes;
  const int32_t label = in[1].data<int32_t>()[example];
  int64_t place = 0;
  for (int64_t c = 0; c < classes; ++c) {
    if (scores[c] > scores[label] || (scores[c] == scores[label] && c < label)) ++place;
  }
  return place;
}

class Accuracy final : public Operator {
 public:
  explicit Accuracy(Arguments& args) : top_k_(args.Int("top_k", 1)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    out[0] = ScalarLoss();
    return CheckScoresAndLabels(in);
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckLabels(in[1], in[0].size(1)));
    double correct = 0;
    for (int64_t i = 0; i < in[1].count(); ++i) correct += PlaceOfLabel(in, i) < top_k_ ? 1 : 0;
    SetLoss(out[0], correct / static_cast<double>(in[1].count()));
    return absl::OkStatus();
  }

 private:
  int64_t top_k_;
};

class MultiClassAccuracy final : public Operator {
 public:
  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckScoresAndLabels(in));
    out[0] = {{in[0].size(1)}, DType::kFloat};
    out[1] = out[0].WithDType(DType::kInt32);
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckLabels(in[1], in[0].size(1)));
    const std::span<float> accuracies = out[0].values<float>();
    const std::span<int32_t> amounts = out[1].values<int32_t>();
    std::ranges::fill(accuracies, 0.0F);
    std::ranges::fill(amounts, 0);
    for (int64_t i = 0; i < in[1].count(); ++i) {
      const int32_t label = in[1].data<int32_t>()[i];
      ++amounts[label];
      if (PlaceOfLabel(in, i) == 0) ++accuracies[label];
    }
    for (size_t c = 0; c < amounts.size(); ++c) {
      accuracies[c] /= static_cast<float>(std::max(amounts[c], 1));
    }
    return absl::OkStatus();
  }
};

}  // namespace

void RegisterClassificationLosses(OperatorRegistry& registry) {
  const auto takes = [](const char* scores, DTypeSet labels, Schema& schema) -> Schema& {
    return schema.Input(scores, DType::kFloat).Input("labels", labels);
  };
  const auto with_softmax = [](Schema& schema) -> Schema& {
    return schema.Input("weights", DType::kFloat, kOptional).Output("softmax").Output("loss");
  };
  takes("X", DType::kFloat,
        registry.Add<CrossEntropy>("CrossEntropy", "-sum(labels * log(X)) for each row."))
      .Output("loss");
  takes("X", DType::kInt32,
        registry.Add<CrossEntropy>("LabelCrossEntropy", "-log(X[i, labels[i]]) for each row i."))
      .Output("loss");
  with_softmax(takes("logits", DType::kInt32 | DType::kFloat,
                     registry.Add<SoftmaxWithLoss>(
                         "SoftmaxWithLoss", "Softmax, and its weighted mean cross entropy.")))
      .Output("unused", kOptional);
  with_softmax(takes("logits", DType::kInt32,
                     registry.Add<SpatialSoftmaxWithLoss>(
                         "SpatialSoftmaxWithLoss",
                         "Softmax over the channels, and its weighted mean cross entropy over the "
                         "pixels whose label is not -1.")));
  takes("scores", DType::kInt32,
        registry.Add<Accuracy>("Accuracy", "The share of rows whose label is in their `top_k`."))
      .Output("accuracy");
  takes("scores", DType::kInt32,
        registry.Add<MultiClassAccuracy>("MultiClassAccuracy",
                                         "The accuracy and the number of rows of each label."))
      .Output("accuracies")
      .Output("amounts");
}

}  // namespace doppio
