#include "doppio/kernels/fill.h"

#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

KernelStatus FillElements(Context& context, FillValue value, int64_t count, void* y) {
  // A line of copies serves every element size.
  constexpr int64_t kLineBytes = 64;
  const void* element = value.source != nullptr ? value.source : &value.bits;
  char line[kLineBytes];
  std::memcpy(line, element, value.bytes);
  for (int done = value.bytes; done < kLineBytes; done *= 2) std::memcpy(line + done, line, done);

  char* const bytes = static_cast<char*>(y);
  const int64_t lines = count * value.bytes / kLineBytes;
  const bool uniform = std::memcmp(line, line + 1, kLineBytes - 1) == 0;
  context.threads().ParallelFor(lines, 4, [&](int64_t begin, int64_t end) {
    if (uniform) {
      std::memset(bytes + begin * kLineBytes, line[0], (end - begin) * kLineBytes);
      return;
    }
    for (int64_t i = begin; i < end; ++i) std::memcpy(bytes + i * kLineBytes, line, kLineBytes);
  });
  if (const int64_t rest = count * value.bytes % kLineBytes; rest > 0) {
    std::memcpy(bytes + lines * kLineBytes, line, rest);
  }
  return KernelStatus::kOk;
}

}  // namespace

void RegisterFillKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(fill, &FillElements);
}

}  // namespace doppio::kernels
