#include "doppio/kernels/roi_align.h"

#include <algorithm>
#include <span>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/roi_align.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

struct RoiTap {
  int64_t offset;
  float weight;
};
using RoiTaps = std::span<const RoiTap>;

// The weights of the pixels along one axis, by bin. Bilinear sampling is separable, and samples
// share pixels, so a bin reads each of its pixels once where sampling would read it up to 4 times.
class RoiAxisTaps {
 public:
  // Bins overlap by two pixels at most.
  static int64_t Capacity(int64_t size, int64_t bins) { return size + 4 * bins; }
  static int64_t Bytes(int64_t size, int64_t bins) {
    return Capacity(size, bins) * int64_t{sizeof(RoiTap)} + bins * int64_t{sizeof(RoiTaps)};
  }

  // Pixels are `step` floats apart. `memory` has room for `Bytes`.
  RoiAxisTaps(const RoiSamples& samples, int64_t size, int64_t bins, int64_t step, void* memory)
      : by_bin_(static_cast<RoiTaps*>(memory)), first_(size) {
    auto* end = reinterpret_cast<RoiTap*>(by_bin_ + bins);
    const RoiTap* const limit = end + Capacity(size, bins);
    for (int64_t bin = 0; bin < bins; ++bin) {
      RoiTap* const begin = end;
      samples.ForEachTap(bin, size, [&](int64_t index, float weight) {
        first_ = std::min(first_, index);
        end_ = std::max(end_, index + 1);
        for (RoiTap* tap = end - std::min<int64_t>(end - begin, 2); tap != end; ++tap) {
          if (tap->offset != index * step) continue;
          tap->weight += weight;
          return;
        }
        // Only coordinates so large that they round by many pixels can fill the list.
        if (end != limit) *end++ = {index * step, weight};
      });
      by_bin_[bin] = {begin, end};
    }
  }

  RoiTaps operator[](int64_t bin) const { return by_bin_[bin]; }
  // The pixels that any bin reads.
  int64_t first() const { return std::min(first_, end_); }
  int64_t count() const { return end_ - first(); }

 private:
  RoiTaps* by_bin_;
  int64_t first_;
  int64_t end_ = 0;
};

template <int kVectors, typename Lanes>
HWY_INLINE void BlendVectors(RoiTaps rows, RoiTaps columns, float scale, Lanes lanes,
                             const float* x, float* y) {
  Vector totals[kVectors];
  for (Vector& total : totals) total = hn::Zero(kFloats);
  for (const RoiTap& row : rows) {
    for (const RoiTap& column : columns) {
      const Vector weight = Splat(row.weight * column.weight);
      const float* pixel = x + row.offset + column.offset;
      for (int v = 0; v < kVectors; ++v) {
        totals[v] = hn::MulAdd(lanes.Load(pixel + v * kLanes), weight, totals[v]);
      }
    }
  }
  for (int v = 0; v < kVectors; ++v) lanes.Store(hn::Mul(totals[v], Splat(scale)), y + v * kLanes);
}

// The weighted sum over all pairs of taps, for `count` adjacent floats.
HWY_INLINE void Blend(RoiTaps rows, RoiTaps columns, float scale, int64_t count, const float* x,
                      float* y) {
  int64_t i = 0;
  for (; i + 8 * kLanes <= count; i += 8 * kLanes) {
    BlendVectors<8>(rows, columns, scale, Whole(), x + i, y + i);
  }
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    BlendVectors<2>(rows, columns, scale, Whole(), x + i, y + i);
  }
  for (; i < count; i += kLanes) {
    BlendVectors<1>(rows, columns, scale, Part(std::min<int64_t>(count - i, kLanes)), x + i, y + i);
  }
}

struct RoiRegion {
  RoiAxisTaps rows;
  RoiAxisTaps columns;
  float scale;
};

void AlignChannelsLast(const RoiPooling& pooling, const RoiRegion& region, const float* x,
                       float* y) {
  for (int64_t row = 0; row < pooling.pooled_height; ++row) {
    for (int64_t column = 0; column < pooling.pooled_width; ++column, y += pooling.channels) {
      Blend(region.rows[row], region.columns[column], region.scale, pooling.channels, x, y);
    }
  }
}

