// A plain loop for each functor and element type, compiled once for all instruction sets.

#include <type_traits>

#include "doppio/kernels/cpu/elementwise_spans.h"

namespace doppio::kernels {
namespace {

template <typename Functor, typename T>
void PlainUnarySpan(const Function& function, int64_t count, const void* x, const void* /*b*/,
                    void* y) {
  const auto functor = function.As<Functor>();
  const auto* from = static_cast<const T*>(x);
  auto* to = static_cast<std::invoke_result_t<Functor, T>*>(y);
  for (int64_t i = 0; i < count; ++i) to[i] = functor(from[i]);
}

template <typename Functor, typename T, Repeat kRepeat>
void PlainBinarySpan(const Function& /*function*/, int64_t count, const void* a, const void* b,
                     void* y) {
  const auto* left = static_cast<const T*>(a);
  const auto* right = static_cast<const T*>(b);
  const T repeated = kRepeat == Repeat::kA ? *left : *right;
  auto* to = static_cast<std::invoke_result_t<Functor, T, T>*>(y);
  for (int64_t i = 0; i < count; ++i) {
    to[i] = Functor()(kRepeat == Repeat::kA ? repeated : left[i],
                      kRepeat == Repeat::kB ? repeated : right[i]);
  }
}

template <typename Functor, typename T>
constexpr SpanKernels PlainSpansOf() {
  if constexpr (!kTypesOf<Functor>.contains(kDTypeOf<T>)) {
    return {};
  } else if constexpr (std::is_invocable_v<Functor, T>) {
    // GCC vectorizes the negation of bytes, but not that of bools.
    using Element = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    return {{&PlainUnarySpan<Functor, Element>}, sizeof(std::invoke_result_t<Functor, T>)};
  } else {
    return {{&PlainBinarySpan<Functor, T, Repeat::kNeither>,
             &PlainBinarySpan<Functor, T, Repeat::kA>, &PlainBinarySpan<Functor, T, Repeat::kB>},
            sizeof(std::invoke_result_t<Functor, T, T>)};
  }
}

template <typename T, typename... Members>
constexpr SpanTable PlainTable(FunctorList<Members...> /*functors*/) {
  return {PlainSpansOf<Members, T>()...};
}

}  // namespace

const SpanTable& PlainSpans(DType dtype) {
  constexpr DTypeSet kTaken = kNumberTypes | DType::kBool;
  static constexpr SpanTable kNone = {};
  if (!kTaken.contains(dtype)) return kNone;
  return Visit<kTaken>(dtype, []<typename T>() -> const SpanTable& {
    static constexpr SpanTable kTable = PlainTable<T>(Functors());
    return kTable;
  });
}

}  // namespace doppio::kernels
