// Element-wise functions. Memory bounds their speed, so a kernel serves all of them, and chooses
// the functor once for each four elements.

#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/elementwise.h"

namespace doppio::kernels::gpu {
namespace {

constexpr DTypeSet kOperandTypes = kNumberTypes | DType::kBool;

template <typename Functor, typename T>
constexpr bool kTakes = kTypesOf<Functor>.contains(kDTypeOf<T>);

template <typename Functor, typename T>
DOPPIO_HOST_DEVICE auto Call(const Functor& functor, [[maybe_unused]] T a, [[maybe_unused]] T b) {
  if constexpr (std::is_invocable_v<Functor, T>) {
    return functor(a);
  } else {
    return functor(a, b);
  }
}

template <typename Functor, typename T>
DOPPIO_DEVICE void Apply([[maybe_unused]] const Function& function, [[maybe_unused]] Quad<T>& a,
                         [[maybe_unused]] const Quad<T>& b) {
  if constexpr (kTakes<Functor, T>) {
    const auto functor = function.As<Functor>();
    a = Quad<T>::Of([&](int k) { return static_cast<T>(Call(functor, a[k], b[k])); });
  }
}

// One copy for all kernels, which so agree to the bit. A truth value comes back as 0 or 1.
template <typename T, typename... Members>
DOPPIO_DEVICE DOPPIO_NOINLINE Quad<T> Evaluate(FunctorList<Members...> /*functors*/,
                                               Function function, Quad<T> a, Quad<T> b) {
  int index = 0;
  static_cast<void>(
      ((function.index() == index++ && (Apply<Members>(function, a, b), true)) || ...));
  return a;
}

template <typename Functor, typename T>
constexpr size_t ResultBytes() {
  if constexpr (kTakes<Functor, T>) {
    return sizeof(Call(Functor(), T(), T()));
  } else {
    return 0;
  }
}

// 0 if the function does not take T.
template <typename T, typename... Members>
size_t ResultBytesOf(FunctorList<Members...> /*functors*/, const Function& function) {
  static constexpr std::array kBytes = {ResultBytes<Members, T>()...};
  return kBytes[function.index()];
}

template <typename T>
DOPPIO_DEVICE Quad<T> LoadOrRepeat(const T* row, bool repeats, QuadGrid::Place at) {
  return repeats ? Quad<T>::Splat(*row) : Quad<T>::Load(row + at.column, at.count);
}

// A unary function has no `b`.
template <typename T>
KernelStatus Broadcast(Context& context, const Function& function, const BroadcastLoops& loops,
                       const T* a, const T* b, void* y) {
  const size_t result_bytes = ResultBytesOf<T>(Functors(), function);
  if (result_bytes == 0) return KernelStatus::kUnsupported;
  StridedIndex<kMaxRank> rows;
  for (const BroadcastLoops::Loop& loop : std::span(loops.loops, loops.depth - 1)) {
    rows.Append(loop.size, {loop.a_stride, loop.b_stride});
  }
  const BroadcastLoops::Loop inner = loops.loops[loops.depth - 1];
  const QuadGrid grid(rows.count(), inner.size);
  const bool refuses_zero = std::is_integral_v<T> && function.is<fn::Div>();
  const FaultFlag fault = FaultFlagOf(context);

  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    const Offsets row = rows(at.row);
    const Quad<T> left = LoadOrRepeat(a + row.first, inner.a_stride == 0, at);
    const Quad<T> right =
        b != nullptr ? LoadOrRepeat(b + row.second, inner.b_stride == 0, at) : left;
    DOPPIO_UNROLL
    for (int k = 0; k < kQuad; ++k) {
      if (refuses_zero && k < at.count && right[k] == 0) fault.Raise(KernelStatus::kDivisionByZero);
    }
    const Quad<T> result = Evaluate(Functors(), function, left, right);
    const int64_t to = at.row * inner.size + at.column;
    if (result_bytes == sizeof(T)) return result.Store(static_cast<T*>(y) + to, at.count);
    Quad<bool>::Of([&](int k) {
      return result[k] != 0;
    }).Store(static_cast<bool*>(y) + to, at.count);
  });
}

KernelStatus Binary(Context& context, const Function& function, DType dtype,
                    const BroadcastLoops& loops, const void* a, const void* b, void* y) {
  if (!kOperandTypes.contains(dtype)) return KernelStatus::kUnsupported;
  return Visit<kOperandTypes>(dtype, [&]<typename T>() {
    return Broadcast(context, function, loops, static_cast<const T*>(a), static_cast<const T*>(b),
                     y);
  });
}

KernelStatus Unary(Context& context, const Function& function, DType dtype, int64_t count,
                   const void* x, void* y) {
  return Binary(context, function, dtype, {.depth = 1, .loops = {{.size = count}}}, x, nullptr, y);
}

