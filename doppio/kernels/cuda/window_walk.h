// Visiting the input pixels that reach one output pixel.

#ifndef DOPPIO_KERNELS_CUDA_WINDOW_WALK_H_
#define DOPPIO_KERNELS_CUDA_WINDOW_WALK_H_

#include <cstdint>

#include "doppio/kernels/cuda/indexing.h"
#include "doppio/kernels/window.h"

namespace doppio::kernels::gpu {

class WindowWalk {
 public:
  // If `transposed`, taps lead from inputs to outputs, as `plan_conv_transpose` has it.
  explicit WindowWalk(const Window& window, bool transposed = false)
      : depth_(window.depth(), transposed),
        height_(window.height(), transposed),
        width_(window.width(), transposed) {}

  // Calls `visit(input_pixel, tap)` for the taps inside the image. Pixels count through the batch.
  template <typename Visit>
  DOPPIO_HOST_DEVICE void ForEachTap(int64_t output_pixel, const Visit& visit) const {
    int64_t image = output_pixel;
    const Reach across = width_.ReachOf(width_.outputs.Peel(image));
    const Reach down = height_.ReachOf(height_.outputs.Peel(image));
    const Reach deep = depth_.ReachOf(depth_.outputs.Peel(image));
    depth_.Walk(deep, image, 0, [&](int64_t slice, int64_t slice_tap) {
      height_.Walk(down, slice, slice_tap,
                   [&](int64_t row, int64_t row_tap) { width_.Walk(across, row, row_tap, visit); });
    });
  }

 private:
  // Along one axis: `count` inputs, of which `input` is the first, seen through `tap`.
  struct Reach {
    int64_t input;
    int64_t tap;
    int64_t count;
  };

  struct Axis {
    Axis(const WindowAxis& window_axis, bool is_transposed)
        : axis(window_axis),
          outputs(axis.output),
          spacing(is_transposed ? axis.stride : axis.dilation),
          transposed(is_transposed) {}

    // How many of 0, spacing, 2 * spacing ... lie below `limit`.
    DOPPIO_HOST_DEVICE int64_t CountBelow(int64_t limit) const {
      return limit > 0 ? spacing.Divide(limit - 1) + 1 : 0;
    }

    DOPPIO_HOST_DEVICE Reach ReachOf(int64_t output) const {
      if (transposed) {
        const int64_t place = output + axis.pad_begin;
        const int64_t first = CountBelow(place - axis.kernel + 1);
        return {first, place - first * axis.stride,
                Least(CountBelow(place + 1), axis.input) - first};
      }
      const int64_t origin = output * axis.stride - axis.pad_begin;
      const int64_t first = CountBelow(-origin);
      return {origin + first * axis.dilation, first,
              Least(CountBelow(axis.input - origin), axis.kernel) - first};
    }

    // Extends the indices that the outer axes have given.
    template <typename Visit>
    DOPPIO_HOST_DEVICE void Walk(Reach reach, int64_t outer_input, int64_t outer_tap,
                                 const Visit& visit) const {
      int64_t input = outer_input * axis.input + reach.input;
      int64_t tap = outer_tap * axis.kernel + reach.tap;
      for (int64_t i = 0; i < reach.count; ++i) {
        visit(input, tap);
        input += transposed ? 1 : axis.dilation;
        tap += transposed ? -axis.stride : 1;
      }
    }

    WindowAxis axis;
    Divisor outputs;
    Divisor spacing;
    bool transposed;
  };

  Axis depth_;
  Axis height_;
  Axis width_;
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_WINDOW_WALK_H_
