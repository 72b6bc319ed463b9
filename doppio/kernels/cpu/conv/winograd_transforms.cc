// Toom-Cook evaluation and interpolation at the points 0, ±a, ±b, ... and infinity, in that order.
// Pairs of opposite points share their even and odd parts, which halves the arithmetic. An odd
// number of points has a single one after the pairs.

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
  static constexpr bool kHasSingle = kPoints % 2 != 0;
  static constexpr float kSingle = 2;
  static_assert(kPoints != 7, "it has no roots below");

  // From four points on. For six, 3/4 and 3/2 give a third of the error of the usual 1 and 2.
  static constexpr double Root(int pair) {
    constexpr double kRoots[][3] = {{1}, {0.75}, {0.75, 1.5}, {}, {0.5, 1, 2}};
    return pair < kPairs ? kRoots[kPoints - 4][pair] : kSingle;
  }

  // The value at `x` of the polynomial `vanishing[skipped]`.
  static constexpr double Vanishing(int skipped, double x) {
    double value = 1;
    for (int pair = 0; pair < kPairs; ++pair) {
      if (pair != skipped) value *= x * x - Root(pair) * Root(pair);
    }
    return value;
  }

  constexpr void ExpandVanishing(int skipped) {
    double product[kPairs + 2] = {1};
    for (int pair = 0; pair < kPairs; ++pair) {
      if (pair == skipped) continue;
      for (int k = kPairs; k >= 0; --k) {
        product[k] = (k > 0 ? product[k - 1] : 0) - Root(pair) * Root(pair) * product[k];
      }
    }
    for (int k = 0; k <= kPairs; ++k) vanishing[skipped][k] = static_cast<float>(product[k]);
  }

  constexpr ToomCook() {
    for (int pair = 0; pair <= kPairs; ++pair) {
      ExpandVanishing(pair);
      double value = 1;
      for (int k = 0; k < kPoints; ++k, value *= Root(pair)) {
        power[pair][k] = static_cast<float>(value);
      }
    }
    const auto inverse = [](double divisor) { return static_cast<float>(1 / divisor); };
    const auto beside_single = [](double point) { return kHasSingle ? point - kSingle : 1; };
    weight[0] = inverse(Vanishing(kPairs, 0) * beside_single(0));
    for (int pair = 0; pair < kPairs; ++pair) {
      const double divisor = 2 * Root(pair) * Root(pair) * Vanishing(pair, Root(pair));
      weight[2 * pair + 1] = inverse(divisor * beside_single(Root(pair)));
      weight[2 * pair + 2] = inverse(divisor * beside_single(-Root(pair)));
    }
    if constexpr (kHasSingle) weight[kPoints - 2] = inverse(kSingle * Vanishing(kPairs, kSingle));
  }

  float power[kPairs + 1][kPoints] = {};  // For each pair, and last for the single point.
  // The monic polynomial in x^2 that is 0 at every pair but this one. The last skips none.
  float vanishing[kPairs + 1][kPairs + 1] = {};
  // Lagrange's factor for each finite point.
  float weight[kPoints - 1] = {};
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
  out[0] = Times(kTable.weight[0], taps[0]);
  out[kPoints - 1] = taps[kTaps - 1];
  DOPPIO_UNROLLED for (int pair = 0; pair < kTable.kPairs; ++pair) {
    Vector parts[2] = {taps[0], Times(kTable.power[pair][1], taps[1])};
    DOPPIO_UNROLLED for (int k = 2; k < kTaps; ++k) {
      parts[k % 2] = PlusTimes(parts[k % 2], kTable.power[pair][k], taps[k]);
    }
    out[2 * pair + 1] = Times(kTable.weight[2 * pair + 1], hn::Add(parts[0], parts[1]));
    out[2 * pair + 2] = Times(kTable.weight[2 * pair + 2], hn::Sub(parts[0], parts[1]));
  }
  if constexpr (kTable.kHasSingle) {
    Vector sum = taps[0];
    DOPPIO_UNROLLED for (int k = 1; k < kTaps; ++k) {
      sum = PlusTimes(sum, kTable.power[kTable.kPairs][k], taps[k]);
    }
    out[kPoints - 2] = Times(kTable.weight[kPoints - 2], sum);
  }
}

// Applies the coefficients of one of the `vanishing` polynomials to every other input.
template <int kPoints>
HWY_INLINE Vector ApplyVanishing(int polynomial, const Vector* in) {
  constexpr auto& kTable = kToomCook<kPoints>;
  const int degree = polynomial < kTable.kPairs ? kTable.kPairs - 1 : kTable.kPairs;
  Vector sum = in[2 * degree];
  DOPPIO_UNROLLED for (int k = 0; k < degree; ++k) {
    sum = PlusTimes(sum, kTable.vanishing[polynomial][k], in[2 * k]);
  }
  return sum;
}