// The instructions of one launch, which travel in its parameters. A result reaches the next step in
// the thread's registers, and goes to memory only if a later one reads it.
struct Passage {
  static constexpr size_t kCapacity = 32;

  struct Source {
    const void* data = nullptr;  // Null for the result of the step before.
    bool repeats = false;
  };
  struct Step {
    Function function = fn::Add();
    Source a;
    Source b;
    void* result = nullptr;
  };

  int count = 0;
  Step steps[kCapacity];
};

template <typename Functor>
constexpr bool kIsUnary = std::is_invocable_v<Functor, float>;

template <typename... Members>
bool IsUnary(FunctorList<Members...> /*functors*/, const Function& function) {
  return std::array{kIsUnary<Members>...}[function.index()];
}

bool Reads(const Instruction& instruction, int32_t register_index) {
  const auto names_it = [&](Operand operand) {
    return operand.kind == Operand::Kind::kRegister && operand.index == register_index;
  };
  return names_it(instruction.a) ||
         (names_it(instruction.b) && !IsUnary(Functors(), instruction.function));
}

bool StartsPassage(size_t position) { return position % Passage::kCapacity == 0; }

bool NeedsMemory(std::span<const Instruction> program, size_t position) {
  const int32_t result = program[position].result;
  for (size_t later = position + 1; later < program.size(); ++later) {
    const bool is_handed_on = later == position + 1 && !StartsPassage(later);
    if (!is_handed_on && Reads(program[later], result)) return true;
    if (program[later].result == result) break;
  }
  return false;
}

// Where a program's arrays are.
struct ProgramMemory {
  void* Register(int32_t index) const { return registers + index * register_bytes; }

  const void* const* inputs;
  char* registers;
  int64_t register_bytes;
  void* y;
};

Passage::Step StepAt(std::span<const Instruction> program, size_t position,
                     const ProgramMemory& memory) {
  const auto source = [&](Operand operand) -> Passage::Source {
    if (operand.kind != Operand::Kind::kRegister) {
      return {memory.inputs[operand.index], operand.kind == Operand::Kind::kScalarInput};
    }
    if (!StartsPassage(position) && program[position - 1].result == operand.index) return {};
    return {memory.Register(operand.index)};
  };
  const Instruction& instruction = program[position];
  Passage::Step step = {instruction.function, source(instruction.a)};
  if (!IsUnary(Functors(), instruction.function)) step.b = source(instruction.b);
  if (NeedsMemory(program, position)) step.result = memory.Register(instruction.result);
  if (position + 1 == program.size()) step.result = memory.y;
  return step;
}

template <typename T>
KernelStatus RunPassage(Context& context, const Passage& passage, int64_t count) {
  const QuadGrid grid(1, count);
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    Quad<T> value = {};
    const auto load = [&](Passage::Source source) {
      if (source.data == nullptr) return value;
      return LoadOrRepeat(static_cast<const T*>(source.data), source.repeats, at);
    };
    for (int position = 0; position < passage.count; ++position) {
      const Passage::Step& step = passage.steps[position];
      value = Evaluate(Functors(), step.function, load(step.a), load(step.b));
      if (step.result != nullptr) value.Store(static_cast<T*>(step.result) + at.column, at.count);
    }
  });
}

KernelStatus RunProgram(Context& context, std::span<const Instruction> program, DType dtype,
                        int64_t count, const void* const* inputs, void* y) {
  if (!kOperandTypes.contains(dtype)) return KernelStatus::kUnsupported;
  if (count == 0) return KernelStatus::kOk;
  int32_t registers = 0;
  for (size_t position = 0; position < program.size(); ++position) {
    if (NeedsMemory(program, position)) {
      registers = std::max(registers, program[position].result + 1);
    }
  }
  ProgramMemory memory = {inputs, nullptr,
                          RoundUp(count, kQuad) * static_cast<int64_t>(ElementBytes(dtype)), y};
  if (registers > 0) {
    memory.registers = context.Scratch<char>(registers * memory.register_bytes);
    if (memory.registers == nullptr) return KernelStatus::kOutOfMemory;
  }

  for (size_t position = 0; position < program.size();) {
    Passage passage;
    do {
      passage.steps[passage.count++] = StepAt(program, position++, memory);
    } while (position < program.size() && !StartsPassage(position));
    DOPPIO_KERNEL_TRY(Visit<kOperandTypes>(
        dtype, [&]<typename T>() { return RunPassage<T>(context, passage, count); }));
  }
  return KernelStatus::kOk;
}

}  // namespace

void RegisterElementwise(KernelTable& table) {
  table.Add(unary, &Unary);
  table.Add(binary, &Binary);
  table.Add(run_program, &RunProgram);
}

}  // namespace doppio::kernels::gpu
