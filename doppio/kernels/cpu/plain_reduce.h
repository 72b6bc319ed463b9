// Reductions in plain loops: of types other than float, of ragged lines, and of very short ones.

#ifndef DOPPIO_KERNELS_CPU_PLAIN_REDUCE_H_
#define DOPPIO_KERNELS_CPU_PLAIN_REDUCE_H_

#include <cstdint>

#include "doppio/kernels/reduce.h"

namespace doppio::kernels {

// Folds each line, or if there are `lengths` its start, by a reducer for any type. No line is
// empty. A mean is left as its sum.
void PlainFoldLines(ThreadPool& threads, Reducer reducer, DType dtype, const AxisView& view,
                    const int32_t* lengths, const void* x, void* y);

void DivideSums(DType dtype, int64_t divisor, int64_t count, void* y);

// Writes `count` times the result for no elements.
void FillEmptyReduction(Reducer reducer, DType dtype, int64_t count, void* y);

KernelStatus PlainReducePrefixes(Context& context, Reducer reducer, DType dtype,
                                 const AxisView& view, const int32_t* lengths, const void* x,
                                 void* y);

KernelStatus PlainArgReduce(Context& context, Reducer reducer, DType dtype, const AxisView& view,
                            const void* x, int64_t* indices, void* values);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_PLAIN_REDUCE_H_
