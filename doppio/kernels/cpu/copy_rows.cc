#include "doppio/kernels/copy_rows.h"

#include <algorithm>

#include "doppio/base/integers.h"
#include "doppio/kernels/cpu/block_copy.h"
#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

// The matrices take turns after about this much, so that the one they share stays in the cache.
constexpr int64_t kBandBytes = 16 << 10;

// Copies rows [first, last), as far as they lie in bytes [left, right) of all copies side by side.
void CopyRowBand(std::span<const RowCopy> copies, int64_t first, int64_t last, int64_t left,
                 int64_t right) {
  for (const RowCopy& copy : copies) {
    const int64_t begin = std::max<int64_t>(left, 0);
    const int64_t end = std::min(right, copy.bytes);
    if (begin < end && copy.from != copy.to) {
      CopyBlocks(last - first, end - begin,
                 static_cast<const std::byte*>(copy.from) + first * copy.from_pitch + begin,
                 copy.from_pitch, static_cast<std::byte*>(copy.to) + first * copy.to_pitch + begin,
                 copy.to_pitch);
    }
    left -= copy.bytes;
    right -= copy.bytes;
  }
}

KernelStatus CopyRows(Context& context, int64_t rows, std::span<const RowCopy> copies) {
  int64_t width = 0;
  for (const RowCopy& copy : copies) width += copy.bytes;
  if (rows == 0 || width == 0) return KernelStatus::kOk;

  ThreadPool& threads = context.threads();
  if (rows < int64_t{4} * threads.size()) {  // Too few to share out, so share the columns.
    constexpr int64_t kLine = 64;
    threads.ParallelFor(DivideRoundingUp(width, kLine), CopyCost(rows * kLine),
                        [&](int64_t begin, int64_t end) {
                          CopyRowBand(copies, 0, rows, begin * kLine, end * kLine);
                        });
    return KernelStatus::kOk;
  }
  const int64_t band = std::max<int64_t>(kBandBytes / width, 4);
  threads.ParallelFor(rows, CopyCost(width), [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; row += band) {
      CopyRowBand(copies, row, std::min(row + band, end), 0, width);
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterCopyRowsKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(copy_rows, &CopyRows);
}

}  // namespace doppio::kernels
