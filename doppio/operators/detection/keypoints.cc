// From heat maps to keypoints.

#include <algorithm>
#include <cmath>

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
    const auto locate = [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const int64_t box = i / keypoints;
        Locate(in[0].values<float>().subspan(i * size * size, size * size), size,
               in[1].data<float>() + box * in[1].size(1),
               out[0].data<float>() + box * 4 * keypoints + i % keypoints, keypoints);
      }
    };
    context.threads().ParallelFor(in[0].size(0) * keypoints, size * size, locate);
    return absl::OkStatus();
  }

 private:
  // Writes x, y, score and probability, `step` apart.
  void Locate(std::span<const float> map, int64_t size, const float* box, float* y,
              int64_t step) const {
    const auto top = std::ranges::max_element(map);
    const Peak peak = RefinePeak(map.data(), size, top - map.begin());
    y[0] = box[0] + peak.x * std::max(box[2] - box[0], 1.0F) / static_cast<float>(size);
    y[step] = box[1] + peak.y * std::max(box[3] - box[1], 1.0F) / static_cast<float>(size);
    y[2 * step] = peak.score;
    y[3 * step] = 0;
    if (!gives_probability_) return;
    float total = 0;
    for (const float value : map) total += std::exp(value - *top);
    y[3 * step] = 1 / total;
  }

  bool gives_probability_;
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
