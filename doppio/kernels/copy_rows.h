// Copying the rows of several matrices at once: joining and splitting.

#ifndef DOPPIO_KERNELS_COPY_ROWS_H_
#define DOPPIO_KERNELS_COPY_ROWS_H_

#include <cstdint>
#include <span>

#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// A pitch is the distance between rows, in bytes.
struct RowCopy {
  const void* from;
  int64_t from_pitch;
  void* to;
  int64_t to_pitch;
  int64_t bytes;  // Of one row.
};

// Copies `rows` rows for each of `copies`, a list on the host. A copy onto itself is skipped;
// nothing else overlaps.
inline constexpr DispatchStub<KernelStatus(Context&, int64_t rows, std::span<const RowCopy> copies)>
    copy_rows{"copy_rows"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_COPY_ROWS_H_
