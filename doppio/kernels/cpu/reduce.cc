#include "doppio/kernels/reduce.h"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "doppio/kernels/cpu/plain_reduce.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/reduce.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/fold-inl.h"
#include "doppio/kernels/cpu/short_rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// A fold says where a total starts, given the first element of its line, how it takes in elements,
// how two totals merge, and how its lanes do.
template <typename TakeIn>
struct Summing {
  using Step = TakeIn;
  using Merge = AddValues;
  static Vector Start(Vector /*first*/) { return hn::Zero(kFloats); }
  static float Finish(Vector total) { return SumOf(total); }
};

// A comparison with NaN fails, so a NaN stays if it comes first, and is skipped otherwise.
template <bool kLargest>
struct Choosing {
  using Step = Choosing;
  using Merge = Choosing;
  static auto Beats(Vector x, Vector best) { return kLargest ? hn::Gt(x, best) : hn::Lt(x, best); }
  Vector operator()(Vector best, Vector x) const { return hn::IfThenElse(Beats(x, best), x, best); }
  static Vector Start(Vector first) { return first; }
  static float Finish(Vector best) { return kLargest ? MaxOf(best) : MinOf(best); }
};

// Folds `count` adjacent elements of the line that starts with `first`.
template <typename Fold>
HWY_INLINE float FoldRow(int64_t count, const float* x, float first) {
  const float start = hn::GetLane(Fold::Start(Splat(first)));
  return Fold::Finish(FoldRun(count, x, start, typename Fold::Step(), typename Fold::Merge()));
}

// One pass takes [outer, size, inner] to [outer, blocks, inner]. Reducing a long axis in several
// passes keeps the rounding error low and gives threads work, in an order that the shape alone
// sets.
struct Pass {
  static constexpr int64_t kRowBlock = 8192;
  static constexpr int64_t kColumnBlock = 256;
  static constexpr int64_t kStripColumns = 1024;

  int64_t block() const { return view.inner == 1 ? kRowBlock : kColumnBlock; }
  int64_t blocks() const { return DivideRoundingUp(view.size, block()); }

  AxisView view;
};

template <typename Fold>
void FoldRows(ThreadPool& threads, const Pass& pass, const float* x, float* y) {
  const int64_t size = pass.view.size;
  const int64_t blocks = pass.blocks();
  threads.ParallelFor(pass.view.outer * blocks, size / blocks, [&](int64_t begin, int64_t end) {
    if (ShortRows::Suit(pass.view.outer, size)) {
      return ShortRows::Map(
          begin, end, size, x, nullptr, [&](int64_t row, auto lanes, float* values) {
            const Vector start = Fold::Start(lanes.Load(values));
            lanes.Store(ShortRows::Fold(lanes, size, values, start, typename Fold::Step()),
                        y + row);
          });
    }
    const float* row = x + begin / blocks * size;
    int64_t done = begin % blocks * Pass::kRowBlock;
    for (int64_t task = begin; task < end; ++task) {
      y[task] = FoldRow<Fold>(std::min(Pass::kRowBlock, size - done), row + done, row[0]);
      done += Pass::kRowBlock;
      if (done >= size) {
        row += size;
        done = 0;
      }
    }
  });
}

// Folds `rows` rows of a strip of columns whose lines start at `first`. It takes a few rows at a
// time, which reads memory nearly in order and seldom stores a total.
template <typename Fold>
void FoldStrip(int64_t rows, int64_t columns, int64_t stride, const float* first, const float* x,
               float* y) {
  constexpr int64_t kRowsAtOnce = 8;
  HWY_ALIGN float totals[Pass::kStripColumns];
  for (int64_t done = 0; done < rows; done += kRowsAtOnce) {
    const int64_t end = std::min(done + kRowsAtOnce, rows);
    ForEachVector(columns, [&](int64_t i, auto lanes) {
      Vector total = Fold::Start(lanes.Load(first + i));
      for (int64_t row = done; row < end; ++row) {
        total = typename Fold::Step()(total, lanes.Load(x + row * stride + i));
      }
      if (done > 0) total = typename Fold::Merge()(Whole::Load(totals + i), total);
      if (end == rows) {
        lanes.Store(total, y + i);
      } else {
        Whole::Store(total, totals + i);
      }
    });
  }
}

