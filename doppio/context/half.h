// IEEE 754 half precision, as a storage type. Arithmetic happens in float.

#ifndef DOPPIO_CONTEXT_HALF_H_
#define DOPPIO_CONTEXT_HALF_H_

#include <cstdint>
#include <cstring>

#include "doppio/base/integers.h"

namespace doppio {

class Half {
 public:
  Half() = default;

  // Rounds to nearest, ties to even.
  DOPPIO_HOST_DEVICE explicit Half(float value) {
    const uint32_t magnitude = BitsOf(value) & 0x7fffffffU;
    uint32_t rounded = 0;
    if (magnitude >= 0x47800000U) {  // At least 2^16, or not a number.
      rounded = magnitude > 0x7f800000U ? 0x7e00 : 0x7c00;
    } else if (magnitude < 0x38800000U) {  // Subnormal: adding 0.5 rounds at the right bit.
      rounded = BitsOf(FloatOf(magnitude) + 0.5F) - BitsOf(0.5F);
    } else {
      rounded = (magnitude - kExponentGap + 0xfffU + (magnitude >> 13 & 1U)) >> 13;
    }
    bits_ = static_cast<uint16_t>(rounded | (BitsOf(value) >> 16 & 0x8000U));
  }

  DOPPIO_HOST_DEVICE operator float() const {  // NOLINT(google-explicit-constructor): exact.
    const uint32_t magnitude = bits_ & 0x7fffU;
    uint32_t widened = (magnitude << 13) + kExponentGap;
    if (magnitude >= 0x7c00U) widened += kExponentGap;
    if (magnitude < 0x400U) widened = BitsOf(static_cast<float>(magnitude) * 0x1p-24F);
    return FloatOf(widened | (bits_ & 0x8000U) << 16);
  }

  DOPPIO_HOST_DEVICE static Half FromBits(uint16_t bits) {
    Half half{};
    half.bits_ = bits;
    return half;
  }
  DOPPIO_HOST_DEVICE uint16_t bits() const { return bits_; }

 private:
  static constexpr uint32_t kExponentGap = (127U - 15U) << 23;

  DOPPIO_HOST_DEVICE static uint32_t BitsOf(float value) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
  }
  DOPPIO_HOST_DEVICE static float FloatOf(uint32_t bits) {
    float value = 0;
    memcpy(&value, &bits, sizeof(value));
    return value;
  }

  uint16_t bits_;
};

}  // namespace doppio

#endif  // DOPPIO_CONTEXT_HALF_H_
