// Mathematical functions of one element, in the form that binary_functors.h describes.

#ifndef DOPPIO_KERNELS_UNARY_FUNCTORS_H_
#define DOPPIO_KERNELS_UNARY_FUNCTORS_H_

#include <cmath>
#include <cstdint>

#include "doppio/kernels/binary_functors.h"

namespace doppio::kernels::fn {

struct Abs {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::abs(x); }
};

struct Ceil {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::ceil(x); }
};

struct Floor {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::floor(x); }
};

struct Cbrt {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::cbrt(x); }
};

struct Exp {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::exp(x); }
};

struct Log {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::log(x); }
};

struct Log1p {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::log1p(x); }
};

struct Erf {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::erf(x); }
};

struct Sin {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::sin(x); }
};

struct Cos {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::cos(x); }
};

struct Tan {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::tan(x); }
};

struct Asin {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::asin(x); }
};

struct Acos {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::acos(x); }
};

struct Atan {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::atan(x); }
};

struct Sinh {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::sinh(x); }
};

struct Cosh {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::cosh(x); }
};

struct Tanh {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::tanh(x); }
};

struct Sqr {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return x * x; }
};

struct Reciprocal {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return 1 / x; }
};

struct Rsqrt {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return 1 / std::sqrt(x); }
};

struct PowerOf {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::pow(x, exponent); }

  float exponent;
};

struct Sqrt {
  static constexpr DTypeSet kTypes = kRealTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return std::sqrt(x);
  }
};

struct Cube {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return Mul()(Mul()(x, x), x);
  }
};

struct Negative {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return static_cast<T>(-Wrapping(x));
  }
};

struct Sign {
  static constexpr DTypeSet kTypes = kNumberTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return static_cast<T>(static_cast<int>(x > 0) - static_cast<int>(x < 0));
  }
};

struct Scale {
  static constexpr DTypeSet kTypes = kRealTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return x * static_cast<T>(scale);
  }

  double scale;
};

struct Mod {
  static constexpr DTypeSet kTypes = kIndexTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    if (divisor == -1) return 0;  // The lowest integer would overflow.
    const int64_t rest = x % divisor;
    const bool flip = sign_of_divisor && rest != 0 && (rest < 0) != (divisor < 0);
    return static_cast<T>(flip ? rest + divisor : rest);
  }

  int64_t divisor;  // Not 0.
  bool sign_of_divisor;
};

struct Not {
  static constexpr DTypeSet kTypes = DType::kBool;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return !x;
  }
};

struct IsNan {
  static constexpr DTypeSet kTypes = kRealTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE uint8_t operator()(T x) const {
    return std::isnan(x) ? 1 : 0;
  }
};

struct ReplaceNan {
  static constexpr DTypeSet kTypes = kRealTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return std::isnan(x) ? value : x;
  }

  float value;
};

// A NaN stays.
struct Clip {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return Min()(Max()(x, low), high); }

  float low;
  float high;
};

struct Logit {
  DOPPIO_HOST_DEVICE float operator()(float x) const {
    const float p = Clip{margin, 1 - margin}(x);
    return std::log(p / (1 - p));
  }

  float margin;
};

}  // namespace doppio::kernels::fn

#endif  // DOPPIO_KERNELS_UNARY_FUNCTORS_H_
