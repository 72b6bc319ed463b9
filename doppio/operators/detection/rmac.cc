// The grid of square regions that R-MAC pools over (Tolias et al., 2016).

#include <algorithm>
#include <cmath>
#include <limits>

#include "doppio/operators/detection/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

class RmacRegions final : public Operator {
 public:
  explicit RmacRegions(Arguments& args)
      : scales_(args.Int("scales", 3)), overlap_(args.Float("overlap", 0.4F)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& x = in[0].shape();
    DOPPIO_REQUIRE(x.rank() == 4, "the feature map ", x, " must have 4 axes");
    height_ = x[2];
    width_ = x[3];
    const int64_t side = std::min(height_, width_);
    levels_ = x.count() == 0 ? 0 : std::min(scales_, 2 * side - 1);  // Then squares are empty.
    const int64_t extra = levels_ > 0 ? ExtraSteps(side, std::max(height_, width_)) : 0;
    extra_columns_ = width_ > height_ ? extra : 0;
    extra_rows_ = height_ > width_ ? extra : 0;
    int64_t count = 0;
    for (int64_t level = 1; level <= levels_; ++level) {
      count = SaturatingAdd(count, level * (level + extra));
    }
    out[0] = {{SaturatingMultiply(x[0], count), 5}, DType::kFloat};
    return absl::OkStatus();
  }

  absl::Status Run(Context& /*context*/, Inputs in, Outputs out) override {
    auto* y = out[0].data<float>();
    for (int64_t image = 0; levels_ > 0 && image < in[0].size(0); ++image) {
      for (int64_t level = 1; level <= levels_; ++level) y = WriteLevel(image, level, y);
    }
    return absl::OkStatus();
  }

 private:
  // The number of steps along the long side at which the largest squares overlap most as asked.
  int64_t ExtraSteps(int64_t side, int64_t long_side) const {
    constexpr int64_t kMostSteps = 6;
    const auto miss = [&](int64_t steps) {
      const float step = static_cast<float>(long_side - side) / static_cast<float>(steps);
      const auto length = static_cast<float>(side);
      return std::abs((length * length - length * step) / (length * length) - overlap_);
    };
    int64_t best = 1;
    for (int64_t steps = 2; steps <= kMostSteps; ++steps) {
      if (miss(steps) < miss(best)) best = steps;
    }
    return side == long_side ? 0 : best;
  }

  // Where square `index` of `count` starts, if they spread evenly over `room`.
  static float Start(int64_t index, int64_t count, int64_t room) {
    const float step = count > 1 ? static_cast<float>(room) / static_cast<float>(count - 1) : 0;
    return std::min(std::trunc(step * static_cast<float>(index)), static_cast<float>(room));
  }

  float* WriteLevel(int64_t image, int64_t level, float* y) const {
    const int64_t side = 2 * std::min(height_, width_) / (level + 1);
    const auto last = static_cast<float>(side - 1);
    for (int64_t column = 0; column < level + extra_columns_; ++column) {
      const float left = Start(column, level + extra_columns_, width_ - side);
      for (int64_t row = 0; row < level + extra_rows_; ++row) {
        const float top = Start(row, level + extra_rows_, height_ - side);
        for (const float value : {static_cast<float>(image), left, top, left + last, top + last}) {
          *y++ = value;
        }
      }
    }
    return y;
  }

  int64_t scales_;
  float overlap_;
  int64_t height_ = 0;
  int64_t width_ = 0;
  int64_t levels_ = 0;
  int64_t extra_rows_ = 0;
  int64_t extra_columns_ = 0;
};

}  // namespace

void RegisterRmac(OperatorRegistry& registry) {
  registry.Add<RmacRegions>("RMACRegions", "A grid of square regions at several scales.")
      .Input("X", kTensorTypes, kSpecOnly)
      .Output("rois");
}

}  // namespace doppio
