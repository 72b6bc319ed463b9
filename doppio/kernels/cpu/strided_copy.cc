#include "doppio/kernels/strided_copy.h"

#include <algorithm>
#include <cstddef>
#include <utility>

#include "doppio/kernels/cpu/block_copy.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/strided_copy.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/transpose-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// What the innermost loop copies: an element, or a contiguous run of them.
struct CopyUnit {
  bool is_word() const { return is_element && bytes == sizeof(uint32_t); }  // Aligned, too.

  int64_t bytes;
  bool is_element;
};

// One loop of the copy. Its steps are in bytes.
struct CopyLoop {
  int64_t size;
  int64_t from_step;
  int64_t to_step;
};

// A loop cut into pieces of `piece` steps. The last takes the remainder too, so none is tiny.
struct CutLoop : CopyLoop {
  int64_t pieces() const { return std::max<int64_t>(size / piece, 1); }
  CopyLoop OverPieces() const { return {pieces(), piece * from_step, piece * to_step}; }
  int64_t SizeOfPiece(int64_t index) const {
    const int64_t rest = size - index * piece;
    return rest < 2 * piece ? rest : piece;
  }

  int64_t piece;
};

// Nested loops, outermost first, that threads share.
class CopyNest {
 public:
  void Add(CopyLoop loop) {
    loops_[depth_++] = loop;
    count_ *= loop.size;
  }

  // A loop of one step if there is none.
  CopyLoop TakeInnermost() {
    if (depth_ == 0) return {1, 0, 0};
    count_ /= loops_[--depth_].size;
    return loops_[depth_];
  }

  // Calls `body(from, to, innermost)` for each step. `innermost[0]` is the last loop's position,
  // `innermost[1]` that of the loop round it, and so on.
  template <typename Body>
  void Run(ThreadPool& threads, int64_t cost, const std::byte* x, std::byte* y,
           const Body& body) const {
    // The innermost loop that has several steps runs in registers.
    int fast = 0;
    while (fast + 1 < depth_ && Level(fast).size == 1) ++fast;
    threads.ParallelFor(count_, cost, [&](int64_t begin, int64_t end) {
      const CopyLoop loop = Level(fast);
      Cursor cursor = Seek(begin);
      int64_t& position = cursor.positions[fast];
      while (begin < end) {
        const int64_t first = position;
        const int64_t steps = std::min(loop.size - first, end - begin);
        const std::byte* from = x + cursor.from;
        std::byte* to = y + cursor.to;
        for (int64_t i = 0; i < steps; ++i) {
          position = first + i;
          body(from + i * loop.from_step, to + i * loop.to_step, cursor.positions);
        }
        position = first;
        Advance(cursor, fast, steps);
        begin += steps;
      }
    });
  }

 private:
  static constexpr int kMaxDepth = StridedView::kMaxAxes;

  struct Cursor {
    int64_t from = 0;
    int64_t to = 0;
    int64_t positions[kMaxDepth];  // By level.
  };

  const CopyLoop& Level(int level) const { return loops_[depth_ - 1 - level]; }

  Cursor Seek(int64_t step) const {
    Cursor cursor;
    for (int level = 0; level < depth_; ++level) {
      const CopyLoop& loop = Level(level);
      cursor.positions[level] = step % loop.size;
      step /= loop.size;
      cursor.from += cursor.positions[level] * loop.from_step;
      cursor.to += cursor.positions[level] * loop.to_step;
    }
    return cursor;
  }

  // Takes `steps` of one loop, at most to its end, and carries into the outer ones.
  void Advance(Cursor& cursor, int level, int64_t steps) const {
    for (; level < depth_; ++level, steps = 1) {
      const CopyLoop& loop = Level(level);
      const bool wraps = cursor.positions[level] + steps == loop.size;
      if (wraps) steps -= loop.size;
      cursor.positions[level] += steps;
      cursor.from += steps * loop.from_step;
      cursor.to += steps * loop.to_step;
      if (!wraps) return;
    }
  }

  CopyLoop loops_[kMaxDepth];
  int depth_ = 0;
  int64_t count_ = 1;
};

// What one step of a nest aims to copy: little enough for the first-level cache.
constexpr int64_t kStepBytes = 16 << 10;

using Words = hn::CappedTag<uint32_t, 8>;
constexpr int64_t kWords = hn::MaxLanes(Words());

// Broadcasts four bytes `count` times, which is at least `kWords`.
void RepeatWord(int64_t count, const std::byte* from, std::byte* to) {
  const Words words;
  const auto value = hn::Set(words, *reinterpret_cast<const uint32_t*>(from));
  auto* first = reinterpret_cast<uint32_t*>(to);
  uint32_t* last = first + count - kWords;
  hn::StoreU(value, words, first);
  first += kWords - reinterpret_cast<uintptr_t>(first) / sizeof(uint32_t) % kWords;  // Aligns it.
  for (; first < last; first += kWords) hn::Store(value, words, first);
  hn::StoreU(value, words, last);
}

// Copies runs of the innermost loop. `nest` has the others.
void CopyInRuns(ThreadPool& threads, CopyNest& nest, CopyLoop inner, CopyUnit block,
                const std::byte* x, std::byte* y) {
  const CutLoop run = {inner, std::clamp<int64_t>(kStepBytes / block.bytes, 1, inner.size)};
  const bool repeats_word = block.is_word() && run.from_step == 0 && run.size >= kWords;
  nest.Add(run.OverPieces());
  nest.Run(threads, CopyCost(run.piece * block.bytes), x, y,
           [&](const std::byte* from, std::byte* to, const int64_t* innermost) {
             const int64_t count = run.SizeOfPiece(innermost[0]);
             if (repeats_word) return RepeatWord(count, from, to);
             CopyBlocks(count, block.bytes, from, run.from_step, to, block.bytes);
           });
}

