#include "doppio/kernels/pairwise.h"

#include <cmath>
#include <vector>

#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

using kernels::Pairwise;

double PlainMeasure(Pairwise measure, std::span<const float> a, std::span<const float> b) {
  double ab = 0;
  double aa = 0;
  double bb = 0;
  double l1 = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    ab += double{a[i]} * b[i];
    aa += double{a[i]} * a[i];
    bb += double{b[i]} * b[i];
    l1 += std::abs(a[i] - b[i]);
  }
  if (measure == Pairwise::kDot) return ab;
  if (measure == Pairwise::kCosine) return ab / std::sqrt(aa * bb);
  return measure == Pairwise::kL1Distance ? l1 : (aa + bb) / 2 - ab;
}

DOPPIO_KERNEL_SUITE(PairwiseKernel);

TEST_P(PairwiseKernel, MatchesAPlainLoopOnOddShapes) {
  for (int trial = 0; trial < 20; ++trial) {
    const auto measure = static_cast<Pairwise>(trial % 4);
    const int64_t rows = random().Between(10, 200);
    const int64_t columns = random().Between(1, 250);
    const Guarded<float> a = random().Floats(rows * columns);
    const Guarded<float> b = random().Floats(rows * columns);
    const Guarded<float> y(rows);
    ASSERT_EQ(kernels::pairwise(context(), measure, rows, columns, a.data(), b.data(), y.data()),
              KernelStatus::kOk);
    std::vector<float> want;
    for (int64_t at = 0; at < rows * columns; at += columns) {
      want.push_back(static_cast<float>(
          PlainMeasure(measure, a.subspan(at, columns), b.subspan(at, columns))));
    }
    ASSERT_TRUE(AllClose(y, want)) << "trial " << trial;
  }
}

}  // namespace
}  // namespace doppio
