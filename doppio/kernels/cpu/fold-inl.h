// Folding a run of floats into one vector.

#if defined(DOPPIO_KERNELS_CPU_FOLD_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_FOLD_INL_H_
#undef DOPPIO_KERNELS_CPU_FOLD_INL_H_
#else
#define DOPPIO_KERNELS_CPU_FOLD_INL_H_
#endif

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// Folds `count` floats with `total = step(total, values)` from `start`, which also pads the last
// vector, and so must change no total. Four chains hide the latency; `merge` joins them.
template <typename Step, typename Merge>
HWY_INLINE Vector FoldRun(int64_t count, const float* x, float start, const Step& step,
                          const Merge& merge) {
  Vector a = Splat(start);
  int64_t done = 0;
  if (count >= 4 * kLanes) {
    Vector b = a;
    Vector c = a;
    Vector d = a;
    for (; done + 4 * kLanes <= count; done += 4 * kLanes) {
      a = step(a, Whole::Load(x + done));
      b = step(b, Whole::Load(x + done + kLanes));
      c = step(c, Whole::Load(x + done + 2 * kLanes));
      d = step(d, Whole::Load(x + done + 3 * kLanes));
    }
    a = merge(merge(a, b), merge(c, d));
  }
  ForEachVector(count - done,
                [&](int64_t i, auto lanes) { a = step(a, lanes.Load(x + done + i, start)); });
  return a;
}

struct AddValues {
  HWY_INLINE Vector operator()(Vector total, Vector x) const { return hn::Add(total, x); }
};
struct AddMagnitudes {
  HWY_INLINE Vector operator()(Vector total, Vector x) const { return hn::Add(total, hn::Abs(x)); }
};
struct AddSquares {
  HWY_INLINE Vector operator()(Vector total, Vector x) const { return hn::MulAdd(x, x, total); }
};

// The sum of a run by one of those three steps.
template <typename Step>
HWY_INLINE float SumRun(int64_t count, const float* x) {
  return SumOf(FoldRun(count, x, 0, Step(), AddValues()));
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_FOLD_INL_H_
