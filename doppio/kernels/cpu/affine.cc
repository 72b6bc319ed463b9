#include "doppio/kernels/affine.h"

#include <algorithm>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/affine.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// Fewer channels than this would leave too many lanes idle in a channels-last row.
constexpr int64_t kFewChannels = 2 * kLanes;
// A longer plane is shared between threads.
constexpr int64_t kPlanePiece = 8192;

// Rows of `width` channels each.
void MapRows(int64_t rows, int64_t width, ChannelAffine map, const float* x, float* y) {
  const Vector low = Splat(map.low);
  const Vector high = Splat(map.high);
  for (int64_t row = 0; row < rows; ++row, x += width, y += width) {
    ForEachVector(width, [&](int64_t c, auto lanes) {
      const Vector value =
          hn::MulAdd(lanes.Load(x + c), lanes.Load(map.scale + c), lanes.Load(map.shift + c));
      lanes.Store(Clamp(value, low, high), y + c);
    });
  }
}

// Joins `kLanes` narrow rows into one that is a whole number of vectors.
void MapNarrowRows(int64_t rows, int64_t width, ChannelAffine map, const float* x, float* y) {
  float scale[kFewChannels * kLanes];
  float shift[kFewChannels * kLanes];
  for (int64_t copy = 0; copy < kLanes; ++copy) {
    std::copy_n(map.scale, width, scale + copy * width);
    std::copy_n(map.shift, width, shift + copy * width);
  }
  MapRows(rows / kLanes, width * kLanes, {scale, shift, map.low, map.high}, x, y);
  const int64_t done = (rows - rows % kLanes) * width;
  MapRows(rows % kLanes, width, map, x + done, y + done);
}

void MapPlane(int64_t count, int64_t channel, const ChannelAffine& map, const float* x, float* y) {
  const Vector scale = Splat(map.scale[channel]);
  const Vector shift = Splat(map.shift[channel]);
  const Vector low = Splat(map.low);
  const Vector high = Splat(map.high);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    lanes.Store(Clamp(hn::MulAdd(lanes.Load(x + i), scale, shift), low, high), y + i);
  });
}

KernelStatus Affine(Context& context, const AxisView& view, const ChannelAffine& map,
                    const float* x, float* y) {
  if (view.count() == 0) return KernelStatus::kOk;
  if (view.inner == 1) {
    const int64_t width = view.size;
    const bool narrow = width < kFewChannels && width % kLanes != 0 && view.outer >= 4 * kLanes;
    context.threads().ParallelFor(view.outer, width, [&](int64_t begin, int64_t end) {
      const int64_t at = begin * width;
      (narrow ? MapNarrowRows : MapRows)(end - begin, width, map, x + at, y + at);
    });
    return KernelStatus::kOk;
  }
  const int64_t pieces = DivideRoundingUp(view.inner, kPlanePiece);
  context.threads().ParallelFor(view.outer * view.size * pieces, view.inner / pieces,
                                [&](int64_t begin, int64_t end) {
                                  for (int64_t task = begin; task < end; ++task) {
                                    const int64_t plane = task / pieces;
                                    const int64_t first = task % pieces * kPlanePiece;
                                    const int64_t at = plane * view.inner + first;
                                    MapPlane(std::min(kPlanePiece, view.inner - first),
                                             plane % view.size, map, x + at, y + at);
                                  }
                                });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterAffine(KernelTable& table) { table.Add(affine, &Affine); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Affine)
#endif
