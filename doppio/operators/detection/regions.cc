#include "doppio/operators/detection/regions.h"

#include <algorithm>

#include "doppio/operators/window.h"

namespace doppio {

kernels::RoiPooling ReadRoiPooling(Arguments& args) {
  const kernels::RoiPooling pooling = {.pooled_height = args.Int("pooled_h", 1),
                                       .pooled_width = args.Int("pooled_w", 1),
                                       .spatial_scale = args.Float("spatial_scale", 1)};
  args.Require(pooling.pooled_height > 0 && pooling.pooled_width > 0,
               "pooled_h and pooled_w must be positive, not ", pooling.pooled_height, " and ",
               pooling.pooled_width);
  return pooling;
}

kernels::RoiPooling ReadRoiAlignment(Arguments& args, Order default_order) {
  constexpr int64_t kMostSamples = 1024;  // Models use 2. Time grows with it, but no tensor does.
  kernels::RoiPooling pooling = ReadRoiPooling(args);
  pooling.channels_last = args.ImageOrder(default_order) == Order::kNhwc;
  pooling.sampling_ratio = std::max<int64_t>(args.Int("sampling_ratio", -1), 0);
  pooling.aligned = args.Bool("aligned", false);
  args.Require(pooling.sampling_ratio <= kMostSamples, "sampling_ratio is ", pooling.sampling_ratio,
               " but must be at most ", kMostSamples);
  args.Require(pooling.spatial_scale >= 0, "spatial_scale is ", pooling.spatial_scale,
               " but must not be negative");
  return pooling;
}

absl::StatusOr<Shape> FitRegions(const Shape& x, const Shape& rois, kernels::RoiPooling& pooling) {
  DOPPIO_REQUIRE(x.rank() == 4, "the feature map ", x, " must have 4 axes");
  const bool has_rows =
      rois.rank() == 2 && (rois[1] == pooling.box_size || rois[1] == pooling.box_size + 1);
  DOPPIO_REQUIRE(has_rows || rois == Shape{0}, "the regions ", rois, " must be rows of ",
                 pooling.box_size, " numbers, with or without an image index in front");
  const Order order = pooling.channels_last ? Order::kNhwc : Order::kNchw;
  const Shape image = SpatialShape(x, order);
  pooling.batch = x[0];
  pooling.channels = ChannelsOf(x, order);
  pooling.height = image[0];
  pooling.width = image[1];
  pooling.rois = rois[0];
  pooling.indexed = rois.back() != pooling.box_size;
  DOPPIO_REQUIRE(image.count() > 0 || pooling.rois == 0, "the feature map ", x, " has no pixels");
  return ImageShape(pooling.rois, pooling.channels, {pooling.pooled_height, pooling.pooled_width},
                    order);
}

absl::Status CheckRegions(const kernels::RoiPooling& pooling, const float* rois) {
  for (int64_t roi = 0; roi < pooling.rois; ++roi) {
    const float* box = pooling.BoxOf(rois, roi);
    DOPPIO_REQUIRE(pooling.ImageOf(rois, roi) >= 0, "region ", roi, " is in image ",
                   pooling.indexed ? box[-1] : 0.0F, ", but the batch has ", pooling.batch);
    const bool rotated = pooling.box_size == 5;
    const float width = rotated ? box[2] : box[2] - box[0];
    const float height = rotated ? box[3] : box[3] - box[1];
    DOPPIO_REQUIRE(!(pooling.aligned && (width < 0 || height < 0)), "region ", roi,
                   " has the negative size ", width, " by ", height);
  }
  return absl::OkStatus();
}

}  // namespace doppio
