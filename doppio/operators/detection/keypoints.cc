// From heat maps to keypoints.

#include <algorithm>
#include <cmath>
#include <vector>

#include "doppio/kernels/reduce.h"
#include "doppio/kernels/softmax.h"
#include "doppio/operators/detection/register.h"
#include "doppio/operators/registry.h"

namespace doppio {
namespace {

struct Peak {
  float x;
  float y;
  float score;
};

// Moves the peak at `pixel` to the top of the quadratic that fits its neighbours.
Peak RefinePeak(const float* map, int64_t size, int64_t pixel) {
  constexpr float kFlat = 1e-4F;
  constexpr float kLongestStep = 1.5F;
  const int64_t row = pixel / size;
  const int64_t column = pixel % size;
  const auto at = [&](int dy, int dx) {
    const auto mirrored = [&](int64_t i, int d) {
      return i + d < 0 || i + d >= size ? i - d : i + d;
    };
    return map[mirrored(row, dy) * size + mirrored(column, dx)];
  };
  const float gx = (at(0, 1) - at(0, -1)) / 2;
  const float gy = (at(1, 0) - at(-1, 0)) / 2;
  const float hxx = at(0, -1) - 2 * at(0, 0) + at(0, 1);
  const float hyy = at(-1, 0) - 2 * at(0, 0) + at(1, 0);
  const float hxy = (at(1, 1) - at(1, -1) - at(-1, 1) + at(-1, -1)) / 4;
  const float determinant = hxx * hyy - hxy * hxy;
  Peak peak = {static_cast<float>(column) + 0.5F, static_cast<float>(row) + 0.5F, at(0, 0)};
  if (std::abs(determinant) < kFlat) return peak;

  float dx = (hxy * gy - hyy * gx) / determinant;
  float dy = (hxy * gx - hxx * gy) / determinant;
  if (const float step = std::max(std::abs(dx), std::abs(dy)); step > kLongestStep) {
    dx *= kLongestStep / step;
    dy *= kLongestStep / step;
  }
  return {peak.x + dx, peak.y + dy,
          peak.score + gx * dx + gy * dy + (hxx * dx * dx + hyy * dy * dy) / 2 + hxy * dx * dy};
}

class HeatmapMaxKeypoint final : public Operator {
 public:
  explicit HeatmapMaxKeypoint(Arguments& args)
      : gives_probability_(args.Bool("should_output_softmax", false)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    const Shape& maps = in[0].shape();
    const Shape& boxes = in[1].shape();
    DOPPIO_REQUIRE(maps.rank() == 4 && maps[2] == maps[3] && maps[2] >= 2, "the heat maps ", maps,
                   " must be [boxes, keypoints, size, size], with a size of 2 or more");
    DOPPIO_REQUIRE(boxes.rank() == 2 && boxes[0] == maps[0] && boxes[1] >= 4, "the boxes ", boxes,
                   " must be ", maps[0], " rows of at least 4 numbers");
    out[0] = in[0].WithShape({maps[0], 4, maps[1]});
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const int64_t keypoints = in[0].size(1);
    const int64_t size = in[0].size(2);
    const int64_t pixels = size * size;
    const auto* maps = in[0].data<float>();
    tops_.resize(in[0].size(0) * keypoints);
    if (tops_.empty()) return absl::OkStatus();
    DOPPIO_RETURN_IF_ERROR(
        AsStatus(kernels::arg_reduce(context, kernels::Reducer::kMax, DType::kFloat,
                                     {std::ssize(tops_), pixels}, maps, tops_.data(), nullptr)));
    for (int64_t i = 0; i < std::ssize(tops_); ++i) {
      const float* box = in[1].data<float>() + i / keypoints * in[1].size(1);
      float* y = out[0].data<float>() + i / keypoints * 4 * keypoints + i % keypoints;
      const Peak peak = RefinePeak(maps + i * pixels, size, tops_[i]);
      y[0] = box[0] + peak.x * std::max(box[2] - box[0], 1.0F) / static_cast<float>(size);
      y[keypoints] = box[1] + peak.y * std::max(box[3] - box[1], 1.0F) / static_cast<float>(size);
      y[2 * keypoints] = peak.score;
      y[3 * keypoints] = 0;
      if (!gives_probability_) continue;
      probabilities_.resize(pixels);
      DOPPIO_RETURN_IF_ERROR(
          AsStatus(kernels::softmax(context, 1, pixels, maps + i * pixels, probabilities_.data())));
      y[3 * keypoints] = probabilities_[tops_[i]];
    }
    return absl::OkStatus();
  }

 private:
  bool gives_probability_;
  std::vector<int64_t> tops_;
  std::vector<float> probabilities_;
};

}  // namespace

void RegisterKeypoints(OperatorRegistry& registry) {
  registry
      .Add<HeatmapMaxKeypoint>("HeatmapMaxKeypoint",
                               "The place in its box, score and probability of each map's peak.")
      .Input("heatmaps", DType::kFloat)
      .Input("boxes", DType::kFloat)
      .Output("keypoints");
}

}  // namespace doppio
