#include "doppio/kernels/roi_align.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

using kernels::RoiPooling;

// The weight that the samples of one bin give, on average, to `pixel`: interpolation is a tent.
double MeanTent(const RoiPooling& pooling, const float* box, int axis, int64_t bin, int64_t pixel) {
  const auto size = static_cast<double>(axis == 0 ? pooling.width : pooling.height);
  const auto bins = static_cast<double>(axis == 0 ? pooling.pooled_width : pooling.pooled_height);
  const double extent = (box[axis + 2] - box[axis]) * pooling.spatial_scale;
  const double bin_size = (pooling.aligned ? extent : std::max(extent, 1.0)) / bins;
  const int64_t samples =
      pooling.sampling_ratio > 0 ? pooling.sampling_ratio : std::llround(std::ceil(bin_size));
  double total = 0;
  for (int64_t i = 0; i < samples; ++i) {
    const double at = box[axis] * pooling.spatial_scale - (pooling.aligned ? 0.5 : 0) +
                      (bin + (i + 0.5) / samples) * bin_size;
    if (at < -1 || at > size) continue;
    total += std::max(1 - std::abs(std::clamp(at, 0.0, size - 1) - pixel), 0.0);
  }
  return total / samples;
}

std::vector<float> PlainRoiAlign(const RoiPooling& pooling, const float* x, const float* rois) {
  const int64_t channels = pooling.channels;
  const auto place = [&](int64_t image, int64_t channel, int64_t pixel, int64_t pixels) {
    return pooling.channels_last ? (image * pixels + pixel) * channels + channel
                                 : (image * channels + channel) * pixels + pixel;
  };
  std::vector<float> y(pooling.rois * channels * pooling.bins());
  for (int64_t i = 0; i < pooling.rois * pooling.bins(); ++i) {
    const int64_t roi = i / pooling.bins();
    const int64_t bin = i % pooling.bins();
    const float* box = rois + 5 * roi + 1;
    for (int64_t pixel = 0; pixel < pooling.pixels(); ++pixel) {
      const auto weight = static_cast<float>(
          MeanTent(pooling, box, 0, bin % pooling.pooled_width, pixel % pooling.width) *
          MeanTent(pooling, box, 1, bin / pooling.pooled_width, pixel / pooling.width));
      for (int64_t c = 0; weight != 0 && c < channels; ++c) {
        y[place(roi, c, bin, pooling.bins())] +=
            weight * x[place(std::lround(box[-1]), c, pixel, pooling.pixels())];
      }
    }
  }
  return y;
}

DOPPIO_KERNEL_SUITE(RoiAlignKernel);

TEST_P(RoiAlignKernel, MatchesAPlainLoopOnOddShapes) {
  for (int trial = 0; trial < 20; ++trial) {
    const bool last = trial % 2 == 0;
    const RoiPooling pooling = {.channels_last = last,
                                .batch = 2,
                                .channels = random().Between(1, last ? 180 : 9),
                                .height = random().Between(1, 6),
                                .width = random().Between(1, last ? 6 : 50),
                                .rois = 3,
                                .pooled_height = random().Between(1, 3),
                                .pooled_width = random().Between(1, 4),
                                .spatial_scale = 0.5,
                                .sampling_ratio = trial % 3,
                                .aligned = random().OneIn(2)};
    const Guarded<float> x = random().Floats(2 * pooling.channels * pooling.pixels());
    const auto width = static_cast<float>(pooling.width);
    std::vector<float> rois;
    for (const float image : {1.0F, 0.0F, 1.0F}) {
      const float left = random().Uniform(-6, width);
      const float top = random().Uniform(-6, 6);
      rois.insert(rois.end(), {image, left, top, left + random().Uniform(0, 3 * width),
                               top + random().Uniform(0, 15)});
    }
    const Guarded<float> y(pooling.rois * pooling.channels * pooling.bins());
    ASSERT_EQ(kernels::roi_align(context(), pooling, x.data(), rois.data(), y.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(AllClose(y, PlainRoiAlign(pooling, x.data(), rois.data()), 1e-4F)) << trial;
  }
}

TEST_P(RoiAlignKernel, SkipsTheSamplesOfAHugeBoxThatMissTheImage) {
  const RoiPooling pooling = {.batch = 1, .channels = 1, .height = 2, .width = 2, .rois = 3};
  const std::vector<float> x(4, 1e8F);
  const std::vector<float> rois = {0, -5e3F, -5e3F, 5e3F,      5e3F,   //
                                   0, 0,     0,     1e30F,     1e30F,  //
                                   0, 0,     0,     kInfinity, 1};
  std::vector<float> y(3);
  ASSERT_EQ(kernels::roi_align(context(), pooling, x.data(), rois.data(), y.data()),
            KernelStatus::kOk);
  // Of the first box's 1e4 by 1e4 samples, those at -0.5, 0.5 and 1.5 count.
  EXPECT_TRUE(AllClose(y, std::vector<float>{9, 0, 0}));
}

}  // namespace
}  // namespace doppio
