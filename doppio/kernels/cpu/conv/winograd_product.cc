#include "doppio/kernels/cpu/conv/winograd_product.h"

#include <algorithm>
#include <array>
#include <utility>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/winograd_product.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/register_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// Where the products have got to.
struct PointCursor {
  std::span<const Segment> segments;
  const float* inputs;
  int64_t line_stride;
  int64_t point_stride;
  const float* matrix;
  float* products;

  // Before each segment, so many lines of each kind are fetched.
  uintptr_t next_weights;
  int64_t weight_lines;
  WantedLines& wanted;
  int64_t wanted_lines;
};

// For `count` register tiles of one point.
template <int kRows, int kVectors>
void MultiplyAtPoint(PointCursor& cursor, int count) {
  constexpr int kWidth = kVectors * kLanes;
  uintptr_t next_weights = cursor.next_weights;
  for (; count > 0; --count) {
    RegisterTile<kRows, kVectors> tile;
    tile.Clear();
    const float* b = cursor.matrix;
    for (const Segment& segment : cursor.segments) {
      for (int64_t i = cursor.weight_lines; i > 0; --i, next_weights += kCacheLineBytes) {
        Prefetch(next_weights);
      }
      cursor.wanted.Fetch(cursor.wanted_lines);
      const float* a =
          cursor.inputs + static_cast<uint64_t>(segment.offset) / kLineFloats * cursor.line_stride;
      // The next point's inputs, since those of a deep layer outgrow the cache.
      const uintptr_t ahead = reinterpret_cast<uintptr_t>(a) + cursor.point_stride * sizeof(float);
      DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) Prefetch(ahead + row * kCacheLineBytes);
      const float* end = a + segment.length;
      do {
        const float* rows[kRows];
        DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) rows[row] = a + row * kLineFloats;
        tile.AddProducts(rows, 0, b);
        b = Opaque(b + kWidth);
        a = Opaque(a + 1);
      } while (a != end);
    }
    tile.Store(cursor.products, kWidth);
    cursor.inputs += kRows * kLineFloats;
    cursor.products += kRows * kWidth;
  }
  cursor.next_weights = next_weights;
}

// The rows of one point, as register tiles of nearly equal height.
struct RowSplit {
  static RowSplit Of(int rows, int most_rows, int64_t segment_weights) {
    if (rows == 0) return {};
    const int parts = (rows + most_rows - 1) / most_rows;
    return {rows, parts, rows / parts, rows % parts,
            DivideRoundingUp(segment_weights, int64_t{parts} * kLineFloats)};
  }

  int rows = 0;
  int parts = 0;
  int height = 0;
  int taller = 0;
  int64_t weight_lines = 0;
};

template <int kVectors, int... kIndex>
constexpr auto PointLoops(std::integer_sequence<int, kIndex...> /*rows*/) {
  return std::array{&MultiplyAtPoint<kIndex + 1, kVectors>...};
}

template <int kVectors>
void MultiplyPoints(const WinogradProduct& product, WantedLines& wanted) {
  if constexpr (kVectors > 1) {
    if (product.width < kVectors * kLanes) return MultiplyPoints<kVectors - 1>(product, wanted);
  }
  constexpr int kMostRows = std::min((kRegisters - kVectors - 1) / kVectors, 12);
  static constexpr auto kLoops = PointLoops<kVectors>(std::make_integer_sequence<int, kMostRows>());

  int64_t segments = 0;
  int64_t longest = 0;
  for (const std::span<const Segment>& point : product.points) {
    segments += std::ssize(point);
    if (!point.empty()) longest = std::max(longest, point.front().length);
  }
  ByPointKinds<RowSplit> splits;
  for (const PointKind row : kPointKinds) {
    for (const PointKind column : kPointKinds) {
      splits[row][column] =
          RowSplit::Of(product.needed[row][column], kMostRows, longest * product.width);
    }
  }
  PointCursor cursor = {
      .line_stride = product.inputs.line_stride,
      .point_stride = product.inputs.point_stride,
      .matrix = product.matrices,
      .wanted = wanted,
      .wanted_lines = wanted.ShareOf(segments * splits[kInnerPoint][kInnerPoint].parts)};
  const int side = product.points_per_side;
  for (int row = 0, point = 0; row < side; ++row) {
    for (int column = 0; column < side; ++column, ++point) {
      const RowSplit& split = splits[KindOfPoint(row, side)][KindOfPoint(column, side)];
      cursor.weight_lines = split.weight_lines;
      cursor.segments = product.points[point];
      cursor.inputs = product.inputs.first + point * product.inputs.point_stride;
      cursor.products = product.products + point * product.point_stride;
      const float* next_matrix = cursor.matrix;
      for (const Segment& segment : cursor.segments) next_matrix += segment.length * product.width;
      cursor.next_weights = reinterpret_cast<uintptr_t>(next_matrix);
      if (split.taller > 0) kLoops[split.height](cursor, split.taller);
      if (split.parts > 0) kLoops[split.height - 1](cursor, split.parts - split.taller);
      std::fill_n(cursor.products, (product.tiles - split.rows) * product.width, 0.0F);
      cursor.matrix = next_matrix;
    }
  }
}

const WinogradProductRoutines& GetWinogradProduct() {
  static constexpr WinogradProductRoutines kRoutines = {&MultiplyPoints<kPanelVectors>};
  return kRoutines;
}

}  // namespace

void RegisterWinogradProduct(KernelTable& table) {
  table.Add(winograd_product, &GetWinogradProduct);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(WinogradProduct)
#endif
