// Convolution by its definition, in double precision, on Eigen's matrix product.

#ifndef DOPPIO_TESTS_SUPPORT_PLAIN_CONV_H_
#define DOPPIO_TESTS_SUPPORT_PLAIN_CONV_H_

#include "doppio/kernels/conv.h"
#include "doppio/kernels/matmul.h"

namespace doppio {

// `operands.filter` is the filter as it was given.
void PlainConv(const kernels::ConvShape& shape, bool transposed,
               const kernels::ConvOperands& operands);

void PlainMatMul(const kernels::MatMulShape& shape, const kernels::Matrices& a,
                 const kernels::Matrices& b, float* c);

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_PLAIN_CONV_H_
