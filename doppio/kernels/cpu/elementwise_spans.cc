#include "doppio/kernels/cpu/elementwise_spans.h"

#include <algorithm>
#include <cstring>

namespace doppio::kernels {
namespace {

using Loop = BroadcastLoops::Loop;

// A few blocks of this size fit the first-level cache together.
constexpr int64_t kSpanBlockBytes = 2048;
// Shorter rows are joined into blocks, since a call for each would cost more than its arithmetic.
// That is nearly free for a row that repeats, but not where each block has to be gathered.
constexpr int64_t kShortRepeatedRow = 48;
constexpr int64_t kShortGatheredRow = 8;

// Calls `body(begin, end)` on ranges of elements that start on cache lines, in parallel.
template <typename Body>
void ShareElements(Context& context, int64_t count, int64_t cost, const Body& body) {
  constexpr int64_t kUnit = 64;
  if (count == 0) return;
  if (count * cost < ThreadPool::kSmallestSharedWork) return body(0, count);
  context.threads().ParallelFor(
      DivideRoundingUp(count, kUnit), kUnit * cost,
      [&](int64_t begin, int64_t end) { body(begin * kUnit, std::min(end * kUnit, count)); });
}

// Gives an operand's short rows as one dense array.
class RowJoiner {
 public:
  RowJoiner(int64_t element_bytes, int64_t columns, int64_t row_stride, int64_t column_stride)
      : bytes_(element_bytes),
        columns_(columns),
        row_stride_(row_stride),
        column_stride_(column_stride) {}

  const char* Join(const char* first, int64_t rows) {
    if (row_stride_ == columns_ && column_stride_ == 1) return first;
    if (first == held_ && rows <= held_rows_) return block_;
    if (bytes_ == 1) Gather<1>(first, rows);
    if (bytes_ == 4) Gather<4>(first, rows);
    if (bytes_ == 8) Gather<8>(first, rows);
    held_ = first;
    held_rows_ = rows;
    return block_;
  }

 private:
  template <int kBytes>
  void Gather(const char* first, int64_t rows) {
    const int64_t columns = columns_;
    const int64_t row_bytes = row_stride_ * kBytes;
    const int64_t column_bytes = column_stride_ * kBytes;
    // The rows are short, so the long loop goes inside.
    for (int64_t column = 0; column < columns; ++column) {
      const char* from = first + column * column_bytes;
      char* to = block_ + column * kBytes;
#pragma GCC unroll 4
      for (int64_t row = 0; row < rows; ++row) {
        std::memcpy(to + row * columns * kBytes, from + row * row_bytes, kBytes);
      }
    }
  }

  int64_t bytes_;
  int64_t columns_;
  int64_t row_stride_;
  int64_t column_stride_;
  const char* held_ = nullptr;
  int64_t held_rows_ = 0;
  alignas(64) char block_[kSpanBlockBytes];
};

struct BinaryWork {
  const SpanKernels& kernels;
  const Function& function;
  const BroadcastLoops& loops;
  int64_t bytes;  // Of an operand's element.
  const char* a;
  const char* b;
  char* y;
};

// One thread's share of broadcasting with two or more loops. The inner two are rows and columns.
class RowBroadcast {
 public:
  explicit RowBroadcast(const BinaryWork& work)
      : work_(work),
        rows_(work.loops.loops[work.loops.depth - 2]),
        columns_(work.loops.loops[work.loops.depth - 1]),
        a_joiner_(work.bytes, columns_.size, rows_.a_stride, columns_.a_stride),
        b_joiner_(work.bytes, columns_.size, rows_.b_stride, columns_.b_stride) {
    const bool repeats = columns_.a_stride == columns_.b_stride && rows_.a_stride != rows_.b_stride;
    if (columns_.size < (repeats && rows_.size > 16 ? kShortRepeatedRow : kShortGatheredRow)) {
      block_rows_ = kSpanBlockBytes / work.bytes / columns_.size;
    }
  }

