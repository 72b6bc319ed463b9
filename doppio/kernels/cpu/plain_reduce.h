// The reductions that are not vectorised: of types other than float, and of lines of many lengths.

#ifndef DOPPIO_KERNELS_CPU_PLAIN_REDUCE_H_
#define DOPPIO_KERNELS_CPU_PLAIN_REDUCE_H_

#include <cstdint>

#include "doppio/kernels/reduce.h"

namespace doppio::kernels {

// Reduces each line, none of them empty. A mean divides by `divisor`.
void PlainReduceLines(ThreadPool& threads, Reducer reducer, DType dtype, const AxisView& view,
                      int64_t divisor, const void* x, void* y);

// Writes `count` times the result for no elements.
void FillEmptyReduction(Reducer reducer, DType dtype, int64_t count, void* y);

KernelStatus PlainReducePrefixes(Context& context, Reducer reducer, DType dtype,
                                 const AxisView& view, const int32_t* lengths, const void* x,
                                 void* y);

KernelStatus PlainArgReduce(Context& context, Reducer reducer, DType dtype, const AxisView& view,
                            const void* x, int64_t* indices, void* values);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_PLAIN_REDUCE_H_
