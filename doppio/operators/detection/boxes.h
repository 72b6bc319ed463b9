// The geometry of bounding boxes.

#ifndef DOPPIO_OPERATORS_DETECTION_BOXES_H_
#define DOPPIO_OPERATORS_DETECTION_BOXES_H_

#include <algorithm>
#include <array>
#include <cstdint>

#include "doppio/operators/arguments.h"

namespace doppio {

// Upright: x1, y1, x2, y2. Rotated: the centre's x and y, width, height, and anticlockwise degrees.
using Box = std::array<float, 5>;

struct BoxFormat {
  // Reads legacy_plus_one.
  explicit BoxFormat(Arguments& args) : plus_one(args.Bool("legacy_plus_one", true) ? 1 : 0) {}

  int64_t size() const { return rotated ? 5 : 4; }
  Box Read(const float* from) const {
    return {from[0], from[1], from[2], from[3], rotated ? from[4] : 0};
  }

  float Width(const Box& box) const { return rotated ? box[2] : box[2] - box[0] + plus_one; }
  float Height(const Box& box) const { return rotated ? box[3] : box[3] - box[1] + plus_one; }
  float Area(const Box& box) const { return Width(box) * Height(box); }
  float CenterX(const Box& box) const { return rotated ? box[0] : box[0] + Width(box) / 2; }
  float CenterY(const Box& box) const { return rotated ? box[1] : box[1] + Height(box) / 2; }

  bool rotated = false;
  float plus_one;  // 1 if x2 and y2 name the last pixel, 0 if the edge.
};

// Applies a detector's regression output to a box, as in R-CNN.
class BoxDecoder {
 public:
  // Reads angle_bound_on, angle_bound_lo, angle_bound_hi and clip_angle_thresh.
  explicit BoxDecoder(Arguments& args);

  absl::Status Check(const BoxFormat& format) const;

  // The logarithm of the factor by which a side's delta makes it grow: by 1000 / 16 at most.
  static float LogGrowth(float delta) { return std::min(delta, 4.135166556742356F); }

  // `box` moved by `deltas`, and cut to an image of that size. For the sides, `deltas` holds the
  // factors themselves, so that callers can work out many at once.
  Box Decode(const BoxFormat& format, const Box& box, const Box& deltas, float height,
             float width) const {
    const float x = deltas[0] * format.Width(box) + format.CenterX(box);
    const float y = deltas[1] * format.Height(box) + format.CenterY(box);
    const float w = deltas[2] * format.Width(box);
    const float h = deltas[3] * format.Height(box);
    const float one = format.plus_one;
    if (format.rotated) return Settle({x, y, w, h, Turn(box[4], deltas[4])}, height, width, one);
    Box result = {x - w / 2, y - h / 2, x + w / 2 - one, y + h / 2 - one, 0};
    const std::array<float, 4> last = {width - one, height - one, width - one, height - one};
    for (int i = 0; i < 4; ++i) result[i] = Clip(result[i], last[i]);
    return result;
  }

 private:
  // Keeps a NaN.
  static float Clip(float value, float last) {
    const float lowered = last < value ? last : value;
    return lowered < 0 ? 0 : lowered;
  }

  float Turn(float degrees, float radians) const;
  // Cuts a rotated box to the image, if it is nearly upright.
  Box Settle(Box box, float height, float width, float plus_one) const;

  bool bounds_angle_;
  float lowest_angle_;
  float highest_angle_;
  float largest_clipped_angle_;
};

// The area that two rotated boxes have in common.
float RotatedIntersection(const Box& a, const Box& b);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_DETECTION_BOXES_H_
