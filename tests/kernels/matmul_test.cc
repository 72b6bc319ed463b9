#include "doppio/kernels/matmul.h"

#include <vector>

#include "tests/support/kernel_fixture.h"
#include "tests/support/plain_conv.h"

namespace doppio {
namespace {

DOPPIO_KERNEL_SUITE(MatMulKernel);

TEST_P(MatMulKernel, MatchesAPlainProductInAnyLayout) {
  for (int trial = 0; trial < 30; ++trial) {
    const kernels::MatMulShape shape = {random().Between(1, 3), random().Between(0, 110),
                                        random().Between(0, 70), random().Between(0, 90)};
    const Guarded<float> a = random().Floats(shape.batch * shape.rows * shape.depth);
    const Guarded<float> b = random().Floats(shape.batch * shape.depth * shape.columns);
    const auto left =
        kernels::Matrices::Dense(a.data(), shape.rows, shape.depth, random().OneIn(2));
    auto right = kernels::Matrices::Dense(b.data(), shape.depth, shape.columns, random().OneIn(2));
    if (random().OneIn(3)) right.batch_stride = 0;
    const Guarded<float> c(shape.batch * shape.rows * shape.columns);
    ASSERT_EQ(kernels::matmul(context(), shape, left, right, c.data()), KernelStatus::kOk);
    std::vector<float> want(c.size());
    PlainMatMul(shape, left, right, want.data());
    ASSERT_TRUE(AllClose(c, want)) << shape.rows << "x" << shape.depth << "x" << shape.columns;
  }
}

}  // namespace
}  // namespace doppio