// Planes are taken a few at a time, so that they share the walk over the taps.
constexpr int kRoiPlanes = 4;

// Blends each bin row's pixel rows into one of `lines`, and then along that.
template <int kPlanes>
HWY_INLINE void AlignPlanes(const RoiPooling& pooling, const RoiRegion& region, const float* x,
                            float* lines, float* y) {
  constexpr RoiTap kOneColumn[] = {{0, 1}};
  const int64_t first = region.columns.first();
  const int64_t width = pooling.width;
  const int64_t bins = pooling.bins();
  for (int64_t row = 0; row < pooling.pooled_height; ++row) {
    for (int plane = 0; plane < kPlanes; ++plane) {
      Blend(region.rows[row], kOneColumn, 1, region.columns.count(),
            x + plane * pooling.pixels() + first, lines + plane * width + first);
    }
    for (int64_t column = 0; column < pooling.pooled_width; ++column, ++y) {
      float totals[kPlanes] = {};
      for (const RoiTap& tap : region.columns[column]) {
        for (int plane = 0; plane < kPlanes; ++plane) {
          totals[plane] += tap.weight * lines[plane * width + tap.offset];
        }
      }
      for (int plane = 0; plane < kPlanes; ++plane) y[plane * bins] = totals[plane] * region.scale;
    }
  }
}

void AlignPlanar(const RoiPooling& pooling, const RoiRegion& region, const float* x, float* lines,
                 float* y) {
  int64_t plane = 0;
  for (; plane + kRoiPlanes <= pooling.channels; plane += kRoiPlanes) {
    AlignPlanes<kRoiPlanes>(pooling, region, x + plane * pooling.pixels(), lines,
                            y + plane * pooling.bins());
  }
  for (; plane < pooling.channels; ++plane) {
    AlignPlanes<1>(pooling, region, x + plane * pooling.pixels(), lines,
                   y + plane * pooling.bins());
  }
}

KernelStatus RoiAlign(Context& context, const RoiPooling& pooling, const float* x,
                      const float* rois, float* y) {
  if (pooling.rois == 0 || pooling.channels == 0) return KernelStatus::kOk;
  for (int64_t roi = 0; roi < pooling.rois; ++roi) {
    const float* box = pooling.BoxOf(rois, roi);
    if (pooling.ImageOf(rois, roi) < 0 || RoiSamples::Down(pooling, box).is_reversed() ||
        RoiSamples::Across(pooling, box).is_reversed()) {
      return KernelStatus::kIndexOutOfRange;
    }
  }
  const int64_t row_bytes = RoiAxisTaps::Bytes(pooling.height, pooling.pooled_height);
  const int64_t tap_bytes = row_bytes + RoiAxisTaps::Bytes(pooling.width, pooling.pooled_width);
  const int64_t bytes =
      RoundUp(tap_bytes + kRoiPlanes * pooling.width * int64_t{sizeof(float)}, 64);
  char* scratch = context.Scratch<char>(SaturatingMultiply(bytes, context.threads().size()));
  if (scratch == nullptr) return KernelStatus::kOutOfMemory;

  const int64_t step = pooling.channels_last ? pooling.channels : 1;
  context.threads().Run(pooling.rois, [&](int64_t roi, int thread) {
    char* memory = scratch + thread * bytes;
    const RoiSamples down = RoiSamples::Down(pooling, pooling.BoxOf(rois, roi));
    const RoiSamples across = RoiSamples::Across(pooling, pooling.BoxOf(rois, roi));
    const RoiRegion region = {
        {down, pooling.height, pooling.pooled_height, pooling.width * step, memory},
        {across, pooling.width, pooling.pooled_width, step, memory + row_bytes},
        1 / (down.per_bin() * across.per_bin())};
    const float* image = x + pooling.ImageOf(rois, roi) * pooling.channels * pooling.pixels();
    float* bins = y + roi * pooling.channels * pooling.bins();
    if (pooling.channels_last) {
      AlignChannelsLast(pooling, region, image, bins);
    } else {
      AlignPlanar(pooling, region, image, reinterpret_cast<float*>(memory + tap_bytes), bins);
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterRoiAlign(KernelTable& table) { table.Add(roi_align, &RoiAlign); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(RoiAlign)
#endif
