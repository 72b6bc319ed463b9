// PyTorch's grid_sampler: images of two or three axes, sampled at given points.

#include <algorithm>
#include <array>
#include <cmath>

#include "doppio/operators/aten/calls.h"

namespace doppio::aten {
namespace {

// As PyTorch numbers them.
enum class Interpolation : uint8_t { kLinear, kNearest, kCubic };
enum class Outside : uint8_t { kZeros, kBorder, kReflection };

// The pixels that one sample mixes.
class SampleTaps {
 public:
  struct Tap {
    int64_t offset;
    float weight;
  };

  void Add(int64_t offset, float weight) { taps_[count_++] = {offset, weight}; }
  const Tap* begin() const { return taps_.data(); }
  const Tap* end() const { return begin() + count_; }

  // The taps of two axes together.
  SampleTaps Times(const SampleTaps& other, int64_t other_stride) const {
    SampleTaps product;
    for (const Tap& outer : other) {
      for (const Tap& inner : *this) {
        product.Add(outer.offset * other_stride + inner.offset, outer.weight * inner.weight);
      }
    }
    return product;
  }

 private:
  std::array<Tap, 16> taps_;  // Cubic in two axes has the most.
  int count_ = 0;
};

// Keys' cubic convolution kernel with a = -3/4, for a distance of at most 2.
float CubicWeight(float distance) {
  constexpr float kA = -0.75F;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return kA * (distance - 1) * (distance - 2) * (distance - 2);
}

class GridSampler final : public Operator {
 public:
  // Exports from before `align_corners` existed aligned them.
  explicit GridSampler(Arguments& args)
      : interpolation_(ReadChoice<Interpolation>(args, "interpolation_mode")),
        outside_(ReadChoice<Outside>(args, "padding_mode")),
        aligns_corners_(args.Bool("align_corners", true)) {}

  absl::Status Reshape(InputSpecs in, OutputSpecs out) override {
    DOPPIO_RETURN_IF_ERROR(CheckType(in[0], DType::kFloat, "the input"));
    DOPPIO_RETURN_IF_ERROR(CheckType(in[1], DType::kFloat, "the grid"));
    const Shape& image = in[0].shape();
    const Shape& grid = in[1].shape();
    const int axes = image.rank() - 2;
    DOPPIO_REQUIRE((axes == 2 || axes == 3) && image.CountFrom(2) > 0, "the input, ", image,
                   ", must have 4 or 5 axes, and some pixels");
    DOPPIO_REQUIRE(grid.rank() == image.rank() && grid[0] == image[0] && grid.back() == axes,
                   "grid ", grid, " does not fit the input, ", image);
    DOPPIO_REQUIRE(axes == 2 || interpolation_ != Interpolation::kCubic,
                   "bicubic sampling needs an input of 4 axes");
    out[0] = in[0].WithShape(image.Slice(0, 2).Append(grid.Slice(1, 1 + axes)));
    return absl::OkStatus();
  }

  absl::Status Run(Context& context, Inputs in, Outputs out) override {
    const Shape& image = in[0].shape();
    const int64_t channels = image[1];
    const int64_t pixels = image.CountFrom(2);
    const int64_t points = out[0].shape().CountFrom(2);
    const auto sample = [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const SampleTaps taps = TapsAt(in[1].data<float>() + i * (image.rank() - 2), image);
        const float* x = in[0].data<float>() + i / points * channels * pixels;
        float* y = out[0].data<float>() + i / points * channels * points + i % points;
        for (int64_t channel = 0; channel < channels; ++channel) {
          float sum = 0;
          for (const auto [offset, weight] : taps) sum += weight * x[channel * pixels + offset];
          y[channel * points] = sum;
        }
      }
    };
    if (channels > 0) context.threads().ParallelFor(image[0] * points, 8 * channels, sample);
    return absl::OkStatus();
  }

 private:
  template <typename Choice>
  static Choice ReadChoice(Arguments& args, std::string_view name) {
    const int64_t value = args.RequiredInt(name);
    const bool is_valid = args.Require(value >= 0 && value <= 2, name, " must be 0, 1 or 2");
    return static_cast<Choice>(is_valid ? value : 0);
  }

  // `point` has the innermost axis first, and spans the image from -1 to 1.
  SampleTaps TapsAt(const float* point, const Shape& image) const {
    SampleTaps taps = AxisTaps(*point, image.back());
    for (int axis = image.rank() - 2; axis >= 2; --axis) {
      taps = taps.Times(AxisTaps(*++point, image[axis]), image.CountFrom(axis + 1));
    }
    return taps;
  }

  SampleTaps AxisTaps(float coordinate, int64_t size) const {
    const auto extent = static_cast<float>(size);
    float position =
        aligns_corners_ ? (coordinate + 1) / 2 * (extent - 1) : ((coordinate + 1) * extent - 1) / 2;
    SampleTaps taps;
    const auto add = [&](float pixel, float weight) {
      if (pixel >= 0 && pixel < extent) taps.Add(static_cast<int64_t>(pixel), weight);
    };
    if (interpolation_ != Interpolation::kCubic) position = BringInside(position, extent);
    const float before = std::floor(position);
    if (interpolation_ == Interpolation::kNearest) {
      add(std::nearbyint(position), 1);
    } else if (interpolation_ == Interpolation::kLinear) {
      add(before, 1 - (position - before));
      add(before + 1, position - before);
    } else {
      for (const float pixel : {before - 1, before, before + 1, before + 2}) {
        add(BringInside(pixel, extent), CubicWeight(std::abs(position - pixel)));
      }
    }
    return taps;
  }

  float BringInside(float position, float extent) const {
    if (outside_ == Outside::kZeros) return position;
    if (outside_ == Outside::kReflection && extent > 1) {
      const float first = aligns_corners_ ? 0 : -0.5F;
      const float span = aligns_corners_ ? extent - 1 : extent;
      const float phase = std::fmod(std::abs(position - first), 2 * span);
      position = first + std::min(phase, 2 * span - phase);
    }
    return position > 0 ? std::min(position, extent - 1) : 0;
  }

  Interpolation interpolation_;
  Outside outside_;
  bool aligns_corners_;
};

}  // namespace

std::unique_ptr<Operator> MakeGridSampler(Arguments& args) {
  return std::make_unique<GridSampler>(args);
}

}  // namespace doppio::aten