template <int kPoints>
HWY_INLINE HWY_FLATTEN void TransformInputLine(const Vector (&given)[kPoints],
                                               Vector (&out)[kPoints]) {
  constexpr auto& kTable = kToomCook<kPoints>;
  // All other points' polynomials have the factor x - single, so it is applied once.
  Vector in[kPoints / 2 * 2];
  DOPPIO_UNROLLED for (int k = 0; k < kPoints / 2 * 2; ++k) {
    in[k] = given[k];
    if constexpr (kTable.kHasSingle) in[k] = PlusTimes(given[k + 1], -kTable.kSingle, given[k]);
  }
  if constexpr (kTable.kHasSingle) {
    out[kPoints - 2] = ApplyVanishing<kPoints>(kTable.kPairs, given + 1);
  }
  out[0] = ApplyVanishing<kPoints>(kTable.kPairs, in);
  out[kPoints - 1] = ApplyVanishing<kPoints>(kTable.kPairs, in + 1);
  DOPPIO_UNROLLED for (int pair = 0; pair < kTable.kPairs; ++pair) {
    const Vector odd = ApplyVanishing<kPoints>(pair, in + 1);
    const Vector even = ApplyVanishing<kPoints>(pair, in + 2);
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
  if constexpr (kTable.kHasSingle) {
    DOPPIO_UNROLLED for (int k = 0; k < kOutputs; ++k) {
      out[k] = PlusTimes(out[k], kTable.power[kTable.kPairs][k], in[kPoints - 2]);
    }
  }
}

// Applies `line` to the columns of a square, and then to some rows of the result.
template <int kIn, int kOut, typename Load, typename Line, typename Store>
HWY_INLINE HWY_FLATTEN void TransformSquare(const Load& load_column, const Line& line,
                                            const Store& store_row, Inside rows = {0, kOut}) {
  Vector half[kOut][kIn];
#pragma GCC unroll 1
  for (int column = 0; column < kIn; ++column) {
    Vector in[kIn];
    Vector out[kOut];
    load_column(column, in);
    line(in, out);
    DOPPIO_UNROLLED for (int row = 0; row < kOut; ++row) half[row][column] = out[row];
  }
#pragma GCC unroll 1
  for (int row = rows.first; row < rows.last; ++row) {
    Vector out[kOut];
    line(half[row], out);
    store_row(row, out);
  }
}

template <int kCount>
HWY_INLINE void LoadLine(const float* from, int64_t stride, Vector (&line)[kCount]) {
  DOPPIO_UNROLLED for (int k = 0; k < kCount; ++k) line[k] = Whole::Load(from + k * stride);
}

template <int kPoints, int kTaps>
void TransformFilter(const float* taps, int width, float* const* to) {
  for (int i = 0; i < width; i += kLanes) {
    TransformSquare<kTaps, kPoints>(
        [&](int column, auto& in) { LoadLine(taps + column * width + i, kTaps * width, in); },
        [](const auto& in, auto& out) { TransformFilterLine(in, out); },
        [&](int row, const auto& out) {
          DOPPIO_UNROLLED for (int k = 0; k < kPoints; ++k) {
            Whole::Store(out[k], to[row * kPoints + k] + i);
          }
        });
  }
}

template <int kPoints, typename Lanes>
HWY_INLINE void LoadColumn(const float* x, const TilePixels& pixels, int column, Lanes lanes,
                           Vector (&line)[kPoints]) {
  const int64_t top = pixels.OffsetOf(0, column);
  const Inside rows = pixels.columns.Has(column) ? pixels.rows : Inside{0, 0};
  if (HWY_LIKELY(rows.count() == kPoints)) {
    const float* from = Opaque(x + top);
    DOPPIO_UNROLLED for (int k = 0; k < kPoints; ++k) {
      line[k] = lanes.Load(from + k * pixels.row_stride);
    }
    return;
  }
  DOPPIO_UNROLLED for (int k = 0; k < kPoints; ++k) {
    line[k] = rows.Has(k) ? lanes.Load(x + (top + k * pixels.row_stride)) : Splat(0);
  }
}

template <int kCount>
HWY_INLINE void StoreLine(const Vector (&line)[kCount], float* to, int64_t stride) {
  to = Opaque(to);
  DOPPIO_UNROLLED for (int k = 0; k < kCount; ++k) Whole::Store(line[k], to + k * stride);
}

template <int kPoints>
void GatherTile(const float* x, const TilePixels& given, float* to, int64_t stride) {
  const TilePixels pixels = given;  // Stores could alias the original.
  ForEachVector(pixels.channels, [&](int64_t i, auto lanes) {
#pragma GCC unroll 1
    for (int column = 0; column < kPoints; ++column) {
      Vector line[kPoints];
      LoadColumn(x + i, pixels, column, lanes, line);
      StoreLine(line, to + column * stride + i, kPoints * stride);
    }
  });
}

// Where one tile's points are, from those of the tile in slot 0.
template <int kPoints>
class PointOffsets {
 public:
  HWY_INLINE PointOffsets(const TileSlots& slots, int64_t slot_stride, int64_t point_stride) {
    DOPPIO_UNROLLED for (int row = 0; row < kPoints; ++row) {
      DOPPIO_UNROLLED for (int column = 0; column < kPoints; ++column) {
        offsets_[row][column] =
            (row * kPoints + column) * point_stride +
            slots[KindOfPoint(row, kPoints)][KindOfPoint(column, kPoints)] * slot_stride;
      }
    }
  }

  HWY_INLINE int64_t operator()(int row, int column) const { return offsets_[row][column]; }

 private:
  int64_t offsets_[kPoints][kPoints];
};

template <int kPoints>
void TransformInput(const float* x, const TilePixels& given, const TransformedTiles& tiles,
                    const TileSlots& slots, int64_t first) {
  const TilePixels pixels = given;  // Stores could alias the originals.
  const PointOffsets<kPoints> offset(slots, kLineFloats, tiles.point_stride);
  ForEachVector(pixels.channels, [&](int64_t i, auto lanes) {
    float* to = Opaque(tiles.At(first + i));
    TransformSquare<kPoints, kPoints>(
        [&](int column, auto& in) { LoadColumn(x + i, pixels, column, lanes, in); },
        [](const auto& in, auto& out) { TransformInputLine(in, out); },
        [&](int row, const auto& out) {
          DOPPIO_UNROLLED for (int k = 0; k < kPoints; ++k)
              Whole::Store(out[k], to + offset(row, k));
        });
  });
}

// Along each axis, every input reaches the first, the second or the last point, and from there
// every channel, unless no output needs it. Every tap reaches the second point.
template <int kPoints>
bool CameFromFiniteValues(const TileProducts& products) {
  Vector poison = Splat(0);  // 0 times x is 0, unless x is infinite or NaN.
  const auto add = [&](int row, int column, int channel) {
    const int slot = products.slots[KindOfPoint(row, kPoints)][KindOfPoint(column, kPoints)];
    const Vector product =
        Whole::Load(products.first + (row * kPoints + column) * products.point_stride +
                    slot * products.width + channel);
    poison = hn::Or(poison, hn::Mul(product, Splat(0)));
  };
  constexpr int kWitnesses[] = {0, 1, kPoints - 1};
  DOPPIO_UNROLLED for (const int row : kWitnesses) {
    DOPPIO_UNROLLED for (const int column : kWitnesses) add(row, column, 0);
  }
  for (int channel = kLanes; channel < products.width; channel += kLanes) add(1, 1, channel);
  return hn::AllTrue(kFloats, hn::Eq(poison, Splat(0)));
}

template <int kPoints, int kOutputs>
void TransformOutput(const TileProducts& products, int first, const Epilogue& epilogue,
                     const TilePixels& given, float* y) {
  const TilePixels pixels = given;  // Stores could alias the original.
  const PointOffsets<kPoints> offset(products.slots, products.width, products.point_stride);
  ForEachVector(pixels.channels, [&](int64_t i, auto lanes) {
    const ChannelWriter writer(epilogue, i, lanes, y);
    const float* from = Opaque(products.first + first + i);
    TransformSquare<kPoints, kOutputs>(
        [&](int column, auto& in) {
          DOPPIO_UNROLLED for (int k = 0; k < kPoints; ++k) {
            in[k] = Whole::Load(from + offset(k, column));
          }
        },
        [](const auto& in, auto& out) { TransformOutputLine(in, out); },
        [&](int row, const auto& out) {
          DOPPIO_UNROLLED for (int k = 0; k < kOutputs; ++k) {
            if (HWY_LIKELY(pixels.columns.Has(k))) writer.Write(out[k], pixels.OffsetOf(row, k));
          }
        },
        pixels.rows);
  });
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
  return {&TransformFilter<kPoints, kForm.taps>, &GatherTile<kPoints>, &TransformInput<kPoints>,
          &CameFromFiniteValues<kPoints>, &TransformOutput<kPoints, kForm.outputs>};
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
