// Interpolating images, and packing their pixels.

#include "doppio/kernels/bilinear.h"
#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/pixels.h"
#include "doppio/kernels/roi_align.h"

namespace doppio::kernels::gpu {
namespace {

KernelStatus ResizeBilinear(Context& context, const BilinearPlan& plan, const float* x, float* y) {
  const Divisor width(plan.width.output);
  const Divisor height(plan.height.output);
  const int64_t count = plan.planes * plan.height.output * plan.width.output;
  return ForEach(context, count, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t plane = i;
    const LinearTaps across = plan.width(width.Peel(plane));
    const LinearTaps down = plan.height(height.Peel(plane));
    const auto blend_row = [&](int64_t row) {
      const float* const line = x + (plane * plan.height.input + row) * plan.width.input;
      return across.Blend(line[across.low], line[across.high]);
    };
    y[i] = down.Blend(blend_row(down.low), blend_row(down.high));
  });
}

// A thread takes one bin: of one plane, or of four adjacent channels.
KernelStatus RoiAlign(Context& context, const RoiPooling& pooling, const float* x,
                      const float* rois, float* y) {
  const int64_t planes = pooling.channels_last ? 1 : pooling.channels;
  const int64_t depth = pooling.channels_last ? pooling.channels : 1;
  const QuadGrid grid(pooling.rois * planes * pooling.bins(), depth);
  const Divisor bins_across(pooling.pooled_width);
  const Divisor bins_down(pooling.pooled_height);
  const Divisor roi_planes(planes);
  const FaultFlag fault = FaultFlagOf(context);
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    int64_t roi = at.row;
    const int64_t bin_column = bins_across.Peel(roi);
    const int64_t bin_row = bins_down.Peel(roi);
    const int64_t plane = roi_planes.Peel(roi);
    const int64_t image = pooling.ImageOf(rois, roi);
    const RoiSamples down = RoiSamples::Down(pooling, pooling.BoxOf(rois, roi));
    const RoiSamples across = RoiSamples::Across(pooling, pooling.BoxOf(rois, roi));
    if (image < 0 || down.is_reversed() || across.is_reversed()) {
      return fault.Raise(KernelStatus::kIndexOutOfRange);
    }

    const float* const from = x + (image * planes + plane) * pooling.pixels() * depth + at.column;
    Floats total = {};
    down.ForEachTap(bin_row, pooling.height, [&](int64_t row, float row_weight) {
      across.ForEachTap(bin_column, pooling.width, [&](int64_t column, float column_weight) {
        const Floats pixel = Floats::Load(from + (row * pooling.width + column) * depth, at.count);
        total = Floats::Of([&](int k) { return total[k] + row_weight * column_weight * pixel[k]; });
      });
    });
    const float share = 1 / (down.per_bin() * across.per_bin());
    const Floats mean = Floats::Of([&](int k) { return total[k] * share; });
    mean.Store(y + at.row * depth + at.column, at.count);
  });
}

KernelStatus UnpackBgra(Context& context, int64_t batch, int64_t pixels, const uint8_t* x,
                        const float* mean, float* y) {
  const Divisor image_pixels(pixels);
  return ForEach(context, batch * pixels, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t image = i;
    const int64_t pixel = image_pixels.Peel(image);
    const Quad<uint8_t> levels = Quad<uint8_t>::Load(x + i * kBgraBytes, kBgraBytes);
    DOPPIO_UNROLL
    for (int color = 0; color < kColorPlanes; ++color) {
      y[(image * kColorPlanes + color) * pixels + pixel] = levels[color] - mean[color];
    }
  });
}

KernelStatus PackBgra(Context& context, int64_t batch, int64_t pixels, const float* x,
                      const float* mean, uint8_t* y) {
  const Divisor image_pixels(pixels);
  return ForEach(context, batch * pixels, [=] DOPPIO_DEVICE(int64_t i) {
    constexpr uint8_t kFull = 255;
    int64_t image = i;
    const int64_t pixel = image_pixels.Peel(image);
    const auto level = [&](int color) -> uint8_t {
      if (color == kColorPlanes) return kFull;
      const float value = x[(image * kColorPlanes + color) * pixels + pixel] + mean[color];
      if (value >= kFull) return kFull;
      return value > 0 ? static_cast<uint8_t>(value) : 0;
    };
    Quad<uint8_t>::Of(level).Store(y + i * kBgraBytes, kBgraBytes);
  });
}

}  // namespace

void RegisterImage(KernelTable& table) {
  table.Add(resize_bilinear, &ResizeBilinear);
  table.Add(roi_align, &RoiAlign);
  table.Add(unpack_bgra, &UnpackBgra);
  table.Add(pack_bgra, &PackBgra);
}

}  // namespace doppio::kernels::gpu
