// What the operators that pool regions of interest share.

#ifndef DOPPIO_OPERATORS_DETECTION_REGIONS_H_
#define DOPPIO_OPERATORS_DETECTION_REGIONS_H_

#include "doppio/kernels/roi_align.h"
#include "doppio/operators/operator.h"

namespace doppio {

// Reads spatial_scale, pooled_h and pooled_w.
kernels::RoiPooling ReadRoiPooling(Arguments& args);
// Reads those, and order, sampling_ratio and aligned.
kernels::RoiPooling ReadRoiAlignment(Arguments& args, Order default_order = Order::kNchw);

// Checks the inputs' shapes, notes them in `pooling`, and returns the output's.
absl::StatusOr<Shape> FitRegions(const Shape& x, const Shape& rois, kernels::RoiPooling& pooling);

// Checks that each region names an image of the batch and, if `aligned`, is not reversed.
absl::Status CheckRegions(const kernels::RoiPooling& pooling, const float* rois);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_DETECTION_REGIONS_H_
