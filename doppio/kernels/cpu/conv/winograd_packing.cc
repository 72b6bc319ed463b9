#include "doppio/kernels/cpu/conv/winograd_packing.h"

#include <algorithm>

#include "doppio/kernels/filter_strides.h"

namespace doppio::kernels {

KernelStatus WinogradPacking::Pack(Context& context, const void* original, void* packed) const {
  const int64_t group_floats =
      shape_.group_outputs() * shape_.group_inputs() * shape_.window.taps();
  context.threads().Run(shape_.groups * panels_.count(), [&](int64_t index, int /*thread*/) {
    const int64_t group = index / panels_.count();
    const Panels::Panel panel = panels_[index % panels_.count()];
    PackPanel(tile_routines(context), static_cast<const float*>(original) + group * group_floats,
              panel, static_cast<float*>(packed) + OffsetOf(group, panel.begin));
  });
  return KernelStatus::kOk;
}

void WinogradPacking::PackPanel(const TileRoutines& routines, const float* filter,
                                Panels::Panel panel, float* packed) const {
  const FilterStrides strides = FilterStrides::Of(shape_);
  const int64_t kernel = shape_.window.width().kernel;
  constexpr int kMostPanelWidth = 64;
  float taps[kMostWinogradPoints * kMostWinogradPoints * kMostPanelWidth];
  for (int64_t row = 0; row < depth(); ++row) {
    const float* source =
        filter + panel.begin * strides.output + row % shape_.group_inputs() * strides.input;
    if (row % shape_.group_inputs() == 0) {  // What is not overwritten below stays 0.
      std::fill_n(taps, form_.taps * form_.taps * panel.width, 0.0F);
    }
    if (stride() == 1 && strides.tap == 1) {
      routines.transpose(panel.columns, kernel * kernel, source, strides.output, taps, panel.width);
    } else {
      GatherPhase(source, row / shape_.group_inputs(), panel, taps);
    }
    transforms_.filter(taps, panel.width, packed + row * panel.width, depth() * panel.width);
  }
}

void WinogradPacking::GatherPhase(const float* source, int64_t phase, Panels::Panel panel,
                                  float* taps) const {
  const FilterStrides strides = FilterStrides::Of(shape_);
  const int64_t kernel = shape_.window.width().kernel;
  for (int64_t i = 0, y = phase / stride(); y < kernel; ++i, y += stride()) {
    for (int64_t j = 0, x = phase % stride(); x < kernel; ++j, x += stride()) {
      const float* from = source + (y * kernel + x) * strides.tap;
      float* to = taps + (i * form_.taps + j) * panel.width;
      for (int column = 0; column < panel.columns; ++column)
        to[column] = from[column * strides.output];
    }
  }
}

}  // namespace doppio::kernels
