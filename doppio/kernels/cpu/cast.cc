#include "doppio/kernels/cast.h"

#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

using CastSpan = void (*)(int64_t count, const void* x, void* y);

template <typename From, typename To>
void ConvertSpan(int64_t count, const void* x, void* y) {
  const auto* from = static_cast<const From*>(x);
  auto* to = static_cast<To*>(y);
  for (int64_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
}

KernelStatus CastElements(Context& context, DType from, DType to, int64_t count, const void* x,
                          void* y) {
  const CastSpan convert = Visit<kCastTypes>(from, [to]<typename From>() {
    return Visit<kCastTypes>(to, []<typename To>() -> CastSpan { return &ConvertSpan<From, To>; });
  });
  context.threads().ParallelFor(count, 1, [&](int64_t begin, int64_t end) {
    convert(end - begin, static_cast<const char*>(x) + begin * ElementBytes(from),
            static_cast<char*>(y) + begin * ElementBytes(to));
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterCastKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(cast, &CastElements);
}

}  // namespace doppio::kernels
