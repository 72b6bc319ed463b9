// How the rows of an embedding table are stored.

#ifndef DOPPIO_KERNELS_ROW_FORMAT_H_
#define DOPPIO_KERNELS_ROW_FORMAT_H_

#include <cmath>
#include <cstdint>
#include <cstring>

#include "doppio/base/integers.h"
#include "doppio/context/half.h"

namespace doppio::kernels {

inline constexpr int kFloatBits = 32;
inline constexpr int kHalfBits = 16;

// Elements of 8, 4 or 2 bits are codes, packed from a byte's low end. A code stands for
// `scale * code + bias`, where each row has a scale and a bias of its own: halves, below 8 bits.
struct RowFormat {
  DOPPIO_HOST_DEVICE constexpr int scale_and_bias_bytes() const { return half_scales ? 4 : 8; }

  int bits = kFloatBits;
  bool half_scales = false;
};

struct RowTable {
  RowFormat format;
  int64_t rows = 0;
  int64_t columns = 0;
  const uint8_t* elements = nullptr;
  int64_t row_bytes = 0;            // From one row's elements to the next's.
  const uint8_t* scales = nullptr;  // The first row's scale and bias, if it has codes.
  int64_t scale_bytes = 0;          // From one row's scale to the next's.
};

// Fused rows have any length, so nothing in them is aligned.
template <typename T>
DOPPIO_HOST_DEVICE T ReadUnaligned(const uint8_t* bytes) {
  T value;
  memcpy(&value, bytes, sizeof(T));
  return value;
}

// A row's element or code.
template <int kBits>
DOPPIO_HOST_DEVICE float ReadElement(const uint8_t* row, int64_t column) {
  const uint8_t* const first = row + column * kBits / 8;
  if constexpr (kBits == kFloatBits) {
    return ReadUnaligned<float>(first);
  } else if constexpr (kBits == kHalfBits) {
    return Half::FromBits(ReadUnaligned<uint16_t>(first));
  } else {
    return static_cast<float>(*first >> (column * kBits % 8) & ((1 << kBits) - 1));
  }
}

struct ValueRange {
  float low = 0;
  float high = 0;
};

// A value's code is `(value - bias) * inverse_scale`, rounded.
struct RowScaling {
  float scale = 1;
  float bias = 0;
  float inverse_scale = 1;
};

// Makes fused rows: codes, then scale and bias. Fewer `code_bits` than the format's make a "fake"
// row, which has the values of a narrow format in the layout of a wide one.
struct RowQuantizer {
  DOPPIO_HOST_DEVICE float top_code() const { return static_cast<float>((1 << code_bits) - 1); }

  // A NaN gets the code 0.
  DOPPIO_HOST_DEVICE int CodeOf(float value, RowScaling scaling) const {
    const float steps = (value - scaling.bias) * scaling.inverse_scale;
    return steps > 0 ? static_cast<int>(rintf(steps < top_code() ? steps : top_code())) : 0;
  }

  DOPPIO_HOST_DEVICE RowScaling ScalingFor(ValueRange range) const {
    const bool is_fake = code_bits != format.bits;
    if (!format.half_scales && !is_fake) {
      constexpr float kLeastWidth = 1e-8F;
      const float width = range.high - range.low;
      return {width / top_code(), range.low, top_code() / (width + kLeastWidth)};
    }
    // Codes are chosen for the rounded numbers that will decode them.
    const float bias = Half(range.low);
    const float width = range.high - bias;
    const float scale = width == 0 ? 1 : static_cast<float>(Half(width / top_code()));
    if (scale != 0) return {scale, bias, 1 / scale};
    return {is_fake ? scale : 1, bias, 0};
  }

  RowFormat format;
  int code_bits = 8;
};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_ROW_FORMAT_H_
