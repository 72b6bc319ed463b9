#include "doppio/kernels/reduce.h"

#include <cmath>
#include <limits>
#include <type_traits>

#include "doppio/kernels/binary_functors.h"
#include "doppio/kernels/cuda/lines.h"
#include "doppio/kernels/cuda/register.h"

namespace doppio::kernels::gpu {
namespace {

template <typename T>
DOPPIO_DEVICE bool Beats(Reducer choice, T challenger, T holder) {
  return choice == Reducer::kMax ? challenger > holder : challenger < holder;
}

template <typename T>
DOPPIO_DEVICE T Join(Reducer joiner, T a, T b) {
  if (joiner == Reducer::kSum) return fn::Add()(a, b);
  return Beats(joiner, b, a) ? b : a;
}

template <typename T>
DOPPIO_DEVICE T TermOf(Reducer reducer, T x) {
  if (reducer == Reducer::kL1 || reducer == Reducer::kMeanL1) return x < 0 ? fn::Sub()(T{0}, x) : x;
  const bool squares = reducer == Reducer::kSumOfSquares || reducer == Reducer::kMeanOfSquares ||
                       reducer == Reducer::kL2;
  return squares ? fn::Mul()(x, x) : x;
}

template <typename T>
DOPPIO_DEVICE T ResultOfNothing(Reducer reducer) {
  if (reducer == Reducer::kMax) return std::numeric_limits<T>::lowest();
  return reducer == Reducer::kMin ? std::numeric_limits<T>::max() : T{0};
}

template <typename T>
DOPPIO_DEVICE T ResultOf(Reducer reducer, T total, int64_t count) {
  if (reducer == Reducer::kL2) return static_cast<T>(std::sqrt(static_cast<double>(total)));
  if (!IsMean(reducer)) return total;
  return static_cast<T>(fn::Div().operator()<std::common_type_t<T, int64_t>>(total, count));
}

// One launch of a reduction, which writes [chunks, lines].
struct ReductionPass {
  Reducer terms;    // What each element adds.
  Reducer result;   // What becomes of the total.
  int64_t divisor;  // Of a mean, unless there are `lengths`.
  const int32_t* lengths = nullptr;
};

template <typename Total, typename T>
KernelStatus FoldChunks(Context& context, const ChunkedLines& lines, const ReductionPass& pass,
                        const T* x, T* y) {
  const FaultFlag fault = FaultFlagOf(context);
  const auto fold = [=] DOPPIO_DEVICE(int64_t index, const Team& team) {
    const ChunkedLines::Chunk chunk = lines.ChunkAt(index);
    int64_t count = chunk.count;
    int64_t divisor = pass.divisor;
    if (pass.lengths != nullptr) {
      divisor = pass.lengths[chunk.line];
      if (divisor < 0 || divisor > count) fault.Raise(KernelStatus::kIndexOutOfRange);
      if (divisor == 0 && std::is_integral_v<T> && IsMean(pass.result)) {
        fault.Raise(KernelStatus::kDivisionByZero);
      }
      count = Least(divisor > 0 ? divisor : 1, count);
    }

    // Each lane of a choice starts from the line's first element, so only a NaN there is kept.
    const Reducer joiner = JoinerOf(pass.terms);
    const int64_t start = lines.Start(chunk.line);
    const Total total = team.Fold(
        count, joiner == Reducer::kSum || count == 0 ? Total{0} : Total{x[start]},
        [&](Total so_far, int64_t i) {
          const Total element = x[start + lines.Offset(chunk.begin + i)];
          return Join(joiner, so_far, TermOf(pass.terms, element));
        },
        [&](Total a, Total b) { return Join(joiner, a, b); });
    team.Once([&] {
      y[index] = count > 0 ? static_cast<T>(ResultOf(pass.result, total, divisor))
                           : ResultOfNothing<T>(joiner);
    });
  };
  return ForEachLine(context, lines.chunks() * lines.lines(), lines.team(), fold);
}

template <typename Total, typename T>
KernelStatus ReduceAs(Context& context, Reducer reducer, const ChunkedLines& lines, const T* x,
                      T* y) {
  if (lines.chunks() == 1) {
    return FoldChunks<Total>(context, lines, {reducer, reducer, lines.length()}, x, y);
  }
  T* const partials = context.Scratch<T>(lines.chunks() * lines.lines());
  if (partials == nullptr) return KernelStatus::kOutOfMemory;
  const Reducer joiner = reducer == Reducer::kL2 ? reducer : JoinerOf(reducer);  // A norm of norms.
  DOPPIO_KERNEL_TRY(FoldChunks<Total>(context, lines, {reducer, joiner, 1}, x, partials));
  ChunkedLines columns(ReducedAxes::Along({1, lines.chunks(), lines.lines()}));
  return FoldChunks<Total, T>(context, columns.Whole(), {joiner, reducer, lines.length()}, partials,
                              y);
}

KernelStatus Reduce(Context& context, Reducer reducer, DType dtype, const ReducedAxes& axes,
                    const void* x, void* y) {
  if (!kNumberTypes.contains(dtype) || (IsForFloatsOnly(reducer) && dtype != DType::kFloat)) {
    return KernelStatus::kUnsupported;
  }
  if (axes.Count(false) == 0) return KernelStatus::kOk;
  // A norm may be within the range of float where its square is not.
  if (reducer == Reducer::kL2) {
    return ReduceAs<double>(context, reducer, ChunkedLines(axes), static_cast<const float*>(x),
                            static_cast<float*>(y));
  }
  return Visit<kNumberTypes>(dtype, [&]<typename T>() {
    return ReduceAs<T>(context, reducer, ChunkedLines(axes), static_cast<const T*>(x),
                       static_cast<T*>(y));
  });
}

KernelStatus ReducePrefixes(Context& context, Reducer reducer, DType dtype, const AxisView& view,
                            const int32_t* lengths, const void* x, void* y) {
  if (!kNumberTypes.contains(dtype) || IsForFloatsOnly(reducer)) return KernelStatus::kUnsupported;
  ChunkedLines lines(ReducedAxes::Along(view));
  return Visit<kNumberTypes>(dtype, [&]<typename T>() {
    return FoldChunks<T>(context, lines.Whole(), {reducer, reducer, 0, lengths},
                         static_cast<const T*>(x), static_cast<T*>(y));
  });
}

template <typename T>
struct Candidate {
  T value;
  int64_t index;
};

template <typename T>
KernelStatus FindExtremes(Context& context, Reducer choice, const AxisView& view, const T* x,
                          int64_t* indices, T* values) {
  const auto find = [=] DOPPIO_DEVICE(int64_t line, const Team& team) {
    const int64_t start = view.LineStart(line);
    const auto better = [&](Candidate<T> a, Candidate<T> b) {
      return Beats(choice, b.value, a.value) || (b.value == a.value && b.index < a.index) ? b : a;
    };
    const Candidate<T> best = team.Fold(
        view.size, Candidate<T>{view.size > 0 ? x[start] : ResultOfNothing<T>(choice), 0},
        [&](Candidate<T> so_far, int64_t i) {
          return better(so_far, {x[start + i * view.inner], i});
        },
        better);
    team.Once([&] {
      indices[line] = best.index;
      if (values != nullptr) values[line] = best.value;
    });
  };
  return ForEachLine(context, view.lines(), TeamShape::For(view.size, view.inner), find);
}

KernelStatus ArgReduce(Context& context, Reducer reducer, DType dtype, const AxisView& view,
                       const void* x, int64_t* indices, void* values) {
  if (!kNumberTypes.contains(dtype)) return KernelStatus::kUnsupported;
  return Visit<kNumberTypes>(dtype, [&]<typename T>() {
    return FindExtremes(context, reducer, view, static_cast<const T*>(x), indices,
                        static_cast<T*>(values));
  });
}

}  // namespace

void RegisterReduce(KernelTable& table) {
  table.Add(reduce, &Reduce);
  table.Add(reduce_prefixes, &ReducePrefixes);
  table.Add(arg_reduce, &ArgReduce);
}

}  // namespace doppio::kernels::gpu
