#include "doppio/kernels/where.h"

#include <cstring>

#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

// Rows that are one word each, without a branch.
template <typename Word>
void BlendWords(int64_t count, const bool* condition, const char* a, const char* b, char* y) {
  const auto* flags =
      reinterpret_cast<const unsigned char*>(condition);  // Vectorizes, unlike bool.
  for (int64_t i = 0; i < count; ++i) {
    Word chosen = 0;
    Word other = 0;
    std::memcpy(&chosen, a + i * sizeof(Word), sizeof(Word));
    std::memcpy(&other, b + i * sizeof(Word), sizeof(Word));
    chosen = other ^ ((chosen ^ other) & -static_cast<Word>(flags[i]));
    std::memcpy(y + i * sizeof(Word), &chosen, sizeof(Word));
  }
}

void ChooseRows(int64_t rows, int64_t row_bytes, const bool* condition, const char* a,
                const char* b, char* y) {
  if (row_bytes == 1) return BlendWords<uint8_t>(rows, condition, a, b, y);
  if (row_bytes == 4) return BlendWords<uint32_t>(rows, condition, a, b, y);
  if (row_bytes == 8) return BlendWords<uint64_t>(rows, condition, a, b, y);
  for (int64_t row = 0; row < rows; ++row) {
    std::memmove(y + row * row_bytes, (condition[row] ? a : b) + row * row_bytes, row_bytes);
  }
}

KernelStatus Where(Context& context, int64_t rows, int64_t row_bytes, const bool* condition,
                   const void* a, const void* b, void* y) {
  if (row_bytes == 0) return KernelStatus::kOk;
  context.threads().ParallelFor(rows, row_bytes / 4, [&](int64_t begin, int64_t end) {
    const int64_t offset = begin * row_bytes;
    ChooseRows(end - begin, row_bytes, condition + begin, static_cast<const char*>(a) + offset,
               static_cast<const char*>(b) + offset, static_cast<char*>(y) + offset);
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterWhereKernels(KernelTable& table, InstructionSet /*set*/) { table.Add(where, &Where); }

}  // namespace doppio::kernels
