// Detectron's losses. Caffe2 runs them on CUDA alone, so these follow their documentation.

#include <algorithm>
#include <cmath>

#include "doppio/kernels/axis_view.h"
#include "doppio/operators/loss/register.h"
#include "doppio/operators/loss/terms.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

constexpr int32_t kIgnored = -1;  // A label that adds nothing to the loss.

absl::Status CheckNormalizer(const TensorSpec& normalizer) {
  DOPPIO_REQUIRE(normalizer.count() == 1, "the normalizer must have one element");
  return absl::OkStatus();
}

double Normalized(double total, const Tensor& normalizer) {
  return total / std::max(*normalizer.data<float>(), 1.0F);
}

class SmoothL1 : public Operator {
 public:
  explicit SmoothL1(Arguments& args) : beta_(args.Float("beta", 1)), scale_(LossScale(args)) {
    args.Require(beta_ > 0, "beta is ", beta_, ", but must be positive");
  }

 protected:
  double ScaledTerm(double error) const {
    const double size = std::abs(error);
    return scale_ * (size < beta_ ? size * size / (2.0 * beta_) : size - beta_ / 2.0);
  }

 private:
  float beta_;
  float scale_;
};

class SmoothL1Loss final : public SmoothL1 {
 public:
  using SmoothL1::SmoothL1;

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() >= 1, "the predictions must not be a scalar");
    for (int index = 1; index < in.size(); ++index) {
      DOPPIO_REQUIRE(in[index].count() == in[0].count(), "the inputs differ in size");
    }
    out[0] = ScalarLoss();
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    double total = 0;
    for (int64_t i = 0; i < in[0].count(); ++i) {
      const auto at = [&](int index) -> double { return in[index].data<float>()[i]; };
      total += at(3) * ScaledTerm(at(2) * (at(0) - at(1)));
    }
    SetLoss(out[0], total / static_cast<double>(std::max<int64_t>(in[0].size(0), 1)));
    return absl::OkStatus();
  }
};

class SelectSmoothL1Loss final : public SmoothL1 {
 public:
  using SmoothL1::SmoothL1;

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].rank() == 4, "the predictions need 4 axes");
    DOPPIO_REQUIRE(in[1].count() % kCoordinates == 0 && in[2].count() == in[1].count(),
                   "the targets and the locations must both be [boxes, 4]");
    out[0] = ScalarLoss();
    return CheckNormalizer(in[3]);
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    const int64_t plane = in[0].shape().CountFrom(2);
    double total = 0;
    for (int64_t row = 0; row < in[1].count(); row += kCoordinates) {
      DOPPIO_ASSIGN_OR_RETURN(const int64_t at, OffsetOf(in[2].data<float>() + row, in[0].shape()));
      for (int64_t i = 0; i < kCoordinates; ++i) {
        total += ScaledTerm(in[0].data<float>()[at + i * plane] - in[1].data<float>()[row + i]);
      }
    }
    SetLoss(out[0], Normalized(total, in[3]));
    return absl::OkStatus();
  }

 private:
  static constexpr int64_t kCoordinates = 4;

  // A location is an image, the first of a box's channels, a row and a column.
  static absl::StatusOr<int64_t> OffsetOf(const float* location, const Shape& shape) {
    int64_t offset = 0;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const int64_t limit = axis == 1 ? shape[axis] - kCoordinates + 1 : shape[axis];
      DOPPIO_REQUIRE(location[axis] >= 0 && location[axis] < static_cast<double>(limit),
                     "a box at index ", location[axis], " of axis ", axis, " does not fit ", shape);
      offset = offset * shape[axis] + static_cast<int64_t>(location[axis]);
    }
    return offset;
  }
};

class SigmoidCrossEntropyLoss final : public Operator {
 public:
  explicit SigmoidCrossEntropyLoss(Arguments& args)
      : scale_(LossScale(args)), normalize_(args.Bool("normalize", true)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_REQUIRE(in[0].count() == in[1].count(), "the logits and the targets differ in size");
    out[0] = ScalarLoss();
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckLabels(in[1], 2, kIgnored));
    double total = 0;
    double counted = 0;
    for (int64_t i = 0; i < in[0].count(); ++i) {
      const int32_t target = in[1].data<int32_t>()[i];
      if (target == kIgnored) continue;
      total += SigmoidCrossEntropy(in[0].data<float>()[i], target);
      ++counted;
    }
    SetLoss(out[0], scale_ * total / (normalize_ ? std::max(counted, 1.0) : 1));
    return absl::OkStatus();
  }

 private:
  float scale_;
  bool normalize_;
};

// The logits are [images, anchors * classes, height, width], with a label for each anchor's pixel.
// Label 0 is the background, which has a logit only for softmax. Softmax has the probabilities as a
// second output.
class FocalLoss final : public Operator {
 public:
  enum class Link : uint8_t { kSigmoid, kSoftmax };

