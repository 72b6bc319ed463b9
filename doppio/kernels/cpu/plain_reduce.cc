#include "doppio/kernels/cpu/plain_reduce.h"

#include <algorithm>
#include <limits>
#include <type_traits>

namespace doppio::kernels {
namespace {

template <typename T>
int64_t IndexOfExtreme(Reducer reducer, const T* x, int64_t count, int64_t stride) {
  int64_t best = 0;
  for (int64_t i = 1; i < count; ++i) {
    const T value = x[i * stride];
    if (reducer == Reducer::kMax ? value > x[best * stride] : value < x[best * stride]) best = i;
  }
  return best;
}

template <typename T>
T ReduceLine(Reducer reducer, const T* x, int64_t count, int64_t stride, int64_t divisor) {
  if (reducer == Reducer::kMax || reducer == Reducer::kMin) {
    return x[IndexOfExtreme(reducer, x, count, stride) * stride];
  }
  using Total = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  Total total = 0;
  const bool squares = reducer == Reducer::kSumOfSquares || reducer == Reducer::kMeanOfSquares;
  for (int64_t i = 0; i < count; ++i) {
    const auto value = static_cast<Total>(x[i * stride]);
    total += squares ? value * value : value;
  }
  const auto sum = static_cast<T>(total);
  return IsMean(reducer) ? static_cast<T>(sum / divisor) : sum;
}

// Calls `body(line, first)` with a pointer to each line's first element.
template <typename T, typename Body>
void ForEachLine(ThreadPool& threads, const AxisView& view, const void* x, const Body& body) {
  threads.ParallelFor(view.lines(), view.size, [&](int64_t begin, int64_t end) {
    for (int64_t line = begin; line < end; ++line) {
      body(line, static_cast<const T*>(x) + view.LineStart(line));
    }
  });
}

}  // namespace

void PlainReduceLines(ThreadPool& threads, Reducer reducer, DType dtype, const AxisView& view,
                      int64_t divisor, const void* x, void* y) {
  Visit<kIndexTypes | DType::kDouble>(dtype, [&]<typename T>() {
    ForEachLine<T>(threads, view, x, [&](int64_t line, const T* first) {
      static_cast<T*>(y)[line] = ReduceLine(reducer, first, view.size, view.inner, divisor);
    });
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
  const bool divides_integers = IsMean(reducer) && kIndexTypes.contains(dtype);
  for (int64_t line = 0; line < view.lines(); ++line) {
    if (lengths[line] < 0 || lengths[line] > view.size) return KernelStatus::kIndexOutOfRange;
    if (lengths[line] == 0 && divides_integers) return KernelStatus::kDivisionByZero;
  }
  if (view.size == 0) {
    FillEmptyReduction(reducer, dtype, view.lines(), y);
    return KernelStatus::kOk;
  }
  Visit<kNumberTypes>(dtype, [&]<typename T>() {
    ForEachLine<T>(context.threads(), view, x, [&](int64_t line, const T* first) {
      static_cast<T*>(y)[line] =
          ReduceLine(reducer, first, std::max(lengths[line], 1), view.inner, lengths[line]);
    });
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
  Visit<kNumberTypes>(dtype, [&]<typename T>() {
    ForEachLine<T>(context.threads(), view, x, [&](int64_t line, const T* first) {
      indices[line] = IndexOfExtreme(reducer, first, view.size, view.inner);
      if (values != nullptr) static_cast<T*>(values)[line] = first[indices[line] * view.inner];
    });
  });
  return KernelStatus::kOk;
}

}  // namespace doppio::kernels
