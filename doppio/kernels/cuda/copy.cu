// Copies that follow a regular pattern: strided views, transposes, and rows of several matrices.

#include <span>

#include "doppio/kernels/copy_rows.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/cuda/words.h"
#include "doppio/kernels/strided_copy.h"

namespace doppio::kernels::gpu {
namespace {

// A further axis may count the words of an element.
using ViewIndex = StridedIndex<StridedView::kMaxAxes + 1>;

// `runs` gives the byte offsets of pieces of `run_bytes`.
template <typename Word>
KernelStatus CopyRuns(Context& context, ViewIndex runs, int64_t run_bytes, const char* x, void* y) {
  runs.Append(run_bytes / kBytesOf<Word>, {kBytesOf<Word>});
  return ForEach(context, runs.count(), [=] DOPPIO_DEVICE(int64_t i) {
    static_cast<Word*>(y)[i] = *reinterpret_cast<const Word*>(x + runs(i).first);
  });
}

constexpr int kTileSide = 32;
constexpr int64_t kShortestTiledAxis = 8;

// The axis other than the last along which the source is dense, if tiles would pay, or -1.
int FindTransposedAxis(const StridedView& view) {
  if (view.rank < 2) return -1;
  const StridedView::Axis last = view.axes[view.rank - 1];
  if (last.stride <= 1 || last.size < kShortestTiledAxis) return -1;
  for (int axis = 0; axis < view.rank - 1; ++axis) {
    if (view.axes[axis].stride == 1 && view.axes[axis].size >= kShortestTiledAxis) return axis;
  }
  return -1;
}

// Goes through shared memory, so that both the reads and the writes are coalesced. In the result,
// rows run along `row_axis` and columns along the last axis.
KernelStatus TransposeTiles(Context& context, const StridedView& view, int row_axis,
                            const uint32_t* x, uint32_t* y) {
  StridedIndex<StridedView::kMaxAxes> matrices;
  int64_t row_pitch = 0;
  int64_t pitch = view.count;
  for (int axis = 0; axis < view.rank - 1; ++axis) {
    pitch /= view.axes[axis].size;
    if (axis == row_axis) {
      row_pitch = pitch;
    } else {
      matrices.Append(view.axes[axis].size, {view.axes[axis].stride, pitch});
    }
  }
  const int64_t rows = view.axes[row_axis].size;
  const StridedView::Axis columns = view.axes[view.rank - 1];
  const Divisor tiles_down(DivideRoundingUp(rows, kTileSide));
  const Divisor tiles_across(DivideRoundingUp(columns.size, kTileSide));

  const auto move_tile = [=] DOPPIO_DEVICE(int64_t index, const Team& team) {
    DOPPIO_SHARED uint32_t tile[kTileSide][kTileSide + 1];  // A column lies in 32 different banks.
    const int64_t left = tiles_across.Peel(index) * kTileSide;
    const int64_t top = tiles_down.Peel(index) * kTileSide;
    const Offsets matrix = matrices(index);
    const uint32_t* const from = x + matrix.first + left * columns.stride + top;
    uint32_t* const to = y + matrix.second + top * row_pitch + left;
    const auto exists = [&](int64_t row, int64_t column) {
      return top + row < rows && left + column < columns.size;
    };
    team.ForEach(kTileSide * kTileSide, [&](int64_t i) {
      const int64_t row = i % kTileSide;
      const int64_t column = i / kTileSide;
      if (exists(row, column)) tile[row][column] = from[column * columns.stride + row];
    });
    team.Sync();
    team.ForEach(kTileSide * kTileSide, [&](int64_t i) {
      const int64_t row = i / kTileSide;
      const int64_t column = i % kTileSide;
      if (exists(row, column)) to[row * row_pitch + column] = tile[row][column];
    });
  };
  return ForEachLine(context, matrices.count() * tiles_down.value() * tiles_across.value(),
                     TeamShape::WholeBlock(), move_tile);
}

KernelStatus CopyStrided(Context& context, const StridedView& view, size_t element_bytes,
                         const void* x, void* y) {
  if (view.count == 0 || element_bytes == 0) return KernelStatus::kOk;
  const auto bytes = static_cast<int64_t>(element_bytes);
  const char* const source = static_cast<const char*>(x) + view.offset * bytes;
  const int row_axis = FindTransposedAxis(view);
  if (row_axis >= 0 && bytes == sizeof(uint32_t) && JoinedBits(source, y) % bytes == 0) {
    return TransposeTiles(context, view, row_axis, reinterpret_cast<const uint32_t*>(source),
                          static_cast<uint32_t*>(y));
  }

  int rank = view.rank;
  int64_t run_bytes = bytes;
  if (rank > 0 && view.axes[rank - 1].stride == 1) run_bytes *= view.axes[--rank].size;
  ViewIndex runs;
  uint64_t bits = JoinedBits(source, y, run_bytes);
  for (const StridedView::Axis& axis : std::span(view.axes, rank)) {
    runs.Append(axis.size, {axis.stride * bytes});
    bits |= JoinedBits(axis.stride * bytes);
  }
  return VisitWord(
      bits, [&]<typename Word>() { return CopyRuns<Word>(context, runs, run_bytes, source, y); });
}

// The copies of one launch, which travel in its parameters.
struct RowCopyBatch {
  static constexpr int kCapacity = 32;

  void Add(const RowCopy& copy) {
    copies[count++] = copy;
    row_bytes += copy.bytes;
    bits |= JoinedBits(copy.from, copy.from_pitch, copy.to, copy.to_pitch, copy.bytes);
  }

  int count = 0;
  int64_t row_bytes = 0;
  uint64_t bits = 0;
  RowCopy copies[kCapacity] = {};
};

template <typename Word>
KernelStatus CopyRowBatch(Context& context, int64_t rows, const RowCopyBatch& batch) {
  const int64_t words = batch.row_bytes / kBytesOf<Word>;
  const Divisor row_words(words);
  return ForEach(context, rows * words, [=] DOPPIO_DEVICE(int64_t row) {
    int64_t byte = row_words.Peel(row) * kBytesOf<Word>;
    int which = 0;
    while (byte >= batch.copies[which].bytes) byte -= batch.copies[which++].bytes;
    const RowCopy& copy = batch.copies[which];
    const char* const from = static_cast<const char*>(copy.from) + row * copy.from_pitch + byte;
    char* const to = static_cast<char*>(copy.to) + row * copy.to_pitch + byte;
    *reinterpret_cast<Word*>(to) = *reinterpret_cast<const Word*>(from);
  });
}

KernelStatus CopyRows(Context& context, int64_t rows, std::span<const RowCopy> copies) {
  while (!copies.empty()) {
    RowCopyBatch batch;
    for (; !copies.empty() && batch.count < RowCopyBatch::kCapacity; copies = copies.subspan(1)) {
      const RowCopy& copy = copies.front();
      if (copy.bytes > 0 && copy.from != copy.to) batch.Add(copy);
    }
    DOPPIO_KERNEL_TRY(VisitWord(
        batch.bits, [&]<typename Word>() { return CopyRowBatch<Word>(context, rows, batch); }));
  }
  return KernelStatus::kOk;
}

}  // namespace

void RegisterCopy(KernelTable& table) {
  table.Add(copy_strided, &CopyStrided);
  table.Add(copy_rows, &CopyRows);
}

}  // namespace doppio::kernels::gpu
