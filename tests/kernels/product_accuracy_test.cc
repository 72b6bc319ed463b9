// Whichever product the data choose, each output must be about as exact as a plain sum in float32.

#include <cmath>
#include <functional>

#include "tests/support/conv_fixture.h"

namespace doppio {
namespace {

class ProductAccuracyTest : public ConvFixture {
 protected:
  using Change = std::function<float(float value, int64_t row, int64_t column)>;

  // `change_x` gets [row, depth] and `change_filter` [output, depth].
  void Check(const Change& change_x, const Change& change_filter) {
    for (const int64_t outputs : {64, 96, 141, 160}) {
      rows_ = random().Between(4, 30);
      depth_ = outputs == 141 ? 2300 : random().Between(150, 400);
      outputs_ = outputs;
      const Guarded<float> x = Matrix(rows_, change_x);
      const Guarded<float> filter = Matrix(outputs_, change_filter);
      const Guarded<float> y(rows_ * outputs_);
      Convolve(*Plan({rows_, 1, depth_, outputs_, depth_, outputs_}), filter,
               {.x = x.data(), .y = y.data()});
      for (int64_t i = 0; i < std::ssize(y); ++i) {
        ASSERT_TRUE(IsDot(y[i], &x[i / outputs_ * depth_], &filter[i % outputs_ * depth_]))
            << "row " << i / outputs_ << ", output " << i % outputs_ << " of " << outputs_;
      }
    }
  }

  static float Same(float value, int64_t /*row*/, int64_t /*column*/) { return value; }

 private:
  Guarded<float> Matrix(int64_t rows, const Change& change) {
    const Guarded<float> matrix = random().Floats(rows * depth_);
    for (int64_t i = 0; i < std::ssize(matrix); ++i) {
      matrix[i] = change(matrix[i], i / depth_, i % depth_);
    }
    return matrix;
  }

  // The error is measured against the output's own products, so small outputs must be exact too.
  testing::AssertionResult IsDot(float got, const float* a, const float* b) const {
    double sum = 0;
    double magnitude = 0;
    for (int64_t k = 0; k < depth_; ++k) {
      sum += double{a[k]} * b[k];
      magnitude += std::abs(double{a[k]} * b[k]);
    }
    const bool right = std::isfinite(sum) ? std::abs(got - sum) <= 3e-6 * magnitude
                                          : got == sum || (std::isnan(got) && std::isnan(sum));
    return testing::AssertionResult(right) << got << " is not " << sum;
  }

  int64_t rows_ = 0;
  int64_t depth_ = 0;
  int64_t outputs_ = 0;
};

INSTANTIATE_TEST_SUITE_P(Cpu, ProductAccuracyTest, testing::ValuesIn(KernelVariants()),
                         KernelVariantName);

float PowerOfTen(int64_t exponent) { return std::pow(10.0F, static_cast<float>(exponent)); }

float ByRow(float value, int64_t row, int64_t /*column*/) {
  return row % 9 == 0 ? 0 : value * PowerOfTen(row % 9 * 2 - 10);
}

TEST_P(ProductAccuracyTest, RowsAndOutputsOfAnyScaleOrZero) {
  Check(ByRow, Same);
  Check(Same, ByRow);
  Check([](float v, int64_t row, int64_t k) { return v < 0 ? 0 : ByRow(v, row, k); }, ByRow);
}

TEST_P(ProductAccuracyTest, ScalesWhoseSquaresLeaveTheRangeOfFloats) {
  for (const float scale : {1e-28F, 1e28F}) {
    const Change scaled = [=](float v, int64_t row, int64_t) { return row == 3 ? v * scale : v; };
    Check(scaled, Same);
    Check(Same, scaled);
  }
}

TEST_P(ProductAccuracyTest, OperandsOfOneSign) {
  const Change positive = [](float v, int64_t, int64_t) { return v + 1; };
  Check(positive, Same);
  Check(Same, positive);
}

TEST_P(ProductAccuracyTest, SmallWeightsThatMakeUpForLargeFeatures) {
  Check([](float v, int64_t, int64_t k) { return k % 50 < 2 ? v * 1e6F : v; },
        [](float v, int64_t, int64_t k) { return k % 50 < 2 ? v * 1e-6F : v; });
}

TEST_P(ProductAccuracyTest, OutputsThatEachPickOneFeature) {
  Check([](float v, int64_t, int64_t k) { return v * PowerOfTen(k % 7); },
        [](float, int64_t output, int64_t k) { return output == k ? 1.0F : 0.0F; });
}

TEST_P(ProductAccuracyTest, InfinitiesStayInfinities) {
  const Change spoiled = [](float v, int64_t row, int64_t k) {
    return row == 2 && k == 3 ? kInfinity : v;
  };
  Check(spoiled, Same);
  Check(Same, spoiled);
}

}  // namespace
}  // namespace doppio
