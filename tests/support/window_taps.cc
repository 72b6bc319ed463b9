#include "tests/support/window_taps.h"

namespace doppio {

std::optional<int64_t> PixelThroughTap(const kernels::Window& window, bool transposed,
                                       int64_t pixel, int64_t tap) {
  int64_t partner = 0;
  int64_t stride = 1;
  for (int i = 2; i >= 0; --i) {
    const kernels::WindowAxis& axis = window.axes[i];
    const int64_t own = transposed ? axis.input : axis.output;
    const int64_t other = transposed ? axis.output : axis.input;
    const int64_t at =
        pixel % own * axis.stride + tap % axis.kernel * axis.dilation - axis.pad_begin;
    if (at < 0 || at >= other) return std::nullopt;
    partner += at * stride;
    stride *= other;
    pixel /= own;
    tap /= axis.kernel;
  }
  return partner;
}

}  // namespace doppio
