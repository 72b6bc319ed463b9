#include "doppio/kernels/softmax.h"

#include <Eigen/Core>

#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

DOPPIO_KERNEL_SUITE(SoftmaxKernel);

TEST_P(SoftmaxKernel, MatchesEigenOnOddShapes) {
  for (int trial = 0; trial < 30; ++trial) {
    const int64_t rows = random().Between(1, 90);
    const int64_t columns = random().Between(1, trial % 2 == 0 ? 150 : 13);
    const Guarded<float> x = random().Floats(rows * columns, -20, 20);
    const Guarded<float> y(rows * columns);
    ASSERT_EQ(kernels::softmax(context(), rows, columns, x.data(), y.data()), KernelStatus::kOk);

    Eigen::ArrayXXf want = Eigen::ArrayXXf::Map(x.data(), columns, rows).exp();
    want.rowwise() /= want.colwise().sum().eval();
    ASSERT_TRUE(AllClose(y, {want.data(), y.size()})) << rows << "x" << columns;
  }
}

TEST_P(SoftmaxKernel, ColumnsMatchEigen) {
  for (int trial = 0; trial < 10; ++trial) {
    const int64_t matrices = random().Between(1, 5);
    const int64_t rows = random().Between(1, 30);
    const int64_t columns = random().Between(1, 150);
    const int64_t size = rows * columns;
    const Guarded<float> x = random().Floats(matrices * size, -20, 20);
    const Guarded<float> y(x.size());
    ASSERT_EQ(kernels::column_softmax(context(), matrices, rows, columns, x.data(), y.data()),
              KernelStatus::kOk);

    for (int64_t start = 0; start < matrices * size; start += size) {
      Eigen::ArrayXXf want = Eigen::ArrayXXf::Map(x.data() + start, columns, rows).exp();
      want.colwise() /= want.rowwise().sum().eval();
      ASSERT_TRUE(AllClose(y.subspan(start, size), {want.data(), want.data() + size}));
    }
  }
}

TEST_P(SoftmaxKernel, MasksMinusInfinityAndSpreadsNan) {
  std::vector<float> x = {1000, -kInfinity, 1000, 1, kNan, 2};
  ASSERT_EQ(kernels::softmax(context(), 2, 3, x.data(), x.data()), KernelStatus::kOk);
  EXPECT_TRUE(AllClose(x, std::vector<float>{0.5, 0, 0.5, kNan, kNan, kNan}));
}

}  // namespace
}  // namespace doppio
