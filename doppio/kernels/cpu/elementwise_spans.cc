#include "doppio/kernels/cpu/elementwise_spans.h"

#include <algorithm>
#include <cstring>

namespace doppio::kernels {
namespace {

using Loop = BroadcastLoops::Loop;

// A few blocks of this size fit the first-level cache together.
constexpr int64_t kSpanBlockBytes = 2048;
// Shorter rows are joined into blocks, since a call for each would cost more than its arithmetic.
constexpr int64_t kShortRow = 24;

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

// Broadcasting with two or more loops, of which the inner two are rows and columns.
struct RowBroadcast {
  // Computes the result's elements [begin, end).
  void Run(int64_t begin, int64_t end) const {
    const Loop rows = loops.loops[loops.depth - 2];
    const Loop columns = loops.loops[loops.depth - 1];
    const SpanKernel row_kernel = kernels.For(columns.a_stride == 0, columns.b_stride == 0);
    const int64_t block_rows =
        columns.size < kShortRow ? kSpanBlockBytes / bytes / columns.size : 1;
    RowJoiner a_joiner(bytes, columns.size, rows.a_stride, columns.a_stride);
    RowJoiner b_joiner(bytes, columns.size, rows.b_stride, columns.b_stride);

    int64_t row = begin / columns.size % rows.size;
    int64_t column = begin % columns.size;
    Plane plane = PlaneAt(begin);
    for (int64_t at = begin; at < end;) {
      if (row == rows.size) {
        row = 0;
        plane = PlaneAt(at);
      }
      const char* from_a = plane.a + (row * rows.a_stride + column * columns.a_stride) * bytes;
      const char* from_b = plane.b + (row * rows.b_stride + column * columns.b_stride) * bytes;
      char* to = y + at * kernels.result_bytes;
      int64_t joined = std::min(block_rows, rows.size - row);
      if (joined * columns.size > end - at) joined = (end - at) / columns.size;
      if (column == 0 && joined > 1) {
        kernels.For(false, false)(function, joined * columns.size, a_joiner.Join(from_a, joined),
                                  b_joiner.Join(from_b, joined), to);
        at += joined * columns.size;
        row += joined;
      } else {
        const int64_t count = std::min(columns.size - column, end - at);
        row_kernel(function, count, from_a, from_b, to);
        at += count;
        ++row;
        column = 0;
      }
    }
  }

  struct Plane {
    const char* a;
    const char* b;
  };

  // Where the operands start for the rows that hold the result's element `at`.
  Plane PlaneAt(int64_t at) const {
    Plane plane{a, b};
    at /= loops.loops[loops.depth - 1].size * loops.loops[loops.depth - 2].size;
    for (int level = loops.depth - 3; at > 0; --level) {
      const Loop& loop = loops.loops[level];
      plane.a += at % loop.size * loop.a_stride * bytes;
      plane.b += at % loop.size * loop.b_stride * bytes;
      at /= loop.size;
    }
    return plane;
  }

  const SpanKernels& kernels;
  const Function& function;
  const BroadcastLoops& loops;
  int64_t bytes;
  const char* a;
  const char* b;
  char* y;
};

bool HasZeroDivisor(DType dtype, const BroadcastLoops& loops, const void* b) {
  if (!kIndexTypes.contains(dtype)) return false;
  int64_t extent = 1;
  for (const Loop& loop : std::span(loops.loops, loops.depth)) {
    extent += (loop.size - 1) * loop.b_stride;
  }
  return Visit<kIndexTypes>(dtype, [&]<typename T>() {
    return std::count(static_cast<const T*>(b), static_cast<const T*>(b) + extent, 0) > 0;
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

  const RowBroadcast work{kernels,
                          function,
                          loops,
                          static_cast<int64_t>(ElementBytes(dtype)),
                          static_cast<const char*>(a),
                          static_cast<const char*>(b),
                          static_cast<char*>(y)};
  ShareElements(context, count, 1, [&](int64_t begin, int64_t end) {
    if (loops.depth > 1) return work.Run(begin, end);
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
