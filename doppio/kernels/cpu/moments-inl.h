// Means and variances that stay accurate when the mean is large against the deviation.

#if defined(DOPPIO_KERNELS_CPU_MOMENTS_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_MOMENTS_INL_H_
#undef DOPPIO_KERNELS_CPU_MOMENTS_INL_H_
#else
#define DOPPIO_KERNELS_CPU_MOMENTS_INL_H_
#endif

#include <algorithm>
#include <cmath>

#include "doppio/base/integers.h"
#include "doppio/kernels/cpu/fold-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// Values are summed in blocks, as floats, and as differences from the block's pivot: the mean of at
// least its first 32nd. That needs one pass, and bounds what the variance can lose by cancellation
// to five bits. This class adds the blocks up in double precision.
class Moments {
 public:
  void Add(int64_t count, float pivot, float differences, float squares) {
    if (count_ == 0) pivot_ = pivot;
    const auto weight = static_cast<double>(count);
    const double offset = pivot - pivot_;
    count_ += weight;
    differences_ += differences + weight * offset;
    squares_ += squares + offset * (2.0 * differences + weight * offset);
  }

  // Both are 0 for no values.
  double mean() const { return pivot_ + Average(differences_); }
  double variance() const {
    const double offset = Average(differences_);
    return std::max(Average(squares_) - offset * offset, 0.0);
  }

 private:
  double Average(double total) const { return total * (1 / std::max(count_, 1.0)); }

  double count_ = 0;
  double pivot_ = 0;
  double differences_ = 0;
  double squares_ = 0;
};

struct BlockSums {
  float pivot;
  float differences;
  float squares;
};

inline constexpr int64_t kMomentsBlock = 128 * kLanes;

// Of a run of 1 to `kMomentsBlock` values.
HWY_INLINE BlockSums SumBlock(int64_t count, const float* x) {
  const int64_t sample = std::min<int64_t>(count, 4 * kLanes);
  const float pivot = SumRun<AddValues>(sample, x) * (1 / static_cast<float>(sample));
  Vector differences = hn::Zero(kFloats);
  Vector squares = hn::Zero(kFloats);
  int64_t done = 0;
  // Two vectors a step halve the chains of dependent additions.
  for (; done + 2 * kLanes <= count; done += 2 * kLanes) {
    const Vector a = hn::Sub(Whole::Load(x + done), Splat(pivot));
    const Vector b = hn::Sub(Whole::Load(x + done + kLanes), Splat(pivot));
    differences = hn::Add(differences, hn::Add(a, b));
    squares = hn::Add(squares, hn::MulAdd(a, a, hn::Mul(b, b)));
  }
  ForEachVector(count - done, [&](int64_t i, auto lanes) {
    const Vector a = hn::Sub(lanes.Load(x + done + i, pivot), Splat(pivot));
    differences = hn::Add(differences, a);
    squares = hn::MulAdd(a, a, squares);
  });
  return {pivot, SumOf(differences), SumOf(squares)};
}

inline void AddRun(int64_t count, const float* x, Moments& moments) {
  for (int64_t done = 0; done < count; done += kMomentsBlock) {
    const int64_t length = std::min(count - done, kMomentsBlock);
    const BlockSums sums = SumBlock(length, x + done);
    moments.Add(length, sums.pivot, sums.differences, sums.squares);
  }
}

// The moments of a few consecutive rows. Short rows are taken together, so that their divisions and
// square roots fill vectors.
struct RowMoments {
  static constexpr int64_t kMaxRows = 16;
  // As many as the first-level cache will still hold when they are used.
  static int64_t RowsFor(int64_t length) {
    return std::clamp<int64_t>(2048 / std::max<int64_t>(length, 1), 1, kMaxRows);
  }