  // Computes the result's elements [begin, end).
  void Run(int64_t begin, int64_t end) {
    Seek(begin);
    for (int64_t left = end - begin; left > 0;) {
      const int64_t column = index_[work_.loops.depth - 1];
      if (column > 0 || left < columns_.size) {
        const int64_t count = std::min(columns_.size - column, left);
        RunRows(1, count);
        left -= count;
        Seek(end - left);
        continue;
      }
      int64_t rows = rows_.size - index_[work_.loops.depth - 2];
      if (rows * columns_.size > left) rows = left / columns_.size;
      if (block_rows_ > 0 && rows > 2) {
        RunJoinedRows(rows);
      } else {
        RunRows(rows, columns_.size);
      }
      left -= rows * columns_.size;
      SkipRows(rows);
    }
  }

 private:
  void Seek(int64_t element) {
    y_ = element;
    a_ = b_ = 0;
    for (int level = work_.loops.depth - 1; level >= 0; --level) {
      const Loop& loop = work_.loops.loops[level];
      index_[level] = element % loop.size;
      element /= loop.size;
      a_ += index_[level] * loop.a_stride;
      b_ += index_[level] * loop.b_stride;
    }
  }

  void SkipRows(int64_t rows) {
    y_ += rows * columns_.size;
    int64_t steps = rows;
    for (int level = work_.loops.depth - 2; level >= 0; --level, steps = 1) {
      const Loop& loop = work_.loops.loops[level];
      const bool carries = index_[level] + steps == loop.size;
      if (carries) steps = -index_[level];
      index_[level] += steps;
      a_ += steps * loop.a_stride;
      b_ += steps * loop.b_stride;
      if (!carries) return;
    }
  }

  const char* RowOfA(int64_t row) const {
    return work_.a + (a_ + row * rows_.a_stride) * work_.bytes;
  }
  const char* RowOfB(int64_t row) const {
    return work_.b + (b_ + row * rows_.b_stride) * work_.bytes;
  }
  char* RowOfY(int64_t row) const {
    return work_.y + (y_ + row * columns_.size) * work_.kernels.result_bytes;
  }

  void RunRows(int64_t rows, int64_t count) const {
    const SpanKernel kernel = work_.kernels.For(columns_.a_stride == 0, columns_.b_stride == 0);
    const Function function = work_.function;
    const int64_t a_step = rows_.a_stride * work_.bytes;
    const int64_t b_step = rows_.b_stride * work_.bytes;
    const int64_t y_step = columns_.size * work_.kernels.result_bytes;
    const char* a = RowOfA(0);
    const char* b = RowOfB(0);
    char* y = RowOfY(0);
    for (int64_t row = 0; row < rows; ++row) {
      kernel(function, count, a + row * a_step, b + row * b_step, y + row * y_step);
    }
  }

  void RunJoinedRows(int64_t rows) {
    for (int64_t row = 0; row < rows; row += block_rows_) {
      const int64_t joined = std::min(block_rows_, rows - row);
      work_.kernels.For(false, false)(work_.function, joined * columns_.size,
                                      a_joiner_.Join(RowOfA(row), joined),
                                      b_joiner_.Join(RowOfB(row), joined), RowOfY(row));
    }
  }