  FocalLoss(Arguments& args, Link link)
      : link_(link),
        scale_(LossScale(args)),
        alpha_(args.Float("alpha", 0.25F)),
        gamma_(args.Float("gamma", 1)),
        classes_(args.Int("num_classes", link == Link::kSigmoid ? 80 : 81)) {
    args.Require(classes_ > 0, "num_classes is ", classes_, ", but must be positive");
  }

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& shape = in[0].shape();
    DOPPIO_REQUIRE(shape.rank() == 4 && shape[1] % classes_ == 0,
                   "the logits need 4 axes, and a multiple of ", classes_, " channels");
    const Shape labels = {shape[0], shape[1] / classes_, shape[2], shape[3]};
    DOPPIO_REQUIRE(in[1].shape() == labels, "the labels must be ", labels);
    view_ = {labels.Count(0, 2), classes_, labels.CountFrom(2)};
    out[0] = ScalarLoss();
    if (link_ == Link::kSoftmax) out[1] = in[0];
    return CheckNormalizer(in[2]);
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    DOPPIO_RETURN_IF_ERROR(
        CheckLabels(in[1], link_ == Link::kSoftmax ? classes_ : classes_ + 1, kIgnored));
    double total = 0;
    for (int64_t line = 0; line < view_.lines(); ++line) {
      const float* logits = in[0].data<float>() + view_.LineStart(line);
      const int32_t label = in[1].data<int32_t>()[line];
      if (link_ == Link::kSoftmax) {
        const LineSoftmax softmax(logits, classes_, view_.inner);
        softmax.Store(out[1].data<float>() + view_.LineStart(line));
        if (label != kIgnored) total += FocalTerm(softmax.LogProbability(label), label > 0);
      } else if (label != kIgnored) {
        for (int64_t c = 0; c < classes_; ++c) {
          const bool present = c + 1 == label;
          total +=
              FocalTerm(-SigmoidCrossEntropy(logits[c * view_.inner], present ? 1 : 0), present);
        }
      }
    }
    SetLoss(out[0], scale_ * Normalized(total, in[2]));
    return absl::OkStatus();
  }

 private:
  // Of the logarithm of the right answer's probability.
  double FocalTerm(double log_p, bool is_object) const {
    return -(is_object ? alpha_ : 1 - alpha_) * std::pow(-std::expm1(log_p), gamma_) * log_p;
  }

  Link link_;
  float scale_;
  float alpha_;
  float gamma_;
  int64_t classes_;
  kernels::AxisView view_;
};

}  // namespace

void RegisterDetectronLosses(OperatorRegistry& registry) {
  registry
      .Add<SmoothL1Loss>("SmoothL1Loss",
                         "The sum of alpha_out * SmoothL1(alpha_in * (Y_hat - Y)), over the batch "
                         "size. Not compared with Caffe2.")
      .Input("Y_hat", DType::kFloat)
      .Input("Y", DType::kFloat)
      .Input("alpha_in", DType::kFloat)
      .Input("alpha_out", DType::kFloat)
      .Output("loss");
  registry
      .Add<SelectSmoothL1Loss>(
          "SelectSmoothL1Loss",
          "The smooth L1 loss of the boxes at `locations`. Not compared with Caffe2.")
      .Input("Y_hat", DType::kFloat)
      .Input("Y", DType::kFloat)
      .Input("locations", DType::kFloat)
      .Input("normalizer", DType::kFloat)
      .Output("loss");
  registry
      .Add<SigmoidCrossEntropyLoss>("SigmoidCrossEntropyLoss",
                                    "The binary cross entropy of sigmoid(X) where the target is "
                                    "not -1. Not compared with Caffe2.")
      .Input("X", DType::kFloat)
      .Input("targets", DType::kInt32)
      .Output("loss");
  const auto add_focal = [&](const char* name, FocalLoss::Link link, const char* doc) -> Schema& {
    return registry.Add<FocalLoss>(name, doc, link)
        .Input("logits", DType::kFloat)
        .Input("labels", DType::kInt32)
        .Input("normalizer", DType::kFloat)
        .Output("loss");
  };
  add_focal("SigmoidFocalLoss", FocalLoss::Link::kSigmoid,
            "The focal loss of each class's sigmoid. Labels count classes from 1; 0 is the "
            "background, and -1 is ignored. Not compared with Caffe2.");
  add_focal("SoftmaxFocalLoss", FocalLoss::Link::kSoftmax,
            "The focal loss of the label's softmax. Class 0 is the background, and -1 is ignored. "
            "Not compared with Caffe2.")
      .Output("probabilities");
}

}  // namespace doppio
