// Activation functions of one element, in the form that binary_functors.h describes.

#ifndef DOPPIO_KERNELS_ACTIVATION_FUNCTORS_H_
#define DOPPIO_KERNELS_ACTIVATION_FUNCTORS_H_

#include <cmath>

#include "doppio/kernels/unary_functors.h"

namespace doppio::kernels::fn {

struct Relu {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return Max()(x, 0); }
};

// Unlike `Relu`, it turns a NaN into 0.
struct PositivePart {
  static constexpr DTypeSet kTypes = kRealTypes | DType::kInt32;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return x > 0 ? x : 0;
  }
};

struct ThresholdedRelu {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return x > threshold ? x : 0; }

  float threshold;
};

struct LeakyRelu {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return PRelu()(x, slope); }

  float slope;
};

// With a scale, it is SELU.
struct Elu {
  DOPPIO_HOST_DEVICE float operator()(float x) const {
    return scale * (x < 0 ? alpha * std::expm1(x) : x);
  }

  float alpha;
  float scale;
};

struct Sigmoid {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return Gate()(1, x); }
};

struct HardSigmoid {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return Clip{0, 1}(alpha * x + beta); }

  float alpha;
  float beta;
};

struct Swish {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return Gate()(x, x); }
};

// As in Caffe2, it overflows where e^x does.
struct Softplus {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return std::log1p(std::exp(x)); }
};

struct Softsign {
  DOPPIO_HOST_DEVICE float operator()(float x) const { return x / (1 + std::abs(x)); }
};

struct Mish {
  static constexpr DTypeSet kTypes = kRealTypes;
  template <typename T>
  DOPPIO_HOST_DEVICE T operator()(T x) const {
    return x * std::tanh(std::log1p(std::exp(x)));
  }
};

struct Gelu {
  DOPPIO_HOST_DEVICE float operator()(float x) const {
    return x * (0.5F * std::erfc(x * -0.707106781F));
  }
};

// x (1 + tanh(u)) / 2, which is x sigmoid(2u), for u = sqrt(2 / pi) (x + 0.044715 x^3).
struct FastGelu {
  static constexpr float kLinear = 1.59576912F;
  static constexpr float kCubic = kLinear * 0.044715F;

  DOPPIO_HOST_DEVICE float operator()(float x) const {
    return Gate()(x, x * (kLinear + kCubic * x * x));
  }
};

}  // namespace doppio::kernels::fn

#endif  // DOPPIO_KERNELS_ACTIVATION_FUNCTORS_H_
