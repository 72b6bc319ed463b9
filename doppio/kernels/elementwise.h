// Applying functors to arrays: one at a time, with broadcasting, or as a fused program.

#ifndef DOPPIO_KERNELS_ELEMENTWISE_H_
#define DOPPIO_KERNELS_ELEMENTWISE_H_

#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>

#include "doppio/context/dispatch_stub.h"
#include "doppio/context/limits.h"
#include "doppio/kernels/activation_functors.h"
#include "doppio/kernels/binary_functors.h"
#include "doppio/kernels/unary_functors.h"

namespace doppio::kernels {

template <typename... Members>
struct FunctorList {
  static constexpr int kCount = sizeof...(Members);

  template <typename Functor>
  static consteval int IndexOf() {
    constexpr bool kMatches[] = {std::is_same_v<Functor, Members>...};
    int index = 0;
    while (!kMatches[index]) ++index;
    return index;
  }
};

// Each back end makes its loops from this list.
using Functors =
    FunctorList<fn::Add, fn::Sub, fn::Mul, fn::Div, fn::Pow, fn::Max, fn::Min, fn::PRelu, fn::Gate,
                fn::Equal, fn::NotEqual, fn::Less, fn::LessOrEqual, fn::Greater, fn::GreaterOrEqual,
                fn::And, fn::Or, fn::Xor, fn::Abs, fn::Ceil, fn::Floor, fn::Cbrt, fn::Exp, fn::Log,
                fn::Log1p, fn::Erf, fn::Sin, fn::Cos, fn::Tan, fn::Asin, fn::Acos, fn::Atan,
                fn::Sinh, fn::Cosh, fn::Tanh, fn::Sqr, fn::Reciprocal, fn::Rsqrt, fn::PowerOf,
                fn::Sqrt, fn::Cube, fn::Negative, fn::Sign, fn::Scale, fn::Mod, fn::Not, fn::IsNan,
                fn::ReplaceNan, fn::Clip, fn::Logit, fn::Relu, fn::PositivePart,
                fn::ThresholdedRelu, fn::LeakyRelu, fn::Elu, fn::Sigmoid, fn::HardSigmoid,
                fn::Swish, fn::Softplus, fn::Softsign, fn::Mish, fn::Gelu, fn::FastGelu>;

// The element types that a functor takes.
template <typename Functor>
inline constexpr DTypeSet kTypesOf = DType::kFloat;
template <typename Functor>
requires requires { Functor::kTypes; }
inline constexpr DTypeSet kTypesOf<Functor> = Functor::kTypes;

// One of `Functors` with its parameters, as a plain value.
class Function {
 public:
  template <typename Functor>
  requires(!std::is_same_v<Functor, Function>)
      Function(Functor functor)  // NOLINT(google-explicit-constructor)
      : index_(Functors::IndexOf<Functor>()) {
    static_assert(sizeof(Functor) <= sizeof(parameters_));
    if constexpr (!std::is_empty_v<Functor>) std::memcpy(parameters_, &functor, sizeof(Functor));
  }

  DOPPIO_HOST_DEVICE int index() const { return index_; }

  template <typename Functor>
  bool is() const {
    return index_ == Functors::IndexOf<Functor>();
  }

  template <typename Functor>
  DOPPIO_HOST_DEVICE Functor As() const {
    Functor functor{};
    if constexpr (!std::is_empty_v<Functor>) std::memcpy(&functor, parameters_, sizeof(Functor));
    return functor;
  }

 private:
  int index_;
  char parameters_[16] = {};
};

// y[i] = function(x[i]). In all these kernels `dtype` is the operands' type, and `y` may be an
// operand that has its type and count.
inline constexpr DispatchStub<KernelStatus(Context&, const Function& function, DType dtype,
                                           int64_t count, const void* x, void* y)>
    unary{"unary"};

// Nested loops over a dense result, outermost first. There is at least one, and the strides of the
// innermost are 0 or 1, but not both 0.
struct BroadcastLoops {
  struct Loop {
    int64_t size = 0;
    int64_t a_stride = 1;
    int64_t b_stride = 1;
  };

  int depth = 1;
  Loop loops[kMaxRank] = {};
};

inline constexpr DispatchStub<KernelStatus(Context&, const Function& function, DType dtype,
                                           const BroadcastLoops& loops, const void* a,
                                           const void* b, void* y)>
    binary{"binary"};

// What an instruction reads: one of the program's inputs, or an earlier result.
struct Operand {
  enum class Kind : uint8_t { kInput, kScalarInput, kRegister };

  Kind kind = Kind::kRegister;
  int32_t index = 0;
};

// A function that keeps the element type. At least one of the operands that it reads is no scalar.
struct Instruction {
  static constexpr int kRegisters = 8;

  Function function;
  Operand a;
  Operand b = {};
  int32_t result = 0;  // A register.
};

// Runs the instructions for each element, in one pass over memory. The last one's result is y. It
// gives the same bits as a call of `unary` or `binary` for each.
inline constexpr DispatchStub<KernelStatus(Context&, std::span<const Instruction> instructions,
                                           DType dtype, int64_t count, const void* const* inputs,
                                           void* y)>
    run_program{"run_program"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_ELEMENTWISE_H_
