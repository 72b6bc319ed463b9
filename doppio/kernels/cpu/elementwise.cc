#include "doppio/kernels/elementwise.h"

#include <algorithm>
#include <type_traits>

#include "doppio/kernels/cpu/elementwise_spans.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/elementwise.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

// Without real vectors and a fused multiply-add, the plain loops do better.
#undef DOPPIO_VECTOR_FUNCTORS
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || \
    (HWY_ARCH_ARM_A64 && HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128)
#define DOPPIO_VECTOR_FUNCTORS
#include "doppio/kernels/cpu/functors-inl.h"
#endif

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

#ifdef DOPPIO_VECTOR_FUNCTORS

template <typename Functor>
void VectorUnarySpan(const Function& function, int64_t count, const void* x, const void* /*b*/,
                     void* y) {
  const auto functor = function.As<Functor>();
  const auto* from = static_cast<const float*>(x);
  auto* to = static_cast<float*>(y);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    lanes.Store(Apply(functor, lanes.Load(from + i)), to + i);
  });
}

template <typename Functor, Repeat kRepeat>
void VectorBinarySpan(const Function& /*function*/, int64_t count, const void* a, const void* b,
                      void* y) {
  const auto* left = static_cast<const float*>(a);
  const auto* right = static_cast<const float*>(b);
  const Vector repeated = Splat(kRepeat == Repeat::kA ? *left : *right);
  auto* to = static_cast<float*>(y);
  ForEachVector(count, [&](int64_t i, auto lanes) {
    lanes.Store(Apply(Functor(), kRepeat == Repeat::kA ? repeated : lanes.Load(left + i),
                      kRepeat == Repeat::kB ? repeated : lanes.Load(right + i)),
                to + i);
  });
}

template <typename Functor, Repeat kRepeat>
void VectorCompareSpan(const Function& /*function*/, int64_t count, const void* a, const void* b,
                       void* y) {
  const auto* left = static_cast<const float*>(a);
  const auto* right = static_cast<const float*>(b);
  const Vector repeated = Splat(kRepeat == Repeat::kA ? *left : *right);
  auto* to = static_cast<uint8_t*>(y);
  const hn::RebindToSigned<Floats> ints;
  const hn::Rebind<uint8_t, Floats> bytes;
  ForEachVector(count, [&]<typename Lanes>(int64_t i, Lanes lanes) {
    const auto holds = Compare(Functor(), kRepeat == Repeat::kA ? repeated : lanes.Load(left + i),
                               kRepeat == Repeat::kB ? repeated : lanes.Load(right + i));
    const auto flags =
        hn::DemoteTo(bytes, hn::IfThenElseZero(hn::RebindMask(ints, holds), hn::Set(ints, 1)));
    if constexpr (std::is_same_v<Lanes, Whole>) {
      hn::StoreU(flags, bytes, to + i);
    } else {
      uint8_t last[kLanes];
      hn::StoreU(flags, bytes, last);
      std::copy_n(last, count - i, to + i);
    }
  });
}

template <typename Functor>
void UseVectorSpans(SpanKernels& kernels) {
  if constexpr (requires(Functor f, Vector x) { Apply(f, x); }) {
    kernels.by_repeat = {&VectorUnarySpan<Functor>};
  } else if constexpr (requires(Functor f, Vector x) { Apply(f, x, x); }) {
    kernels.by_repeat = {&VectorBinarySpan<Functor, Repeat::kNeither>,
                         &VectorBinarySpan<Functor, Repeat::kA>,
                         &VectorBinarySpan<Functor, Repeat::kB>};
  } else if constexpr (requires(Functor f, Vector x) { Compare(f, x, x); }) {
    kernels.by_repeat = {&VectorCompareSpan<Functor, Repeat::kNeither>,
                         &VectorCompareSpan<Functor, Repeat::kA>,
                         &VectorCompareSpan<Functor, Repeat::kB>};
  }
}

template <typename... Members>
SpanTable VectorTable(FunctorList<Members...> /*functors*/) {
  SpanTable table = PlainSpans(DType::kFloat);
  (UseVectorSpans<Members>(table[Functors::IndexOf<Members>()]), ...);
  return table;
}

const SpanTable& BestSpans(DType dtype) {
  static const SpanTable floats = VectorTable(Functors());
  return dtype == DType::kFloat ? floats : PlainSpans(dtype);
}

#else

const SpanTable& BestSpans(DType dtype) { return PlainSpans(dtype); }

#endif

// A stub's entry, from the shared loops `kRun` and this target's spans.
template <auto kRun, typename What, typename... Rest>
KernelStatus WithBestSpans(Context& context, What what, DType dtype, Rest... rest) {
  return kRun(BestSpans(dtype), context, what, dtype, rest...);
}

}  // namespace

void RegisterElementwise(KernelTable& table) {
  table.Add(unary, &WithBestSpans<RunUnary>);
  table.Add(binary, &WithBestSpans<RunBinary>);
  table.Add(run_program, &WithBestSpans<RunProgram>);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Elementwise)
#endif