template <typename Fold>
void FoldPass(ThreadPool& threads, const Pass& pass, const float* x, float* y) {
  const AxisView& view = pass.view;
  if (view.inner == 1) return FoldRows<Fold>(threads, pass, x, y);
  const int64_t blocks = pass.blocks();
  const int64_t strips = DivideRoundingUp(view.inner, Pass::kStripColumns);
  const int64_t tasks = view.outer * blocks * strips;
  threads.ParallelFor(tasks, view.count() / tasks, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      const int64_t block = task / strips;
      const int64_t row = block % blocks * Pass::kColumnBlock;
      const int64_t column = task % strips * Pass::kStripColumns;
      const float* first = x + block / blocks * view.size * view.inner + column;
      FoldStrip<Fold>(std::min(Pass::kColumnBlock, view.size - row),
                      std::min(Pass::kStripColumns, view.inner - column), view.inner, first,
                      first + row * view.inner, y + block * view.inner + column);
    }
  });
}

auto* FoldFor(Reducer reducer) {
  if (reducer == Reducer::kMax) return &FoldPass<Choosing<true>>;
  if (reducer == Reducer::kMin) return &FoldPass<Choosing<false>>;
  if (reducer == Reducer::kSum || reducer == Reducer::kMean) {
    return &FoldPass<Summing<AddValues>>;
  }
  if (reducer == Reducer::kL1 || reducer == Reducer::kMeanL1) {
    return &FoldPass<Summing<AddMagnitudes>>;
  }
  return &FoldPass<Summing<AddSquares>>;
}

// Whether there is too little for each outer index to pay for joining the lanes of vectors.
bool IsTooShortForVectors(const AxisView& view) { return view.size * view.inner <= 6; }

// Plans a pass over the longest reduced axis, which leaves least for the others, and updates
// `axes`.
Pass TakePass(ReducedAxes& axes, bool in_blocks) {
  int longest = -1;
  for (int axis = 0; axis < axes.rank; ++axis) {
    if (axes.reduced[axis] && (longest < 0 || axes.sizes[axis] >= axes.sizes[longest])) {
      longest = axis;
    }
  }
  Pass pass;
  for (int axis = 0; axis < axes.rank; ++axis) {
    if (axis == longest) {
      pass.view.size = axes.sizes[axis];
    } else {
      (axis < longest ? pass.view.outer : pass.view.inner) *= axes.sizes[axis];
    }
  }
  if (longest >= 0) axes.sizes[longest] = in_blocks ? pass.blocks() : 1;
  return pass;
}

// The sum of squares for output `index`, over the first `rank` axes, whose last has `stride`.
double SumSquaresInDouble(const ReducedAxes& axes, int rank, int64_t stride, int64_t index,
                          const float* x) {
  if (rank == 0) return double{*x} * *x;
  const int64_t size = axes.sizes[--rank];
  if (!axes.reduced[rank]) {
    return SumSquaresInDouble(axes, rank, stride * size, index / size, x + index % size * stride);
  }
  double sum = 0;
  for (int64_t i = 0; i < size; ++i) {
    const float* part = x + i * stride;
    sum += rank == 0 ? double{*part} * *part
                     : SumSquaresInDouble(axes, rank, stride * size, index, part);
  }
  return sum;
}

// A norm may be within the range of float where its square is not.
void TakeSquareRoots(const ReducedAxes& axes, const float* x, float* sums) {
  constexpr float kLeastTrusted = 0x1p-80F;
  for (int64_t i = 0, count = axes.Count(false); i < count; ++i) {
    const bool lost = sums[i] < kLeastTrusted || std::isinf(sums[i]);
    sums[i] = lost ? static_cast<float>(std::sqrt(SumSquaresInDouble(axes, axes.rank, 1, i, x)))
                   : std::sqrt(sums[i]);
  }
}

KernelStatus Reduce(Context& context, Reducer reducer, DType dtype, const ReducedAxes& axes,
                    const void* x, void* y) {
  const bool floats = dtype == DType::kFloat;
  if (!floats && (!kNumberTypes.contains(dtype) || IsForFloatsOnly(reducer))) {
    return KernelStatus::kUnsupported;
  }
  const int64_t kept = axes.Count(false);
  const int64_t reduced = axes.Count(true);
  if (kept == 0 || reduced == 0) {
    FillEmptyReduction(reducer, dtype, kept, y);
    return KernelStatus::kOk;
  }
  ReducedAxes left = axes;
  const void* from = x;
  std::byte* scratch = nullptr;
  int64_t half = 0;  // Passes write to the two halves of the scratch memory in turn.
  for (int index = 0; index == 0 || left.Count(true) > 1; ++index) {
    const Pass pass = TakePass(left, floats);
    const bool last = left.Count(true) == 1;
    if (index == 0 && !last) {
      half = kept * left.Count(true) * static_cast<int64_t>(ElementBytes(dtype));
      scratch = context.Scratch<std::byte>(2 * half);
      if (scratch == nullptr) return KernelStatus::kOutOfMemory;
    }
    void* to = last ? y : scratch + index % 2 * half;
    const Reducer step = index == 0 ? reducer : JoinerOf(reducer);
    const bool has_short_rows =
        pass.view.inner == 1 && ShortRows::Suit(pass.view.outer, pass.view.size);
    if (floats && (IsForFloatsOnly(step) || has_short_rows || !IsTooShortForVectors(pass.view))) {
      FoldFor(step)(context.threads(), pass, static_cast<const float*>(from),
                    static_cast<float*>(to));
    } else {
      PlainFoldLines(context.threads(), step, dtype, pass.view, nullptr, from, to);
    }
    from = to;
  }
  if (IsMean(reducer)) DivideSums(dtype, reduced, kept, y);
  if (reducer == Reducer::kL2) {
    TakeSquareRoots(axes, static_cast<const float*>(x), static_cast<float*>(y));
  }
  return KernelStatus::kOk;
}

