#include "doppio/operators/detection/boxes.h"

#include <cmath>
#include <numbers>

#include "absl/container/inlined_vector.h"

namespace doppio {
namespace {

using Point = std::array<double, 2>;
using Polygon = absl::InlinedVector<Point, 8>;

// The part of a convex polygon where `sign` times the coordinate `axis` is at most `limit`.
Polygon CutPolygon(const Polygon& polygon, int axis, double sign, double limit) {
  Polygon kept;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Point& from = polygon[i];
    const Point& to = polygon[(i + 1) % polygon.size()];
    const double from_excess = sign * from[axis] - limit;
    const double to_excess = sign * to[axis] - limit;
    if (from_excess <= 0) kept.push_back(from);
    if (from_excess * to_excess < 0) {
      const double t = from_excess / (from_excess - to_excess);
      kept.push_back({from[0] + t * (to[0] - from[0]), from[1] + t * (to[1] - from[1])});
    }
  }
  return kept;
}

double PolygonArea(const Polygon& polygon) {
  double twice = 0;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Point& next = polygon[(i + 1) % polygon.size()];
    twice += polygon[i][0] * next[1] - polygon[i][1] * next[0];
  }
  return std::abs(twice) / 2;
}

// Anticlockwise in an image, whose y axis points down.
class Rotation {
 public:
  explicit Rotation(double degrees)
      : cosine_(std::cos(degrees * std::numbers::pi / 180)),
        sine_(std::sin(degrees * std::numbers::pi / 180)) {}

  Point operator()(double x, double y) const {
    return {x * cosine_ + y * sine_, y * cosine_ - x * sine_};
  }

 private:
  double cosine_;
  double sine_;
};

}  // namespace

BoxDecoder::BoxDecoder(Arguments& args)
    : bounds_angle_(args.Bool("angle_bound_on", true)),
      lowest_angle_(static_cast<float>(args.Int("angle_bound_lo", -90))),
      highest_angle_(static_cast<float>(args.Int("angle_bound_hi", 90))),
      largest_clipped_angle_(args.Float("clip_angle_thresh", 1)) {}

absl::Status BoxDecoder::Check(const BoxFormat& format) const {
  const float period = highest_angle_ - lowest_angle_;
  DOPPIO_REQUIRE(!format.rotated || !bounds_angle_ || (period > 0 && std::fmod(period, 180) == 0),
                 "the angle bounds are ", period, " degrees apart, which is no multiple of 180");
  return absl::OkStatus();
}

float BoxDecoder::Turn(float degrees, float radians) const {
  const float angle = degrees + radians * 180 / std::numbers::pi_v<float>;
  const float period = highest_angle_ - lowest_angle_;
  if (bounds_angle_ && angle < lowest_angle_) return angle + period;
  if (bounds_angle_ && angle > highest_angle_) return angle - period;
  return angle;
}

Box BoxDecoder::Settle(Box box, float height, float width, float plus_one) const {
  if (!(std::abs(box[4]) <= largest_clipped_angle_)) return box;
  for (const int axis : {0, 1}) {
    const float last = (axis == 0 ? width : height) - plus_one;
    const float reach = (box[axis + 2] - plus_one) / 2;
    const float low = Clip(box[axis] - reach, last);
    const float high = Clip(box[axis] + reach, last);
    box[axis] = (low + high) / 2;
    box[axis + 2] = high - low + plus_one;
  }
  return box;
}

float RotatedIntersection(const Box& a, const Box& b) {
  const double dx = b[0] - a[0];
  const double dy = b[1] - a[1];
  const double reach = std::sqrt(a[2] * a[2] + a[3] * a[3]) + std::sqrt(b[2] * b[2] + b[3] * b[3]);
  if (4 * (dx * dx + dy * dy) > reach * reach) return 0;

  // In the frame where `a` is upright and centred, its edges cut `b` along the axes.
  const Point center = Rotation(-a[4])(dx, dy);
  const Rotation rotate(b[4] - a[4]);
  Polygon polygon;
  for (const auto& [u, v] : {Point{-1, -1}, Point{1, -1}, Point{1, 1}, Point{-1, 1}}) {
    const Point corner = rotate(u * b[2] / 2, v * b[3] / 2);
    polygon.push_back({center[0] + corner[0], center[1] + corner[1]});
  }
  for (const int axis : {0, 1}) {
    for (const double sign : {1, -1}) polygon = CutPolygon(polygon, axis, sign, a[2 + axis] / 2);
  }
  return static_cast<float>(PolygonArea(polygon));
}

}  // namespace doppio
