#include "doppio/kernels/elementwise.h"

#include <vector>

#include "doppio/kernels/recurrent_unit.h"
#include "tests/cuda_kernels/comparison.h"

namespace doppio::kernels {
namespace {

struct Signature {
  Function function;
  DType operands;
  DType result;
  bool is_unary;
};

// Parameters that mean something to the functor.
template <typename Functor>
Functor Example() {
  if constexpr (std::is_empty_v<Functor>) {
    return {};
  } else if constexpr (std::is_same_v<Functor, fn::Mod>) {
    return {-3, true};
  } else if constexpr (requires { Functor{0.25F, 1.5F}; }) {
    return {0.25F, 1.5F};
  } else {
    return {0.25F};
  }
}

template <typename Functor, typename T>
void AddSignature([[maybe_unused]] std::vector<Signature>& all) {
  if constexpr (!kTypesOf<Functor>.contains(kDTypeOf<T>)) {
    return;
  } else if constexpr (std::is_invocable_v<Functor, T>) {
    all.push_back(
        {Example<Functor>(), kDTypeOf<T>, kDTypeOf<std::invoke_result_t<Functor, T>>, true});
  } else {
    all.push_back(
        {Example<Functor>(), kDTypeOf<T>, kDTypeOf<std::invoke_result_t<Functor, T, T>>, false});
  }
}

template <typename... Members>
std::vector<Signature> AllSignatures(FunctorList<Members...> /*functors*/) {
  std::vector<Signature> all;
  const auto add = [&]<typename T>(T /*type*/) { (AddSignature<Members, T>(all), ...); };
  std::apply([&](auto... types) { (add(types), ...); },
             std::tuple<float, double, int32_t, int64_t, bool>());
  return all;
}

void RunUnary(Trial& t, const Signature& signature) {
  const int64_t count = t.Size(300);
  const void* x = t.Numbers(signature.operands, count);
  t.Run(unary, signature.function, signature.operands, count, x, t.Output(signature.result, count));
}

void RunBinary(Trial& t, const Signature& signature) {
  BroadcastLoops loops = {.depth = static_cast<int>(t.Between(1, 4))};
  int64_t a_count = 1;
  int64_t b_count = 1;
  int64_t count = 1;
  for (int i = loops.depth - 1; i >= 0; --i) {
    const int64_t size = t.Between(1, 9);
    const int64_t repeated = t.Between(0, 2);
    loops.loops[i] = {size, repeated == 1 ? 0 : a_count, repeated == 2 ? 0 : b_count};
    a_count *= repeated == 1 ? 1 : size;
    b_count *= repeated == 2 ? 1 : size;
    count *= size;
  }
  void* a = t.Numbers(signature.operands, a_count);
  const void* b = t.Numbers(signature.operands, b_count, 1, 4);
  const bool in_place = a_count == count && signature.result == signature.operands && t.OneIn(2);
  t.Run(binary, signature.function, signature.operands, loops, a, b,
        in_place ? a : t.Output(signature.result, count));
}

TEST_P(CudaKernel, EveryFunctorAndType) {
  for (const Signature& signature : AllSignatures(Functors())) {
    SCOPED_TRACE(testing::Message() << "functor " << signature.function.index() << " on "
                                    << ToString(signature.operands));
    Compare(8, [&](Trial& t) { (signature.is_unary ? RunUnary : RunBinary)(t, signature); });
  }
}

TEST_P(CudaKernel, IntegerDivisionByZero) {
  const int refused = Compare(40, [](Trial& t) {
    const int64_t count = t.Between(1, 7);
    const void* a = t.Numbers(DType::kInt32, count);
    const void* b = t.Numbers(DType::kInt32, count, -9, 9);
    t.Run(binary, fn::Div(), DType::kInt32, BroadcastLoops{.loops = {{.size = count}}}, a, b,
          t.Output(DType::kInt32, count));
  });
  EXPECT_GT(refused, 0);
}

TEST_P(CudaKernel, Programs) {
  Compare(150, [](Trial& t) {
    const DType dtype = t.OneOf({DType::kFloat, DType::kDouble, DType::kInt32, DType::kInt64});
    const int64_t count = t.Size(300);
    void* const inputs[] = {t.Numbers(dtype, count), t.Numbers(dtype, count), t.Numbers(dtype, 1)};
    std::vector<int32_t> written;
    const auto array = [&]() -> Operand {
      if (written.empty() || t.OneIn(4)) return {Operand::Kind::kInput, t.OneIn(2) ? 1 : 0};
      const int64_t last = std::ssize(written) - 1;
      return {Operand::Kind::kRegister, written[t.OneIn(2) ? last : t.Between(0, last)]};
    };
    std::vector<Instruction> program;
    for (int64_t left = t.OneIn(3) ? t.Between(30, 80) : t.Between(1, 6); left > 0; --left) {
      Instruction step = {t.OneOf<Function>({fn::Add(), fn::Sub(), fn::Negative()}), array()};
      if (!step.function.is<fn::Negative>()) {
        step.b = t.OneIn(4) ? Operand{Operand::Kind::kScalarInput, 2} : array();
        if (t.OneIn(2)) std::swap(step.a, step.b);
      }
      step.result = written.emplace_back(t.Between(0, Instruction::kRegisters - 1));
      program.push_back(step);
    }
    t.Run(run_program, program, dtype, count, inputs,
          t.OneIn(3) ? inputs[0] : t.Output(dtype, count));
  });
}

TEST_P(CudaKernel, RecurrentUnits) {
  Compare(60, [](Trial& t) {
    RecurrentStep step = {.batch = t.Size(5), .width = t.Size(70), .drop_states = t.OneIn(2)};
    if (!t.OneIn(3)) {
      step.lengths = static_cast<const int32_t*>(t.Numbers(DType::kInt32, step.batch, 0, 5));
      step.timestep = t.Array<int32_t>({2});
    }
    const int64_t count = step.batch * step.width;
    float* old_hidden = t.Floats(count);
    float* hidden = t.OutputOr(old_hidden, count);
    if (t.OneIn(2)) return t.Run(gru_unit, step, t.Floats(3 * count, -4, 4), old_hidden, hidden);
    LstmGates gates = {.values = t.Floats(4 * count, -4, 4), .forget_bias = 0.5F};
    if (t.OneIn(2)) std::swap(gates.output, gates.candidate);
    float* old_cell = t.Floats(count);
    t.Run(lstm_unit, step, gates, old_hidden, old_cell, hidden, t.OutputOr(old_cell, count));
  });
}

}  // namespace
}  // namespace doppio::kernels
