// The geometry that convolution and pooling share.

#ifndef DOPPIO_KERNELS_WINDOW_H_
#define DOPPIO_KERNELS_WINDOW_H_

#include <array>
#include <cstdint>

namespace doppio::kernels {

// Tap `t` of output `o` reads input `o * stride + t * dilation - pad_begin`, if there is one.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  friend bool operator==(const WindowAxis&, const WindowAxis&) = default;
};

// A window that slides over depth, height and width. An image with fewer axes has the leading ones
// at their defaults.
struct Window {
  const WindowAxis& depth() const { return axes[0]; }
  const WindowAxis& height() const { return axes[1]; }
  const WindowAxis& width() const { return axes[2]; }
  int64_t input_pixels() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_pixels() const { return axes[0].output * axes[1].output * axes[2].output; }
  int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }

  friend bool operator==(const Window&, const Window&) = default;

  std::array<WindowAxis, 3> axes;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_WINDOW_H_
