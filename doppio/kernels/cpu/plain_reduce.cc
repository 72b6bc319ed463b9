#include "doppio/kernels/cpu/plain_reduce.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <type_traits>

namespace doppio::kernels {
namespace {

template <typename T, bool kSquares>
struct PlainSum {
  // Integers wrap round as unsigned ones.
  // NOLINTNEXTLINE(modernize-type-traits): make_unsigned_t of a float would not compile.
  using Total = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                            std::type_identity<T>>::type;
  static T Start(T /*first*/) { return 0; }
  static T Merge(T a, T b) { return static_cast<T>(static_cast<Total>(a) + static_cast<Total>(b)); }
  static T Step(T total, T x) {
    return Merge(total,
                 kSquares ? static_cast<T>(static_cast<Total>(x) * static_cast<Total>(x)) : x);
  }
};

template <typename T, typename Beats>
struct PlainChoice {
  static T Start(T first) { return first; }
  static T Merge(T best, T x) { return Beats()(x, best) ? x : best; }
  static T Step(T best, T x) { return Merge(best, x); }
};

// Calls `body(line, start)` for the lines in [begin, end), with no division for each.
template <typename Body>
void WalkLines(const AxisView& view, int64_t begin, int64_t end, const Body& body) {
  int64_t start = view.LineStart(begin);
  int64_t column = begin % view.inner;
  for (int64_t line = begin; line < end; ++line, ++start) {
    body(line, start);
    if (++column == view.inner) {
      column = 0;
      start += (view.size - 1) * view.inner;
    }
  }
}

// Independent chains, which the compiler turns into vectors.
constexpr int64_t kChains = 16;

template <typename Fold, typename T>
T FoldLine(const T* x, int64_t count, int64_t stride) {
  T total = Fold::Start(x[0]);
  int64_t done = 0;
  if (stride == 1 && count >= 2 * kChains) {
    T totals[kChains];
    std::fill_n(totals, kChains, total);
    for (; done + kChains <= count; done += kChains) {
      for (int64_t i = 0; i < kChains; ++i) totals[i] = Fold::Step(totals[i], x[done + i]);
    }
    for (const T chain : totals) total = Fold::Merge(total, chain);
  }
#pragma GCC unroll 1
  for (; done < count; ++done) total = Fold::Step(total, x[done * stride]);
  return total;
}

// Folds adjacent lines row by row, in the order of memory.
template <typename Fold, typename T>
void FoldSideBySide(const AxisView& view, int64_t lines, const T* x, T* __restrict y) {
  for (int64_t i = 0; i < lines; ++i) y[i] = Fold::Start(x[i]);
  int64_t row = 0;
  for (; row + 4 <= view.size; row += 4, x += 4 * view.inner) {
    for (int64_t i = 0; i < lines; ++i) {
      T total = y[i];
      for (int64_t r = 0; r < 4; ++r) total = Fold::Step(total, x[r * view.inner + i]);
      y[i] = total;
    }
  }
  for (; row < view.size; ++row, x += view.inner) {
    for (int64_t i = 0; i < lines; ++i) y[i] = Fold::Step(y[i], x[i]);
  }
}

template <typename Fold, typename T>
void FoldLines(AxisView view, int64_t begin, int64_t end, const int32_t* lengths, const T* x,
               T* y) {
  if (lengths == nullptr && view.inner >= kChains) {
    while (begin < end) {
      const int64_t lines = std::min(end - begin, view.inner - begin % view.inner);
      FoldSideBySide<Fold>(view, lines, x + view.LineStart(begin), y + begin);
      begin += lines;
    }
    return;
  }
  WalkLines(view, begin, end, [&](int64_t line, int64_t start) {
    const int64_t count = lengths != nullptr ? std::max(lengths[line], 1) : view.size;
    y[line] = FoldLine<Fold>(x + start, count, view.inner);
  });
}

template <typename T>
auto* FoldLinesFor(Reducer reducer) {
  if (reducer == Reducer::kMax) return &FoldLines<PlainChoice<T, std::greater<>>, T>;
  if (reducer == Reducer::kMin) return &FoldLines<PlainChoice<T, std::less<>>, T>;
  if (reducer == Reducer::kSum || reducer == Reducer::kMean)
    return &FoldLines<PlainSum<T, false>, T>;
  return &FoldLines<PlainSum<T, true>, T>;
}

template <typename Beats, typename T>
void FindExtremes(AxisView view, int64_t begin, int64_t end, const T* x, int64_t* indices,
                  T* values) {
  WalkLines(view, begin, end, [&](int64_t line, int64_t start) {
    T best = x[start];
    int64_t index = 0;
    for (int64_t i = 1; i < view.size; ++i) {
      // Without a branch, which short lines would keep mispredicting.
      const T value = x[start + i * view.inner];
      index = std::max(index, i * static_cast<int64_t>(Beats()(value, best)));
      best = PlainChoice<T, Beats>::Merge(best, value);
    }
    indices[line] = index;
    if (values != nullptr) values[line] = best;
  });
}

template <typename T>
T Quotient(T sum, int64_t divisor) {
  return static_cast<T>(sum / static_cast<std::common_type_t<T, int64_t>>(divisor));
}

}  // namespace

void PlainFoldLines(ThreadPool& threads, Reducer reducer, DType dtype, const AxisView& view,
                    const int32_t* lengths, const void* x, void* y) {
  threads.ParallelFor(view.lines(), view.size, [&](int64_t begin, int64_t end) {
    Visit<kNumberTypes>(dtype, [&]<typename T>() {
      FoldLinesFor<T>(reducer)(view, begin, end, lengths, static_cast<const T*>(x),
                               static_cast<T*>(y));
    });
  });
}

void DivideSums(DType dtype, int64_t divisor, int64_t count, void* y) {
  Visit<kNumberTypes>(dtype, [&]<typename T>() {
    auto* sums = static_cast<T*>(y);
    for (int64_t i = 0; i < count; ++i) sums[i] = Quotient(sums[i], divisor);
  });
}

void FillEmptyReduction(Reducer reducer, DType dtype, int64_t count, void* y) {
  Visit<kNumberTypes>(dtype, [&]<typename T>() {
    T value = 0;
    if (reducer == Reducer::kMax) value = std::numeric_limits<T>::lowest();
    if (reducer == Reducer::kMin) value = std::numeric_limits<T>::max();
    std::fill_n(static_cast<T*>(y), count, value);
  });
}

KernelStatus PlainReducePrefixes(Context& context, Reducer reducer, DType dtype,
                                 const AxisView& view, const int32_t* lengths, const void* x,
                                 void* y) {
  if (!kNumberTypes.contains(dtype) || IsForFloatsOnly(reducer)) return KernelStatus::kUnsupported;
  const bool divides_integers = IsMean(reducer) && kIndexTypes.contains(dtype);
  for (int64_t line = 0; line < view.lines(); ++line) {
    if (lengths[line] < 0 || lengths[line] > view.size) return KernelStatus::kIndexOutOfRange;
    if (lengths[line] == 0 && divides_integers) return KernelStatus::kDivisionByZero;
  }
  if (view.size == 0) {
    FillEmptyReduction(reducer, dtype, view.lines(), y);
    return KernelStatus::kOk;
  }
  PlainFoldLines(context.threads(), reducer, dtype, view, lengths, x, y);
  if (!IsMean(reducer)) return KernelStatus::kOk;
  Visit<kNumberTypes>(dtype, [&]<typename T>() {
    auto* sums = static_cast<T*>(y);
    for (int64_t i = 0; i < view.lines(); ++i) sums[i] = Quotient(sums[i], lengths[i]);
  });
  return KernelStatus::kOk;
}

KernelStatus PlainArgReduce(Context& context, Reducer reducer, DType dtype, const AxisView& view,
                            const void* x, int64_t* indices, void* values) {
  if (!kNumberTypes.contains(dtype)) return KernelStatus::kUnsupported;
  if (view.size == 0) {
    std::fill_n(indices, view.lines(), 0);
    if (values != nullptr) FillEmptyReduction(reducer, dtype, view.lines(), values);
    return KernelStatus::kOk;
  }
  context.threads().ParallelFor(view.lines(), view.size, [&](int64_t begin, int64_t end) {
    Visit<kNumberTypes>(dtype, [&]<typename T>() {
      (reducer == Reducer::kMax ? FindExtremes<std::greater<>, T>
                                : FindExtremes<std::less<>, T>)(view, begin, end,
                                                                static_cast<const T*>(x), indices,
                                                                static_cast<T*>(values));
    });
  });
  return KernelStatus::kOk;
}

}  // namespace doppio::kernels
