#include "doppio/kernels/softmax.h"

#include <Eigen/Core>
#include <limits>

#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

DOPPIO_KERNEL_SUITE(SoftmaxKernel);

TEST_P(SoftmaxKernel, MatchesEigenOnOddShapes) {
  for (int trial = 0; trial < 30; ++trial) {
    const int64_t rows = random().Between(1, 90);
    const int64_t columns = random().Between(1, 150);
    const Guarded<float> x = random().Floats(rows * columns, -20, 20);
    const Guarded<float> y(rows * columns);
    ASSERT_EQ(kernels::softmax(context(), rows, columns, x.data(), y.data()), KernelStatus::kOk);

    Eigen::ArrayXXf want = Eigen::ArrayXXf::Map(x.data(), columns, rows).exp();
    want.rowwise() /= want.colwise().sum().eval();
    ASSERT_TRUE(AllClose(y, {want.data(), y.size()})) << rows << "x" << columns;
  }
}

TEST_P(SoftmaxKernel, MasksMinusInfinityAndSpreadsNan) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  std::vector<float> x = {1000, -kInfinity, 1000, 1, kNan, 2};
  ASSERT_EQ(kernels::softmax(context(), 2, 3, x.data(), x.data()), KernelStatus::kOk);
  EXPECT_TRUE(AllClose(x, std::vector<float>{0.5, 0, 0.5, kNan, kNan, kNan}));
}

}  // namespace
}  // namespace doppio
