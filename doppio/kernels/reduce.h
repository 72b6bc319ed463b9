// Reductions over any set of axes.

#ifndef DOPPIO_KERNELS_REDUCE_H_
#define DOPPIO_KERNELS_REDUCE_H_

#include <cstdint>

#include "doppio/context/dispatch_stub.h"
#include "doppio/context/dtype.h"
#include "doppio/context/limits.h"
#include "doppio/kernels/axis_view.h"

namespace doppio::kernels {

// Integer sums wrap round, and their means round toward zero. As in Caffe2, `kMax` and `kMin` skip
// a NaN unless it comes first. Of no elements they give the finite limits of the type, and the
// others give 0.
enum class Reducer : uint8_t {
  kSum,
  kMean,
  kMax,
  kMin,
  kSumOfSquares,
  kMeanOfSquares,
  // For floats only.
  kL1,
  kMeanL1,
  kL2,
};

DOPPIO_HOST_DEVICE constexpr bool IsForFloatsOnly(Reducer reducer) {
  return reducer >= Reducer::kL1;
}

DOPPIO_HOST_DEVICE constexpr bool IsMean(Reducer reducer) {
  return reducer == Reducer::kMean || reducer == Reducer::kMeanOfSquares ||
         reducer == Reducer::kMeanL1;
}

// The reducer that joins partial results of `reducer`.
DOPPIO_HOST_DEVICE constexpr Reducer JoinerOf(Reducer reducer) {
  return reducer == Reducer::kMax || reducer == Reducer::kMin ? reducer : Reducer::kSum;
}

// A shape in which reduced and kept axes alternate.
struct ReducedAxes {
  static ReducedAxes Along(const AxisView& view) {
    return ReducedAxes()
        .Append(view.outer, false)
        .Append(view.size, true)
        .Append(view.inner, false);
  }

  // Adds an axis at the end. Neighbours of a kind collapse into one, and size 1 needs none.
  ReducedAxes& Append(int64_t size, bool reduce) {
    if (size == 1) return *this;
    if (rank > 0 && reduced[rank - 1] == reduce) {
      sizes[rank - 1] *= size;
    } else {
      sizes[rank] = size;
      reduced[rank++] = reduce;
    }
    return *this;
  }

  // The product of the reduced sizes, or of the kept ones.
  int64_t Count(bool of_reduced) const {
    int64_t count = 1;
    for (int axis = 0; axis < rank; ++axis) count *= reduced[axis] == of_reduced ? sizes[axis] : 1;
    return count;
  }

  int rank = 0;
  int64_t sizes[kMaxRank] = {};
  bool reduced[kMaxRank] = {};
};

// `dtype` is in `kNumberTypes`. The result does not depend on the number of threads.
inline constexpr DispatchStub<KernelStatus(Context&, Reducer reducer, DType dtype,
                                           const ReducedAxes& axes, const void* x, void* y)>
    reduce{"reduce"};

// Reduces the first `lengths[line]` elements of each line, by a reducer for any type. As in
// Caffe2, a length of 0 still takes one element.
inline constexpr DispatchStub<KernelStatus(Context&, Reducer reducer, DType dtype,
                                           const AxisView& view, const int32_t* lengths,
                                           const void* x, void* y)>
    reduce_prefixes{"reduce_prefixes"};

// The index along the axis of the first element that `reducer`, `kMax` or `kMin`, would give, or 0
// for an empty line. `values` gets that element, unless it is null.
inline constexpr DispatchStub<KernelStatus(Context&, Reducer reducer, DType dtype,
                                           const AxisView& view, const void* x, int64_t* indices,
                                           void* values)>
    arg_reduce{"arg_reduce"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_REDUCE_H_
