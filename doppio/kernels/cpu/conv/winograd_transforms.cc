// Toom-Cook evaluation and interpolation at the points 0, ±a, ±b, ... and infinity, in that order.
// Pairs of opposite points share their even and odd parts, which halves the arithmetic.

#include "doppio/kernels/cpu/conv/winograd_transforms.h"

#include <array>
#include <iterator>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/conv/winograd_transforms.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/conv/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// The constants for so many points.
template <int kPoints>
struct ToomCook {
  static constexpr int kPairs = kPoints / 2 - 1;

  constexpr ToomCook() {
    // For six points, 3/4 and 3/2 give a third of the error of the usual 1 and 2.
    constexpr double kRoots[3][3] = {{1}, {0.75, 1.5}, {0.5, 1, 2}};
    const auto& roots = kRoots[kPairs - 1];
    for (int skipped = 0; skipped <= kPairs; ++skipped) {
      double product[kPairs + 2] = {1};
      const double own = skipped < kPairs ? roots[skipped] * roots[skipped] : 0;
      double divisor = skipped < kPairs ? 2 * own : 1;
      for (int pair = 0; pair < kPairs; ++pair) {
        if (pair == skipped) continue;
        const double square = roots[pair] * roots[pair];
        for (int k = kPairs; k >= 0; --k)
          product[k] = (k > 0 ? product[k - 1] : 0) - square * product[k];
        divisor *= own - square;
      }
      for (int k = 0; k <= kPairs; ++k) vanishing[skipped][k] = static_cast<float>(product[k]);
      weight[skipped] = static_cast<float>(1 / divisor);
    }
    for (int pair = 0; pair < kPairs; ++pair) {
      double value = 1;
      for (int k = 0; k < kPoints; ++k, value *= roots[pair])
        power[pair][k] = static_cast<float>(value);
    }
  }

  float power[kPairs][kPoints] = {};
  // The monic polynomial in x^2 that is 0 at every pair but this one. The last skips none.
  float vanishing[kPairs + 1][kPairs + 1] = {};
  // Lagrange's factor for each pair, and last for the point 0.
  float weight[kPairs + 1] = {};
};

template <int kPoints>
constexpr ToomCook<kPoints> kToomCook;

// Both fold away for a constant factor of 1.
HWY_INLINE Vector Times(float factor, Vector value) {
  return factor == 1 ? value : hn::Mul(Splat(factor), value);
}
HWY_INLINE Vector PlusTimes(Vector sum, float factor, Vector value) {
  return factor == 1 ? hn::Add(sum, value) : hn::MulAdd(Splat(factor), value, sum);
}

template <int kPoints, int kTaps>
HWY_INLINE void TransformFilterLine(const Vector (&taps)[kTaps], Vector (&out)[kPoints]) {
  constexpr auto& kTable = kToomCook<kPoints>;
  out[0] = Times(kTable.weight[kTable.kPairs], taps[0]);
  out[kPoints - 1] = taps[kTaps - 1];
  DOPPIO_UNROLLED for (int pair = 0; pair < kTable.kPairs; ++pair) {
    Vector parts[2] = {taps[0], Times(kTable.power[pair][1], taps[1])};
    DOPPIO_UNROLLED for (int k = 2; k < kTaps; ++k) {
      parts[k % 2] = PlusTimes(parts[k % 2], kTable.power[pair][k], taps[k]);
    }
    out[2 * pair + 1] = Times(kTable.weight[pair], hn::Add(parts[0], parts[1]));
    out[2 * pair + 2] = Times(kTable.weight[pair], hn::Sub(parts[0], parts[1]));
  }
}

template <int kPoints>
HWY_INLINE HWY_FLATTEN void TransformInputLine(const Vector (&in)[kPoints],
                                               Vector (&out)[kPoints]) {
  constexpr auto& kTable = kToomCook<kPoints>;
  // Applies a polynomial's coefficients to every other input.
  const auto apply = [&](int polynomial, int degree, int first) {
    Vector sum = in[first + 2 * degree];
    DOPPIO_UNROLLED for (int k = 0; k < degree; ++k) {
      sum = PlusTimes(sum, kToomCook<kPoints>.vanishing[polynomial][k], in[first + 2 * k]);
    }
    return sum;
  };
  out[0] = apply(kTable.kPairs, kTable.kPairs, 0);
  out[kPoints - 1] = apply(kTable.kPairs, kTable.kPairs, 1);
  DOPPIO_UNROLLED for (int pair = 0; pair < kTable.kPairs; ++pair) {
    const Vector odd = apply(pair, kTable.kPairs - 1, 1);
    const Vector even = apply(pair, kTable.kPairs - 1, 2);
    out[2 * pair + 1] = PlusTimes(even, kTable.power[pair][1], odd);
    out[2 * pair + 2] = hn::NegMulAdd(Splat(kTable.power[pair][1]), odd, even);
  }
}

