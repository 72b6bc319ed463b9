#include <algorithm>
#include <cstring>
#include <limits>

#include "doppio/kernels/cpu/register.h"
#include "doppio/kernels/embedding.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/quantize_rows.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// NaNs do not count.
HWY_INLINE ValueRange RangeOfRow(int64_t count, const float* x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Vector low = Splat(kInfinity);
  Vector high = Splat(-kInfinity);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    const Vector value = lanes.Load(x + i, std::numeric_limits<float>::quiet_NaN());
    low = hn::IfThenElse(hn::Lt(value, low), value, low);
    high = hn::IfThenElse(hn::Gt(value, high), value, high);
  });
  const ValueRange range = {MinOf(low), MaxOf(high)};
  return range.low <= range.high ? range : ValueRange{};
}

// Stores codes of `kBits` bits that each have a byte of `codes`, by joining neighbors.
template <int kBits, typename Bytes>
HWY_INLINE void StorePacked(Bytes bytes, hn::Vec<Bytes> codes, uint8_t* y) {
  if constexpr (kBits == 8) {
    hn::StoreU(codes, bytes, y);
  } else {
    const auto pairs = hn::BitCast(hn::Repartition<uint16_t, Bytes>(), codes);
    const hn::Half<Bytes> half;
    StorePacked<2 * kBits>(
        half, hn::TruncateTo(half, hn::Or(pairs, hn::ShiftRight<8 - kBits>(pairs))), y);
  }
}

template <int kBits, typename D>
HWY_INLINE void WriteCodes(D d, RowQuantizer quantizer, RowScaling scaling, int64_t columns,
                           const float* x, uint8_t* y) {
  if constexpr (hn::MaxLanes(D()) > 1) {
    if (columns >= kLanes) {
      const hn::Rebind<uint8_t, D> bytes;
      // The last vector overlaps the one before, so that nothing past a row is touched.
      for (int64_t next = 0; next < columns; next += kLanes) {
        const uint64_t i = std::min(next, columns - kLanes);
        const auto steps = hn::Mul(hn::Sub(hn::LoadU(d, x + i), Splat(scaling.bias)),
                                   Splat(scaling.inverse_scale));
        const auto held = hn::IfThenElseZero(hn::Gt(steps, hn::Zero(d)),
                                             hn::Min(steps, Splat(quantizer.top_code())));
        // Adding 2^23 rounds to a whole number, and leaves it in the lowest bits.
        const auto codes = hn::BitCast(hn::RebindToUnsigned<D>(), hn::Add(held, Splat(0x1p23F)));
        StorePacked<kBits>(bytes, hn::TruncateTo(bytes, codes), y + i * kBits / 8);
      }
      return;
    }
  }
  for (const float* const end = x + columns; x < end;) {
    int byte = 0;
    for (int shift = 0; shift < 8; shift += kBits) byte |= quantizer.CodeOf(*x++, scaling) << shift;
    *y++ = static_cast<uint8_t>(byte);
  }
}

template <typename Real>
void WriteScaling(RowScaling scaling, uint8_t* y) {
  const Real pair[] = {static_cast<Real>(scaling.scale), static_cast<Real>(scaling.bias)};
  std::memcpy(y, pair, sizeof(pair));
}

template <int kBits>
KernelStatus QuantizeToBits(Context& context, RowQuantizer quantizer, int64_t rows, int64_t columns,
                            const float* x, const ValueRange* ranges, uint8_t* y) {
  const int64_t code_bytes = columns * kBits / 8;
  const int64_t row_bytes = code_bytes + quantizer.format.scale_and_bias_bytes();
  context.threads().ParallelFor(rows, 2 * columns, [=](int64_t begin, int64_t end) {
    // A row's scaling is one long chain of dependent steps, so several rows take each together.
    constexpr int64_t kTile = 8;
    ValueRange found[kTile];
    RowScaling scalings[kTile];
    for (; begin < end; begin += kTile) {
      const int64_t count = std::min(kTile, end - begin);
      for (int64_t i = 0; i < count; ++i) {
        found[i] =
            ranges != nullptr ? ranges[begin + i] : RangeOfRow(columns, x + (begin + i) * columns);
      }
      for (int64_t i = 0; i < count; ++i) scalings[i] = quantizer.ScalingFor(found[i]);
      for (int64_t i = 0; i < count; ++i) {
        uint8_t* const row = y + (begin + i) * row_bytes;
        WriteCodes<kBits>(kFloats, quantizer, scalings[i], columns, x + (begin + i) * columns, row);
        if (quantizer.format.half_scales) {
          WriteScaling<Half>(scalings[i], row + code_bytes);
        } else {
          WriteScaling<float>(scalings[i], row + code_bytes);
        }
      }
    }
  });
  return KernelStatus::kOk;
}

KernelStatus QuantizeRows(Context& context, RowQuantizer quantizer, int64_t rows, int64_t columns,
                          const float* x, const ValueRange* ranges, uint8_t* y) {
  auto* quantize = &QuantizeToBits<8>;
  if (quantizer.format.bits == 4) quantize = &QuantizeToBits<4>;
  if (quantizer.format.bits == 2) quantize = &QuantizeToBits<2>;
  return quantize(context, quantizer, rows, columns, x, ranges, y);
}

}  // namespace

void RegisterQuantizeRows(KernelTable& table) { table.Add(quantize_rows, &QuantizeRows); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(QuantizeRows)
#endif
