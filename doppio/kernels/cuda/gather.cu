// Copies in which each row of the result looks up its source: by index, by position or by a mask.

#include <cstring>

#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/cuda/words.h"
#include "doppio/kernels/gather.h"
#include "doppio/kernels/remap.h"
#include "doppio/kernels/where.h"

namespace doppio::kernels::gpu {
namespace {

template <typename Word>
KernelStatus GatherWords(Context& context, const GatherPlan& plan, const Word* x,
                         const void* indices, Word* y) {
  const int64_t words = plan.row_bytes / kBytesOf<Word>;
  const Divisor row_words(words);
  const Divisor picks(plan.picks);
  const FaultFlag fault = FaultFlagOf(context);
  return ForEach(context, plan.batch * plan.picks * words, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t position = i;
    const int64_t word = row_words.Peel(position);
    int64_t item = position;
    const int64_t pick = picks.Peel(item);
    const int64_t row = plan.RowOf(indices, plan.indices_by_batch ? position : pick);
    if (row < 0) return fault.Raise(KernelStatus::kIndexOutOfRange);
    y[i] = x[(item * plan.rows + row) * words + word];
  });
}

KernelStatus Gather(Context& context, const GatherPlan& plan, const void* x, const void* indices,
                    void* y) {
  return VisitWord(JoinedBits(x, y, plan.row_bytes), [&]<typename Word>() {
    return GatherWords(context, plan, static_cast<const Word*>(x), indices, static_cast<Word*>(y));
  });
}

template <typename Word>
KernelStatus RemapWords(Context& context, const RemapPlan& plan, const Word* x, Word* y) {
  const float fills[kQuad] = {plan.fill, plan.fill, plan.fill, plan.fill};
  Word outside;
  std::memcpy(&outside, fills, sizeof(Word));
  const int64_t words = plan.pixel_bytes() / kBytesOf<Word>;
  const Divisor pixel_words(words);
  const Divisor width(plan.width.output);
  const Divisor height(plan.height.output);
  const Divisor depth(plan.depth.output);
  const int64_t pixels = plan.planes * plan.depth.output * plan.height.output * plan.width.output;
  return ForEach(context, pixels * words, [=] DOPPIO_DEVICE(int64_t i) {
    int64_t plane = i;
    const int64_t word = pixel_words.Peel(plane);
    const int64_t column = plan.width(width.Peel(plane));
    const int64_t row = plan.height(height.Peel(plane));
    const int64_t slice = plan.depth(depth.Peel(plane));
    if (column == AxisMap::kOutside || row == AxisMap::kOutside || slice == AxisMap::kOutside) {
      y[i] = outside;
      return;
    }
    const int64_t line = (plane * plan.depth.input + slice) * plan.height.input + row;
    y[i] = x[(line * plan.width.input + column) * words + word];
  });
}

KernelStatus Remap(Context& context, const RemapPlan& plan, const void* x, void* y) {
  return VisitWord(JoinedBits(x, y, plan.pixel_bytes()), [&]<typename Word>() {
    return RemapWords(context, plan, static_cast<const Word*>(x), static_cast<Word*>(y));
  });
}

template <typename Word>
KernelStatus ChooseWords(Context& context, int64_t rows, int64_t words, const bool* condition,
                         const Word* a, const Word* b, Word* y) {
  const Divisor row_words(words);
  return ForEach(context, rows * words, [=] DOPPIO_DEVICE(int64_t i) {
    y[i] = (condition[row_words.Divide(i)] ? a : b)[i];
  });
}

KernelStatus Where(Context& context, int64_t rows, int64_t row_bytes, const bool* condition,
                   const void* a, const void* b, void* y) {
  return VisitWord(JoinedBits(a, b, y, row_bytes), [&]<typename Word>() {
    return ChooseWords(context, rows, row_bytes / kBytesOf<Word>, condition,
                       static_cast<const Word*>(a), static_cast<const Word*>(b),
                       static_cast<Word*>(y));
  });
}

}  // namespace

void RegisterGather(KernelTable& table) {
  table.Add(gather, &Gather);
  table.Add(remap, &Remap);
  table.Add(where, &Where);
}

}  // namespace doppio::kernels::gpu
