#include "doppio/kernels/gather.h"

#include <algorithm>

#include "doppio/kernels/cpu/block_copy.h"
#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

// Turns indices into byte offsets, and says whether all were in range. `plan` is a copy, which the
// stores cannot change.
bool FindRowOffsets(GatherPlan plan, const void* indices, int64_t count, int64_t* offsets) {
  int64_t all_rows = 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t row = plan.RowOf(indices, i);
    all_rows |= row;
    offsets[i] = row * plan.row_bytes;
  }
  return all_rows >= 0;
}

KernelStatus GatherRows(Context& context, const GatherPlan& plan, const void* x,
                        const void* indices, void* y) {
  if (plan.batch == 0 || plan.picks == 0 || plan.row_bytes == 0) return KernelStatus::kOk;
  const int64_t total = plan.batch * plan.picks;
  const int64_t index_count = plan.indices_by_batch ? total : plan.picks;
  auto* offsets = context.Scratch<int64_t>(index_count);
  if (offsets == nullptr) return KernelStatus::kOutOfMemory;
  if (!FindRowOffsets(plan, indices, index_count, offsets)) return KernelStatus::kIndexOutOfRange;

  context.threads().ParallelFor(total, CopyCost(plan.row_bytes), [&](int64_t begin, int64_t end) {
    int64_t pick = begin % plan.picks;
    for (int64_t item = begin / plan.picks; begin < end; ++item, pick = 0) {
      const int64_t count = std::min(plan.picks - pick, end - begin);
      GatherBlocks(count, plan.row_bytes,
                   static_cast<const std::byte*>(x) + item * plan.rows * plan.row_bytes,
                   offsets + (plan.indices_by_batch ? begin : pick),
                   static_cast<std::byte*>(y) + begin * plan.row_bytes);
      begin += count;
    }
  });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterGatherKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(gather, &GatherRows);
}

}  // namespace doppio::kernels