template <typename Choice>
int64_t FindInRow(int64_t count, const float* x) {
  if (std::isnan(x[0])) return 0;
  const float best = FoldRow<Choice>(count, x, x[0]);
  int64_t index = 0;
  while (index + kLanes <= count &&
         hn::AllFalse(kFloats, hn::Eq(Whole::Load(x + index), Splat(best)))) {
    index += kLanes;
  }
  while (index + 1 < count && x[index] != best) ++index;
  return index;
}

// Rows are counted in floats, which is exact up to here.
constexpr int64_t kMaxCountedRows = int64_t{1} << 24;
constexpr int64_t kSearchColumns = 256;

template <typename Choice>
void FindInColumns(const AxisView& view, int64_t columns, const float* x, int64_t* indices) {
  HWY_ALIGN float best[kSearchColumns];
  HWY_ALIGN float best_rows[kSearchColumns];
  ForEachVector(columns, [&](int64_t i, auto lanes) {
    Whole::Store(lanes.Load(x + i), best + i);
    Whole::Store(hn::Zero(kFloats), best_rows + i);
  });
  for (int64_t row = 1; row < view.size; ++row) {
    const float* from = x + row * view.inner;
    const Vector here = Splat(static_cast<float>(row));
    ForEachVector(columns, [&](int64_t i, auto lanes) {
      const Vector value = lanes.Load(from + i);
      const Vector so_far = Whole::Load(best + i);
      const auto beats = Choice::Beats(value, so_far);
      Whole::Store(hn::IfThenElse(beats, value, so_far), best + i);
      Whole::Store(hn::IfThenElse(beats, here, Whole::Load(best_rows + i)), best_rows + i);
    });
  }
  for (int64_t i = 0; i < columns; ++i) indices[i] = static_cast<int64_t>(best_rows[i]);
}

template <typename Choice>
void FindInLines(ThreadPool& threads, const AxisView& view, const float* x, int64_t* indices) {
  const int64_t strips = DivideRoundingUp(view.inner, kSearchColumns);
  const int64_t cost = view.size * view.inner / strips;
  threads.ParallelFor(view.outer * strips, cost, [&](int64_t begin, int64_t end) {
    for (int64_t task = begin; task < end; ++task) {
      if (view.inner == 1) {
        indices[task] = FindInRow<Choice>(view.size, x + task * view.size);
      } else {
        const int64_t column = task % strips * kSearchColumns;
        const int64_t line = task / strips * view.inner + column;
        FindInColumns<Choice>(view, std::min(kSearchColumns, view.inner - column),
                              x + view.LineStart(line), indices + line);
      }
    }
  });
}

KernelStatus ArgReduce(Context& context, Reducer reducer, DType dtype, const AxisView& view,
                       const void* x, int64_t* indices, void* values) {
  if (dtype != DType::kFloat || view.count() == 0 || view.size > kMaxCountedRows ||
      IsTooShortForVectors(view) || (view.inner == 1 && view.size < kLanes)) {
    return PlainArgReduce(context, reducer, dtype, view, x, indices, values);
  }
  const auto* floats = static_cast<const float*>(x);
  (reducer == Reducer::kMax
       ? FindInLines<Choosing<true>>
       : FindInLines<Choosing<false>>)(context.threads(), view, floats, indices);
  for (int64_t line = 0; values != nullptr && line < view.lines(); ++line) {
    static_cast<float*>(values)[line] = floats[view.LineStart(line) + indices[line] * view.inner];
  }
  return KernelStatus::kOk;
}

}  // namespace

void RegisterReduce(KernelTable& table) {
  table.Add(reduce, &Reduce);
  table.Add(reduce_prefixes, &PlainReducePrefixes);
  table.Add(arg_reduce, &ArgReduce);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Reduce)
#endif