  void Measure(int64_t rows, int64_t length, const float* x) {
    if (length == 0 || length > kMomentsBlock) {
      for (int64_t row = 0; row < rows; ++row) {
        Moments moments;
        AddRun(length, x + row * length, moments);
        mean[row] = moments.mean();
        variance[row] = moments.variance();
      }
      return;
    }
    BlockSums sums[kMaxRows];
    for (int64_t row = 0; row < rows; ++row) sums[row] = SumBlock(length, x + row * length);
    const double share = 1 / static_cast<double>(length);
    for (int64_t row = 0; row < rows; ++row) {
      const double offset = sums[row].differences * share;
      mean[row] = sums[row].pivot + offset;
      variance[row] = std::max(sums[row].squares * share - offset * offset, 0.0);
    }
  }

  void Invert(int64_t rows, float epsilon) {
    for (int64_t row = 0; row < rows; ++row) {
      deviation[row] = std::sqrt(variance[row] + epsilon);
      inverse_deviation[row] = 1 / deviation[row];
    }
  }

  double mean[kMaxRows];
  double variance[kMaxRows];
  double deviation[kMaxRows];
  double inverse_deviation[kMaxRows];
};

// The sums for `Moments` of each column of one block of rows.
class ColumnSums {
 public:
  static constexpr int64_t kMaxRows = 256;
  static int64_t FloatsFor(int64_t columns) { return 3 * RoundUp(columns, kLanes); }

  ColumnSums(int64_t rows, int64_t columns, float* memory)
      : rows_(rows),
        columns_(columns),
        pivots_(memory),
        differences_(pivots_ + RoundUp(columns, kLanes)),
        squares_(differences_ + RoundUp(columns, kLanes)) {}

  void Measure(const float* x) const {
    const int64_t sample = std::min(rows_, kRowsAtOnce);
    ForEachVector(columns_, [&](int64_t c, auto lanes) {
      Vector sum = hn::Zero(kFloats);
      for (int64_t row = 0; row < sample; ++row) {
        sum = hn::Add(sum, lanes.Load(x + row * columns_ + c));
      }
      Whole::Store(hn::Div(sum, Splat(static_cast<float>(sample))), pivots_ + c);
      Whole::Store(hn::Zero(kFloats), differences_ + c);
      Whole::Store(hn::Zero(kFloats), squares_ + c);
    });
    int64_t row = 0;
    for (; row + kRowsAtOnce <= rows_; row += kRowsAtOnce) AddRows(kRowsAtOnce, x + row * columns_);
    if (row < rows_) AddRows(rows_ - row, x + row * columns_);
  }

  void AddTo(Moments& moments, int64_t column) const {
    moments.Add(rows_, pivots_[column], differences_[column], squares_[column]);
  }

 private:
  static constexpr int64_t kRowsAtOnce = 8;

  HWY_INLINE void AddRows(int64_t rows, const float* x) const {
    ForEachVector(columns_, [&](int64_t c, auto lanes) {
      const Vector pivot = Whole::Load(pivots_ + c);
      Vector differences = hn::Zero(kFloats);
      Vector squares = hn::Zero(kFloats);
      for (int64_t row = 0; row < rows; ++row) {
        const Vector difference = hn::Sub(lanes.Load(x + row * columns_ + c), pivot);
        differences = hn::Add(differences, difference);
        squares = hn::MulAdd(difference, difference, squares);
      }
      Whole::Store(hn::Add(Whole::Load(differences_ + c), differences), differences_ + c);
      Whole::Store(hn::Add(Whole::Load(squares_ + c), squares), squares_ + c);
    });
  }

  int64_t rows_;
  int64_t columns_;
  float* pivots_;
  float* differences_;
  float* squares_;
};

// (x - center) * scale + shift. Subtracting first keeps the digits that a large mean would take.
struct Standardizer {
  Standardizer(double mean, double inverse_deviation, float gamma, float beta)
      : center(static_cast<float>(mean)),
        scale(static_cast<float>(inverse_deviation * gamma)),
        shift(static_cast<float>(beta + (center - mean) * scale)) {}

  HWY_INLINE Vector operator()(Vector x) const {
    return hn::MulAdd(hn::Sub(x, Splat(center)), Splat(scale), Splat(shift));
  }

  float center;
  float scale;
  float shift;
};

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_MOMENTS_INL_H_
