// Images whose every pixel is a copy of one input pixel: padding and nearest-neighbour resizing.

#ifndef DOPPIO_KERNELS_REMAP_H_
#define DOPPIO_KERNELS_REMAP_H_

#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

enum class RemapMode : uint8_t { kPadConstant, kPadReflect, kPadEdge, kNearest };

// Which input position each output position of one axis shows.
struct AxisMap {
  static constexpr int64_t kOutside = -1;  // Only with `kPadConstant`.

  DOPPIO_HOST_DEVICE int64_t operator()(int64_t position) const {
    const int64_t last = input - 1;
    if (mode == RemapMode::kNearest) {
      const auto source = static_cast<int64_t>(static_cast<float>(position) / scale);
      return source < last ? source : last;
    }
    const int64_t source = position - pad_begin;
    if (source >= 0 && source <= last) return source;
    if (mode == RemapMode::kPadConstant) return kOutside;
    if (mode == RemapMode::kPadEdge || last == 0) return source < 0 ? 0 : last;
    const int64_t phase = (source < 0 ? -source : source) % (2 * last);
    return phase <= last ? phase : 2 * last - phase;
  }

  RemapMode mode = RemapMode::kPadConstant;
  int64_t input = 1;
  int64_t output = 1;
  int64_t pad_begin = 0;  // Negative to crop.
  float scale = 1;        // Of `kNearest`.
};

// Images of [planes, depth, height, width, channels], which covers both orders.
struct RemapPlan {
  DOPPIO_HOST_DEVICE int64_t pixel_bytes() const { return channels * element_bytes; }

  int64_t planes = 1;
  AxisMap depth;
  AxisMap height;
  AxisMap width;
  int64_t channels = 1;
  int64_t element_bytes = sizeof(float);
  float fill = 0;  // For what lies outside. If anything does, the elements are floats.
};

inline constexpr DispatchStub<KernelStatus(Context&, const RemapPlan& plan, const void* x, void* y)>
    remap{"remap"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_REMAP_H_
