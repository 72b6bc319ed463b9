// What element-wise operators with two inputs compute, for one element on any device.
//
// A functor takes floats, unless it has `kTypes`. Its members are its parameters.

#ifndef DOPPIO_KERNELS_BINARY_FUNCTORS_H_
#define DOPPIO_KERNELS_BINARY_FUNCTORS_H_

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "doppio/base/integers.h"
#include "doppio/context/dtype.h"

namespace doppio::kernels::fn {

// Integers as unsigned ones, so that overflow wraps round.
template <typename T>
DOPPIO_HOST_DEVICE auto Wrapping(T value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<std::make_unsigned_t<T>>(value);
  } else {
    return value;
  }
}

struct Add {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) + Wrapping(b));
  }
};

struct Sub {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) - Wrapping(b));
  }
};

struct Mul {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(Wrapping(a) * Wrapping(b));
  }
};

// Integers round toward zero. The kernel reports an integer division by zero.
struct Div {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    if constexpr (std::is_integral_v<T>) {
      if (Wrapping(b) + 1 < 2) return Mul()(a, b);  // Dividing by 0 or -1 could trap.
    }
    // Exact for 32 bits, and quicker than integer division.
    using Quotient = std::conditional_t<std::is_same_v<T, int32_t>, double, T>;
    return static_cast<T>(static_cast<Quotient>(a) / static_cast<Quotient>(b));
  }
};

struct Pow {
  DOPPIO_HOST_DEVICE float operator()(float a, float b) const { return std::pow(a, b); }
};

// As in Caffe2, only a NaN in the first operand is kept.
struct Max {
  DOPPIO_HOST_DEVICE float operator()(float a, float b) const { return a < b ? b : a; }
};

struct Min {
  DOPPIO_HOST_DEVICE float operator()(float a, float b) const { return b < a ? b : a; }
};

struct PRelu {
  DOPPIO_HOST_DEVICE float operator()(float x, float slope) const { return x > 0 ? x : x * slope; }
};

struct Gate {
  DOPPIO_HOST_DEVICE float operator()(float x, float gate) const {
    return x * (1 / (1 + std::exp(-gate)));
  }
};

struct Comparison {
  static constexpr DTypeSet kTypes = kNumberTypes | DType::kBool;
};

struct Equal : Comparison {
  template <typename T>
  DOPPIO_HOST_DEVICE bool operator()(T a, T b) const {
    return a == b;
  }
};

struct NotEqual : Comparison {
  template <typename T>
  DOPPIO_HOST_DEVICE bool operator()(T a, T b) const {
    return a != b;
  }
};

struct Less : Comparison {
  template <typename T>
  DOPPIO_HOST_DEVICE bool operator()(T a, T b) const {
    return a < b;
  }
};

struct LessOrEqual : Comparison {
  template <typename T>
  DOPPIO_HOST_DEVICE bool operator()(T a, T b) const {
    return a <= b;
  }
};

struct Greater : Comparison {
  template <typename T>
  DOPPIO_HOST_DEVICE bool operator()(T a, T b) const {
    return a > b;
  }
};

struct GreaterOrEqual : Comparison {
  template <typename T>
  DOPPIO_HOST_DEVICE bool operator()(T a, T b) const {
    return a >= b;
  }
};

struct Bitwise {
  static constexpr DTypeSet kTypes = kIndexTypes | DType::kBool;
};

struct And : Bitwise {
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a & b);
  }
};

struct Or : Bitwise {
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a | b);
  }
};

struct Xor : Bitwise {
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T a, T b) const {
    return static_cast<T>(a ^ b);
  }
};

}  // namespace doppio::kernels::fn

#endif  // DOPPIO_KERNELS_BINARY_FUNCTORS_H_