template <int kPoints, int kOutputs>
HWY_INLINE void TransformOutputLine(const Vector (&in)[kPoints], Vector (&out)[kOutputs]) {
  constexpr auto& kTable = kToomCook<kPoints>;
  DOPPIO_UNROLLED for (int pair = 0; pair < kTable.kPairs; ++pair) {
    const Vector parts[2] = {hn::Add(in[2 * pair + 1], in[2 * pair + 2]),
                             hn::Sub(in[2 * pair + 1], in[2 * pair + 2])};
    DOPPIO_UNROLLED for (int k = 0; k < kOutputs; ++k) {
      const float factor = kTable.power[pair][k];
      if (pair > 0) {
        out[k] = PlusTimes(out[k], factor, parts[k % 2]);
      } else if (k == 0 || k == kOutputs - 1) {
        out[k] = PlusTimes(in[k == 0 ? 0 : kPoints - 1], factor, parts[k % 2]);
      } else {
        out[k] = Times(factor, parts[k % 2]);
      }
    }
  }
}

// Applies `line` to the columns of a square, and then to the first `rows` rows of the result.
template <int kIn, int kOut, typename Load, typename Line, typename Store>
HWY_INLINE HWY_FLATTEN void TransformSquare(const Load& load, const Line& line, const Store& store,
                                            int rows = kOut) {
  Vector half[kOut][kIn];
#pragma GCC unroll 1
  for (int column = 0; column < kIn; ++column) {
    Vector in[kIn];
    Vector out[kOut];
    DOPPIO_UNROLLED for (int row = 0; row < kIn; ++row) in[row] = load(row, column);
    line(in, out);
    DOPPIO_UNROLLED for (int row = 0; row < kOut; ++row) half[row][column] = out[row];
  }
#pragma GCC unroll 1
  for (int row = 0; row < rows; ++row) {
    Vector out[kOut];
    line(half[row], out);
    DOPPIO_UNROLLED for (int column = 0; column < kOut; ++column) store(out[column], row, column);
  }
}

template <int kPoints, int kTaps>
void TransformFilter(const float* taps, int width, float* to, int64_t stride) {
  for (int i = 0; i < width; i += kLanes) {
    TransformSquare<kTaps, kPoints>(
        [&](int row, int column) { return Whole::Load(taps + (row * kTaps + column) * width + i); },
        [](const auto& in, auto& out) { TransformFilterLine(in, out); },
        [&](Vector value, int row, int column) {
          Whole::Store(value, to + (row * kPoints + column) * stride + i);
        });
  }
}

template <int kPoints>
void TransformInput(const float* const* pixels, int64_t channels, float* to, int64_t stride) {
  ForEachVector(channels, [=](int64_t i, auto lanes) {
    TransformSquare<kPoints, kPoints>(
        [&](int row, int column) { return lanes.Load(pixels[row * kPoints + column] + i); },
        [](const auto& in, auto& out) { TransformInputLine(in, out); },
        [&](Vector value, int row, int column) {
          Whole::Store(value, to + (row * kPoints + column) * stride + i);
        });
  });
}

// Along each axis, every input reaches the first, the second or the last point, and from there
// every channel. Every tap reaches the second point.
template <int kPoints>
HWY_INLINE bool CameFromFiniteValues(const float* products, int64_t stride, int channels) {
  Vector poison = Splat(0);  // 0 times x is 0, unless x is infinite or NaN.
  const auto add = [&](int row, int column, int channel) {
    const Vector product = Whole::Load(products + (row * kPoints + column) * stride + channel);
    poison = hn::Or(poison, hn::Mul(product, Splat(0)));
  };
  constexpr int kWitnesses[] = {0, 1, kPoints - 1};
  DOPPIO_UNROLLED for (const int row : kWitnesses) {
    DOPPIO_UNROLLED for (const int column : kWitnesses) add(row, column, 0);
  }
  for (int channel = kLanes; channel < channels; channel += kLanes) add(1, 1, channel);
  return hn::AllTrue(kFloats, hn::Eq(poison, Splat(0)));
}

template <int kPoints, int kOutputs>
bool TransformOutput(const float* products, int64_t stride, const WinogradTarget& given) {
  if (!CameFromFiniteValues<kPoints>(products, stride, given.channels)) return false;
  const WinogradTarget target = given;  // Stores could alias the original.
  ForEachVector(target.channels, [&](int64_t i, auto lanes) {
    const ChannelWriter writer(target.epilogue, i, lanes, target.y);
    TransformSquare<kPoints, kOutputs>(
        [&](int row, int column) {
          return Whole::Load(products + (row * kPoints + column) * stride + i);
        },
        [](const auto& in, auto& out) { TransformOutputLine(in, out); },
        [&](Vector value, int row, int column) {
          if (column >= target.columns) return;
          writer.Write(value, row * target.row_stride + column * target.pixel_stride);
        },
        target.rows);
  });
  return true;
}

template <size_t kIndex = 0>
WinogradTransforms TransformsFor(WinogradForm form) {
  constexpr WinogradForm kForm = kWinogradForms[kIndex];
  constexpr int kPoints = kForm.outputs + kForm.taps - 1;
  if constexpr (kIndex + 1 < std::size(kWinogradForms)) {
    if (form.outputs != kForm.outputs || form.taps != kForm.taps) {
      return TransformsFor<kIndex + 1>(form);
    }
  }
  return {&TransformFilter<kPoints, kForm.taps>, &TransformInput<kPoints>,
          &TransformOutput<kPoints, kForm.outputs>};
}

const WinogradRoutines& GetWinogradRoutines() {
  static constexpr WinogradRoutines kRoutines = {&TransformsFor<>};
  return kRoutines;
}

}  // namespace

void RegisterWinograd(KernelTable& table) { table.Add(winograd_routines, &GetWinogradRoutines); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Winograd)
#endif
