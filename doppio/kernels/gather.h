// Picking rows of a table by index.

#ifndef DOPPIO_KERNELS_GATHER_H_
#define DOPPIO_KERNELS_GATHER_H_

#include <cstdint>

#include "doppio/base/integers.h"
#include "doppio/context/dispatch_stub.h"

namespace doppio::kernels {

// From x[batch, rows, row_bytes] to y[batch, picks, row_bytes].
struct GatherPlan {
  // The row that `indices[position]` names, or -1 if there is none.
  DOPPIO_HOST_DEVICE int64_t RowOf(const void* indices, int64_t position) const {
    int64_t row = wide_indices ? static_cast<const int64_t*>(indices)[position]
                               : static_cast<const int32_t*>(indices)[position];
    if (wrap && row < 0) row += rows;
    return row >= 0 && row < rows ? row : -1;
  }

  int64_t batch = 1;
  int64_t rows = 0;
  int64_t picks = 0;
  int64_t row_bytes = 0;
  bool wide_indices = false;      // They are int64, not int32.
  bool wrap = false;              // A negative index counts from the end.
  bool indices_by_batch = false;  // They are [batch, picks], not [picks].
};

inline constexpr DispatchStub<KernelStatus(Context&, const GatherPlan& plan, const void* x,
                                           const void* indices, void* y)>
    gather{"gather"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_GATHER_H_
