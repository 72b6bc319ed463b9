// Copying a strided view into a dense array: transposes, slices, tiles and broadcasts.

#ifndef DOPPIO_KERNELS_STRIDED_COPY_H_
#define DOPPIO_KERNELS_STRIDED_COPY_H_

#include <cstddef>
#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"
#include "doppio/context/limits.h"

namespace doppio::kernels {

// Where each element of a dense array comes from. Strides and the offset count elements.
struct StridedView {
  static constexpr int kMaxAxes = 2 * kMaxRank;  // Tiling splits every axis in two.

  struct Axis {
    int64_t size;
    int64_t stride;
  };

  // Adds an inner axis. Axes of size 1 vanish, and neighbours that run on from each other merge.
  StridedView& Append(int64_t size, int64_t stride) {
    count = SaturatingMultiply(count, size);
    if (size == 1) return *this;
    if (rank > 0 && axes[rank - 1].stride == SaturatingMultiply(size, stride)) {
      size = SaturatingMultiply(size, axes[--rank].size);
    }
    axes[rank++] = {size, stride};
    return *this;
  }

  // The source of the dense array's element `index`.
  DOPPIO_HOST_DEVICE int64_t operator()(int64_t index) const {
    int64_t source = offset;
    for (int axis = rank - 1; axis >= 0; --axis) {
      source += index % axes[axis].size * axes[axis].stride;
      index /= axes[axis].size;
    }
    return source;
  }

  int64_t offset = 0;
  int64_t count = 1;
  int rank = 0;
  Axis axes[kMaxAxes] = {};
};

// y[i] = x[view(i)]. The two do not overlap.
inline constexpr DispatchStub<KernelStatus(Context&, const StridedView& view, size_t element_bytes,
                                           const void* x, void* y)>
    copy_strided{"copy_strided"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_STRIDED_COPY_H_
