// RoIAlign, and the sampling that all its variants share.

#ifndef DOPPIO_KERNELS_ROI_ALIGN_H_
#define DOPPIO_KERNELS_ROI_ALIGN_H_

#include <cmath>
#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// Regions of a batch of images, each to be cut into bins. A row of their table is a box, with the
// index of its image in front if `indexed`.
struct RoiPooling {
  DOPPIO_HOST_DEVICE int64_t pixels() const { return height * width; }
  DOPPIO_HOST_DEVICE int64_t bins() const { return pooled_height * pooled_width; }

  DOPPIO_HOST_DEVICE const float* BoxOf(const float* table, int64_t roi) const {
    return indexed ? table + roi * (box_size + 1) + 1 : table + roi * box_size;
  }
  // -1 if the batch has no such image.
  DOPPIO_HOST_DEVICE int64_t ImageOf(const float* table, int64_t roi) const {
    const double image = indexed ? BoxOf(table, roi)[-1] : 0;
    return image > -1 && image < static_cast<double>(batch) && batch > 0
               ? static_cast<int64_t>(image)
               : -1;
  }

  bool channels_last = false;
  int64_t batch = 0;
  int64_t channels = 0;
  int64_t height = 1;
  int64_t width = 1;
  int64_t rois = 0;
  int64_t box_size = 4;
  bool indexed = true;
  int64_t pooled_height = 1;
  int64_t pooled_width = 1;
  float spatial_scale = 1;
  int64_t sampling_ratio = 0;  // Samples along a bin. With 0, about one a pixel.
  bool aligned = false;        // Pixels have their centres at halves, and boxes no least size.
};

// Calls `tap(index, weight)` for the two pixels that interpolate `position` on an axis of `size`,
// unless it lies more than a pixel outside.
template <typename Tap>
DOPPIO_HOST_DEVICE void ForEachLinearTap(float position, int64_t size, Tap&& tap) {
  if (!(position >= -1 && position <= static_cast<float>(size))) return;
  const auto low = static_cast<int64_t>(position > 0 ? position : 0);
  if (low >= size - 1) return tap(size - 1, 1.0F);
  const float fraction = position > 0 ? position - static_cast<float>(low) : 0;
  tap(low, 1 - fraction);
  tap(low + 1, fraction);
}

// The samples along one axis of a region, in pixels of the feature map.
class RoiSamples {
 public:
  DOPPIO_HOST_DEVICE RoiSamples(const RoiPooling& pooling, float start, float extent, int64_t bins)
      : start_(start),
        bin_size_((pooling.aligned || extent > 1 ? extent : 1) / static_cast<float>(bins)),
        per_bin_(pooling.sampling_ratio > 0 ? static_cast<float>(pooling.sampling_ratio)
                                            : std::ceil(bin_size_)),
        adaptive_(pooling.sampling_ratio <= 0) {}

  // Of an upright box: x1, y1, x2, y2.
  DOPPIO_HOST_DEVICE static RoiSamples Across(const RoiPooling& pooling, const float* box) {
    return Between(pooling, box[0], box[2], pooling.pooled_width);
  }
  DOPPIO_HOST_DEVICE static RoiSamples Down(const RoiPooling& pooling, const float* box) {
    return Between(pooling, box[1], box[3], pooling.pooled_height);
  }

  DOPPIO_HOST_DEVICE bool is_reversed() const { return bin_size_ < 0; }
  DOPPIO_HOST_DEVICE float bin_size() const { return bin_size_; }
  DOPPIO_HOST_DEVICE float per_bin() const { return per_bin_; }  // A whole number, of any size.

  DOPPIO_HOST_DEVICE float Position(int64_t bin, float sample) const {
    return start_ + static_cast<float>(bin) * bin_size_ + (sample + 0.5F) * bin_size_ / per_bin_;
  }

  // Calls `tap(index, weight)` for the pixels under each sample of `bin`, in rising order of the
  // samples. A bin's value is the sum over pairs of taps, divided by both axes' `per_bin`.
  template <typename Tap>
  DOPPIO_HOST_DEVICE void ForEachTap(int64_t bin, int64_t size, Tap&& tap) const {
    float first = 0;
    float count = per_bin_;
    // A huge box has more samples than could ever be visited. They are half a pixel to a pixel
    // apart, which bounds how many can touch the image.
    if (const auto most = static_cast<float>(2 * size + 8); adaptive_ && !(count <= most)) {
      first = std::fmax(std::floor((-2 - Position(bin, 0)) * per_bin_ / bin_size_), 0.0F);
      count = std::fmin(count - first, most);
    }
    for (int64_t i = 0; static_cast<float>(i) < count; ++i) {
      ForEachLinearTap(Position(bin, first + static_cast<float>(i)), size, tap);
    }
  }

 private:
  DOPPIO_HOST_DEVICE static RoiSamples Between(const RoiPooling& pooling, float from, float to,
                                               int64_t bins) {
    const float shift = pooling.aligned ? 0.5F : 0;
    const float start = from * pooling.spatial_scale - shift;
    const float end = to * pooling.spatial_scale - shift;
    // Fused arithmetic may leave an error where the two are equal.
    return {pooling, start, from == to ? 0 : end - start, bins};
  }

  float start_;
  float bin_size_;
  float per_bin_;
  bool adaptive_;
};

// Averages bilinear samples in each bin. It fails with `kIndexOutOfRange` if a region names no
// image of the batch, or is reversed.
inline constexpr DispatchStub<KernelStatus(Context&, const RoiPooling&, const float* x,
                                           const float* rois, float* y)>
    roi_align{"roi_align"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_ROI_ALIGN_H_
