// The end points of Winograd's transforms. Along an axis, the first point serves only a tile's
// first output, and the last point only its last. A tile that reaches past the image needs neither.

#ifndef DOPPIO_KERNELS_CPU_CONV_WINOGRAD_POINTS_H_
#define DOPPIO_KERNELS_CPU_CONV_WINOGRAD_POINTS_H_

#include <array>
#include <cstdint>

namespace doppio::kernels {

enum PointKind : uint8_t { kFirstPoint, kInnerPoint, kLastPoint };
inline constexpr PointKind kPointKinds[] = {kFirstPoint, kInnerPoint, kLastPoint};

constexpr PointKind KindOfPoint(int point, int points) {
  if (point == 0) return kFirstPoint;
  return point == points - 1 ? kLastPoint : kInnerPoint;
}

// By the kind of a point's row, and then of its column.
template <typename T>
using ByPointKinds = std::array<std::array<T, std::size(kPointKinds)>, std::size(kPointKinds)>;

// A tile's row in the matrix of each point. The tiles that need a point come first there.
using TileSlots = ByPointKinds<uint8_t>;

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_WINOGRAD_POINTS_H_
