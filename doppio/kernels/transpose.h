// Transposes, as strided copies: an operator that uses them `Calls(kernels::copy_strided)`.

#ifndef DOPPIO_KERNELS_TRANSPOSE_H_
#define DOPPIO_KERNELS_TRANSPOSE_H_

#include <cstdint>
#include <span>

#include "doppio/kernels/strided_copy.h"

namespace doppio::kernels {

// The view of a dense array of `sizes` whose axis `i` is the array's `axes[i]`.
inline StridedView TransposedView(std::span<const int64_t> sizes, std::span<const int64_t> axes) {
  StridedView view;
  for (const int64_t axis : axes) {
    int64_t stride = 1;
    for (const int64_t size : sizes.subspan(axis + 1)) stride *= size;
    view.Append(sizes[axis], stride);
  }
  return view;
}

// The view of [batch, rows, columns] as [batch, columns, rows].
inline StridedView TransposedMatrices(int64_t batch, int64_t rows, int64_t columns) {
  return StridedView().Append(batch, rows * columns).Append(columns, 1).Append(rows, columns);
}

// Transposes each matrix of x[batch, rows, columns]. From NCHW to NHWC, the rows are the channels.
template <typename T>
KernelStatus Transpose(Context& context, int64_t batch, int64_t rows, int64_t columns, const T* x,
                       T* y) {
  return copy_strided(context, TransposedMatrices(batch, rows, columns), sizeof(T), x, y);
}

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_TRANSPOSE_H_
