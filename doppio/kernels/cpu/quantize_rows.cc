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
ValueRange RangeOfRow(int64_t count, const float* x) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Vector low = Splat(kInfinity);
  Vector high = Splat(-kInfinity);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    const Vector value = lanes.Load(x + i, std::numeric_limits<float>::quiet_NaN());
    low = hn::IfThenElse(hn::Lt(value, low), value, low);
    high = hn::IfThenElse(hn::Gt(value, high), value, high);
  });
  const ValueRange range = {hn::GetLane(hn::MinOfLanes(kFloats, low)), MaxOf(high)};
  return range.low <= range.high ? range : ValueRange{};
}

// Writes a byte for each value, in whole vectors. A NaN gets the code 0.
void FindCodes(int64_t count, const float* x, RowScaling scaling, float top_code, uint8_t* codes) {
  const hn::Rebind<uint8_t, Floats> bytes;
  ForEachVector(count, [&](int64_t i, auto lanes) {
    const Vector steps =
        hn::Mul(hn::Sub(lanes.Load(x + i), Splat(scaling.bias)), Splat(scaling.inverse_scale));
    const Vector held =
        hn::IfThenElseZero(hn::Gt(steps, hn::Zero(kFloats)), hn::Min(steps, Splat(top_code)));
    hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(hn::RebindToSigned<Floats>(), hn::Round(held))),
               bytes, codes + i);
  });
}

// Joins neighboring codes of `bits` bits each, in place, and so halves their number.
void JoinCodePairs(int64_t count, int bits, uint8_t* codes) {
  const hn::ScalableTag<uint16_t> pairs;
  const hn::RebindToSigned<decltype(pairs)> signed_pairs;
  const hn::Rebind<uint8_t, decltype(pairs)> bytes;
  for (int64_t i = 0; i < count / 2; i += hn::MaxLanes(pairs)) {
    uint16_t lanes[hn::MaxLanes(pairs)];
    std::memcpy(lanes, codes + 2 * i, sizeof(lanes));
    const auto pair = hn::LoadU(pairs, lanes);
    const auto joined =
        hn::And(hn::Or(pair, hn::ShiftRightSame(pair, 8 - bits)), hn::Set(pairs, 0xff));
    hn::StoreU(hn::DemoteTo(bytes, hn::BitCast(signed_pairs, joined)), bytes, codes + i);
  }
}

void QuantizeRange(RowQuantizer quantizer, int64_t rows, int64_t columns, const float* x,
                   const ValueRange* ranges, uint8_t* y) {
  constexpr int64_t kBlock = 512;
  HWY_ALIGN uint8_t codes[kBlock] = {};
  const int bits = quantizer.format.bits;
  for (int64_t row = 0; row < rows; ++row, x += columns) {
    const RowScaling scaling =
        quantizer.ScalingFor(ranges != nullptr ? ranges[row] : RangeOfRow(columns, x));
    for (int64_t column = 0; column < columns; column += kBlock) {
      int64_t count = std::min(kBlock, columns - column);
      FindCodes(count, x + column, scaling, quantizer.top_code(), codes);
      for (int joined_bits = bits; joined_bits < 8; joined_bits *= 2, count /= 2) {
        JoinCodePairs(count, joined_bits, codes);
      }
      y = std::copy_n(codes, count, y);
    }
    if (quantizer.format.half_scales) {
      const Half pair[] = {Half(scaling.scale), Half(scaling.bias)};
      std::memcpy(y, pair, sizeof(pair));
    } else {
      const float pair[] = {scaling.scale, scaling.bias};
      std::memcpy(y, pair, sizeof(pair));
    }
    y += quantizer.format.scale_and_bias_bytes();
  }
}

KernelStatus QuantizeRows(Context& context, RowQuantizer quantizer, int64_t rows, int64_t columns,
                          const float* x, const ValueRange* ranges, uint8_t* y) {
  const int64_t row_bytes =
      columns * quantizer.format.bits / 8 + quantizer.format.scale_and_bias_bytes();
  context.threads().ParallelFor(rows, 2 * columns, [&](int64_t begin, int64_t end) {
    QuantizeRange(quantizer, end - begin, columns, x + begin * columns,
                  ranges != nullptr ? ranges + begin : nullptr, y + begin * row_bytes);
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterQuantizeRows(KernelTable& table) { table.Add(quantize_rows, &QuantizeRows); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(QuantizeRows)
#endif