template <typename T>
HWY_FLATTEN bool TransposeAs(CopyLoop matrices, CopyLoop rows, CopyLoop columns,
                             const std::byte* from, std::byte* to) {
  for (int64_t i = 0; i < matrices.size; ++i, from += matrices.from_step, to += matrices.to_step) {
    const TransposeTile<T> tile = {rows.size,
                                   columns.size,
                                   reinterpret_cast<const T*>(from),
                                   rows.from_step / int64_t{sizeof(T)},
                                   reinterpret_cast<T*>(to),
                                   columns.to_step / int64_t{sizeof(T)}};
    if (!TransposeInRegisters(tile)) return false;
  }
  return true;
}

// `columns` is contiguous in the source, and `rows` in the result.
void TransposeBlocks(CopyLoop matrices, CopyLoop rows, CopyLoop columns, CopyUnit block,
                     const std::byte* from, std::byte* to) {
  if (block.is_word() && TransposeAs<uint32_t>(matrices, rows, columns, from, to)) return;
  if (block.bytes == 1 && TransposeAs<uint8_t>(matrices, rows, columns, from, to)) return;
  const auto [outer, inner] =
      rows.size < columns.size ? std::pair(rows, columns) : std::pair(columns, rows);
  for (int64_t m = 0; m < matrices.size; ++m, from += matrices.from_step, to += matrices.to_step) {
    for (int64_t i = 0; i < outer.size; ++i) {
      CopyBlocks(inner.size, block.bytes, from + i * outer.from_step, inner.from_step,
                 to + i * outer.to_step, inner.to_step);
    }
  }
}

// Copies tiles of two loops, so that both sides use whole cache lines. `nest` has the others. Small
// tiles, such as a pixel's channels, are taken several at a time.
void CopyInTiles(ThreadPool& threads, CopyNest& nest, CopyLoop rows, CopyLoop columns,
                 CopyUnit block, const std::byte* x, std::byte* y) {
  constexpr int64_t kSide = 32;
  const auto cut = [&](CopyLoop loop, CopyLoop other) {
    const int64_t piece =
        kStepBytes / block.bytes / std::min(other.size, 4 * kSide) / kSide * kSide;
    return CutLoop{loop, std::min(std::max(piece, kSide), loop.size)};
  };
  const CutLoop tile_rows = cut(rows, columns);
  const CutLoop tile_columns = cut(columns, rows);
  const int64_t tile_bytes = tile_rows.piece * tile_columns.piece * block.bytes;
  const CopyLoop around = nest.TakeInnermost();
  const CutLoop batch = {around, std::clamp<int64_t>(kStepBytes / tile_bytes, 1, around.size)};
  nest.Add(batch.OverPieces());
  nest.Add(tile_columns.OverPieces());
  nest.Add(tile_rows.OverPieces());
  nest.Run(threads, 2 * CopyCost(batch.piece * tile_bytes), x, y,
           [&](const std::byte* from, std::byte* to, const int64_t* innermost) {
             TransposeBlocks(
                 {batch.SizeOfPiece(innermost[2]), batch.from_step, batch.to_step},
                 {tile_rows.SizeOfPiece(innermost[0]), rows.from_step, rows.to_step},
                 {tile_columns.SizeOfPiece(innermost[1]), columns.from_step, columns.to_step},
                 block, from, to);
           });
}

KernelStatus CopyStrided(Context& context, const StridedView& view, size_t element_bytes,
                         const void* x, void* y) {
  if (view.count == 0) return KernelStatus::kOk;
  const auto element = static_cast<int64_t>(element_bytes);
  const std::byte* from = static_cast<const std::byte*>(x) + view.offset * element;
  auto* to = static_cast<std::byte*>(y);

  // A contiguous innermost axis moves as one block.
  int rank = view.rank;
  CopyUnit block = {element, true};
  if (rank > 0 && view.axes[rank - 1].stride == 1) {
    block = {element * view.axes[--rank].size, false};
  }
  if (rank == 0) return context.CopyBytes(from, to, block.bytes);

  // A long repeat of one block reads nothing new, so tiles would not help it.
  constexpr int64_t kCacheLine = 64;
  const StridedView::Axis& inner = view.axes[rank - 1];
  const bool wants_tiles = block.bytes < kCacheLine && (inner.stride != 0 || inner.size < 8);
  CopyNest nest;
  CopyLoop columns = {};  // A loop that reads on where the small block ends, if there is one.
  CopyLoop loop = {1, 0, view.count * element};
  for (int axis = 0; axis < rank; ++axis) {
    const auto [size, stride] = view.axes[axis];
    loop = {size, stride * element, loop.to_step / size};
    if (axis == rank - 1) break;
    if (wants_tiles && loop.from_step == block.bytes && columns.size == 0) {
      columns = loop;
    } else {
      nest.Add(loop);
    }
  }
  if (columns.size == 0) {
    CopyInRuns(context.threads(), nest, loop, block, from, to);
  } else {
    CopyInTiles(context.threads(), nest, loop, columns, block, from, to);
  }
  return KernelStatus::kOk;
}

}  // namespace

void RegisterStridedCopy(KernelTable& table) { table.Add(copy_strided, &CopyStrided); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(StridedCopy)
#endif
