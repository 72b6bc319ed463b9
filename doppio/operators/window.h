// The arguments that convolution and pooling share, and the geometry that follows from them.

#ifndef DOPPIO_OPERATORS_WINDOW_H_
#define DOPPIO_OPERATORS_WINDOW_H_

#include <cstdint>
#include <vector>

#include "doppio/base/status.h"
#include "doppio/context/shape.h"
#include "doppio/kernels/window.h"
#include "doppio/operators/arguments.h"

namespace doppio {

enum class WindowKind : uint8_t {
  kConvolution,
  kPooling,     // No dilation, and pads below the kernel's size.
  kTransposed,  // No dilation. `adj` lengthens the output.
  kPatches,     // Im2Col's: two axes, one pad, and no lists.
};

// Reads kernel, stride, dilation, pad and adj in all their spellings, legacy_pad, global_pooling
// and order.
class WindowArguments {
 public:
  explicit WindowArguments(Arguments& args, WindowKind kind = WindowKind::kConvolution);

  Order order() const { return order_; }
  bool global() const { return global_; }

  // The window over images of shape `x`, batch and channels included. `kernel` is the filter's
  // spatial shape, if there is a filter. In the result:
  //  - There are channels and input pixels, but an output size may be 0.
  //  - A pad may be negative, which crops. SAME padding gives that with strides above the kernel.
  //  - The last window lies within the padded input.
  //  - No product of sizes overflows.
  // With `kTransposed`, tap `t` of input `i` goes to output `i * stride + t - pad_begin`.
  absl::StatusOr<kernels::Window> Resolve(const Shape& x, const Shape& kernel = {}) const;

 private:
  enum class LegacyPad : uint8_t { kNotSet, kValid, kSame, kCaffePooling };

  void ReadPatches(Arguments& args);
  void ReadWindow(Arguments& args);
  void Check(Arguments& args) const;
  absl::StatusOr<kernels::WindowAxis> ResolveAxis(int64_t input, int axis, int rank) const;
  absl::Status Slide(kernels::WindowAxis& axis) const;

  WindowKind kind_;
  Order order_;
  LegacyPad legacy_pad_ = LegacyPad::kNotSet;
  bool global_ = false;
  std::vector<int64_t> kernels_;
  std::vector<int64_t> strides_;
  std::vector<int64_t> dilations_;
  std::vector<int64_t> adjustments_;
  std::vector<int64_t> pads_;  // Before each axis, then after each.
};

// Of an image or a filter, with at least two axes.
int64_t ChannelsOf(const Shape& shape, Order order);
Shape SpatialShape(const Shape& shape, Order order);

// The shape of images of `spatial` size.
Shape ImageShape(int64_t batch, int64_t channels, const Shape& spatial, Order order);
// The shape of a window's output.
Shape ImageShape(int64_t batch, int64_t channels, const kernels::Window& window, int spatial_rank,
                 Order order);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_WINDOW_H_