  const BinaryWork& work_;
  const Loop rows_;
  const Loop columns_;
  int64_t block_rows_ = 0;  // 0 if rows are not joined.
  // The place, in each loop and in each array.
  int64_t index_[kMaxRank] = {};
  int64_t a_ = 0;
  int64_t b_ = 0;
  int64_t y_ = 0;
  RowJoiner a_joiner_;
  RowJoiner b_joiner_;
};

bool HasZeroDivisor(DType dtype, const BroadcastLoops& loops, const void* b) {
  if (!kIndexTypes.contains(dtype)) return false;
  int64_t extent = 1;
  for (const Loop& loop : std::span(loops.loops, loops.depth)) {
    extent += (loop.size - 1) * loop.b_stride;
  }
  return Visit<kIndexTypes>(dtype, [&]<typename T>() {
    T found = 0;  // Without an early exit, the loop vectorizes.
    for (const T divisor : std::span(static_cast<const T*>(b), extent))
      found |= divisor == 0 ? 1 : 0;
    return found != 0;
  });
}

// Runs a program on `count` elements that start `offset` bytes into its arrays.
void RunProgramBlock(const SpanTable& table, std::span<const Instruction> instructions,
                     int64_t offset, int64_t count, const void* const* inputs, void* y) {
  alignas(64) char registers[Instruction::kRegisters][kSpanBlockBytes];
  const auto address = [&](Operand operand) -> const void* {
    if (operand.kind == Operand::Kind::kRegister) return registers[operand.index];
    return static_cast<const char*>(inputs[operand.index]) +
           (operand.kind == Operand::Kind::kInput ? offset : 0);
  };
  for (const Instruction& step : instructions) {
    const SpanKernel kernel = table[step.function.index()].For(
        step.a.kind == Operand::Kind::kScalarInput, step.b.kind == Operand::Kind::kScalarInput);
    char* to =
        &step == &instructions.back() ? static_cast<char*>(y) + offset : registers[step.result];
    kernel(step.function, count, address(step.a), address(step.b), to);
  }
}

}  // namespace

KernelStatus RunUnary(const SpanTable& table, Context& context, const Function& function,
                      DType dtype, int64_t count, const void* x, void* y) {
  const SpanKernels& kernels = table[function.index()];
  if (!kernels.exists()) return KernelStatus::kUnsupported;
  ShareElements(context, count, 1, [&](int64_t begin, int64_t end) {
    kernels.For(false, false)(function, end - begin,
                              static_cast<const char*>(x) + begin * ElementBytes(dtype), nullptr,
                              static_cast<char*>(y) + begin * kernels.result_bytes);
  });
  return KernelStatus::kOk;
}

KernelStatus RunBinary(const SpanTable& table, Context& context, const Function& function,
                       DType dtype, const BroadcastLoops& loops, const void* a, const void* b,
                       void* y) {
  const SpanKernels& kernels = table[function.index()];
  if (!kernels.exists()) return KernelStatus::kUnsupported;
  int64_t count = 1;
  for (const Loop& loop : std::span(loops.loops, loops.depth)) count *= loop.size;
  if (count > 0 && function.is<fn::Div>() && HasZeroDivisor(dtype, loops, b)) {
    return KernelStatus::kDivisionByZero;
  }

  const BinaryWork work{kernels,
                        function,
                        loops,
                        static_cast<int64_t>(ElementBytes(dtype)),
                        static_cast<const char*>(a),
                        static_cast<const char*>(b),
                        static_cast<char*>(y)};
  ShareElements(context, count, 1, [&](int64_t begin, int64_t end) {
    if (loops.depth > 1) return RowBroadcast(work).Run(begin, end);
    const Loop& loop = loops.loops[0];
    kernels.For(loop.a_stride == 0, loop.b_stride == 0)(
        function, end - begin, work.a + begin * loop.a_stride * work.bytes,
        work.b + begin * loop.b_stride * work.bytes, work.y + begin * kernels.result_bytes);
  });
  return KernelStatus::kOk;
}

KernelStatus RunProgram(const SpanTable& table, Context& context,
                        std::span<const Instruction> instructions, DType dtype, int64_t count,
                        const void* const* inputs, void* y) {
  const auto bytes = static_cast<int64_t>(ElementBytes(dtype));
  const int64_t cost =
      std::min<int64_t>(std::ssize(instructions), ThreadPool::kSmallestSharedWork / 128);
  ShareElements(context, count, cost, [&](int64_t begin, int64_t end) {
    // One instruction needs no registers, and so no blocks.
    const int64_t block = instructions.size() == 1 ? end - begin : kSpanBlockBytes / bytes;
    for (int64_t at = begin; at < end; at += block) {
      RunProgramBlock(table, instructions, at * bytes, std::min(block, end - at), inputs, y);
    }
  });
  return KernelStatus::kOk;
}

}  // namespace doppio::kernels
