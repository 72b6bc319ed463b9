// The innermost loops of element-wise kernels, and the loops round them, which all functors and
// instruction sets share.

#ifndef DOPPIO_KERNELS_CPU_ELEMENTWISE_SPANS_H_
#define DOPPIO_KERNELS_CPU_ELEMENTWISE_SPANS_H_

#include <array>
#include <cstdint>
#include <span>

#include "doppio/kernels/elementwise.h"

namespace doppio::kernels {

// Applies one functor to `count` consecutive elements. A unary one ignores `b`.
using SpanKernel = void (*)(const Function& function, int64_t count, const void* a, const void* b,
                            void* y);

// Which operand of a span kernel is a single element, if any.
enum class Repeat : uint8_t { kNeither, kA, kB };

struct SpanKernels {
  SpanKernel For(bool a_repeats, bool b_repeats) const {
    return by_repeat[static_cast<int>(a_repeats) + 2 * static_cast<int>(b_repeats)];
  }
  bool exists() const { return by_repeat[0] != nullptr; }

  std::array<SpanKernel, 3> by_repeat = {};
  int result_bytes = 0;
};

// The kernels of one element type, by `Function::index`.
using SpanTable = std::array<SpanKernels, Functors::kCount>;

// Plain loops over the functors. The table is empty for a type that none takes.
const SpanTable& PlainSpans(DType dtype);

KernelStatus RunUnary(const SpanTable& table, Context& context, const Function& function,
                      DType dtype, int64_t count, const void* x, void* y);
KernelStatus RunBinary(const SpanTable& table, Context& context, const Function& function,
                       DType dtype, const BroadcastLoops& loops, const void* a, const void* b,
                       void* y);
KernelStatus RunProgram(const SpanTable& table, Context& context,
                        std::span<const Instruction> instructions, DType dtype, int64_t count,
                        const void* const* inputs, void* y);

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_ELEMENTWISE_SPANS_H_
