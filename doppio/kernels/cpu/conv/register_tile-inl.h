// Sums that stay in registers.

#if defined(DOPPIO_KERNELS_CPU_CONV_REGISTER_TILE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_CONV_REGISTER_TILE_INL_H_
#undef DOPPIO_KERNELS_CPU_CONV_REGISTER_TILE_INL_H_
#else
#define DOPPIO_KERNELS_CPU_CONV_REGISTER_TILE_INL_H_
#endif

#include "doppio/kernels/cpu/conv/epilogue-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

inline constexpr int kRegisters = HWY_ARCH_X86 && HWY_TARGET > HWY_AVX3 ? 16 : 32;
inline constexpr int kPanelVectors = kRegisters / 8;

// Whether part of a vector is as cheap to load and store as a whole one.
inline constexpr bool kHasMasks = !HWY_MEM_OPS_MIGHT_FAULT;

// Without this, GCC may load a value again for each x86 instruction that uses it.
HWY_INLINE Vector InRegister(Vector value) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  auto raw = value.raw;
  asm volatile("" : "+v"(raw));
  value = Vector{raw};
#endif
  return value;
}

template <int kRows, int kVectors>
class RegisterTile {
 public:
  // GCC would compile a defaulted one for another target than that of NEON's vectors.
  HWY_INLINE RegisterTile() {}  // NOLINT(modernize-use-equals-default)

  // Calls `body(sum, row, column)` for each register.
  template <typename Body>
  HWY_INLINE HWY_FLATTEN void ForEach(const Body& body) {
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) body(sums_[row][v], row, v * kLanes);
    }
  }

  HWY_INLINE void Clear() {
    ForEach([](Vector& sum, int /*row*/, int /*column*/) { sum = Splat(0); });
  }

  HWY_INLINE void Load(const float* from, int64_t stride) {
    ForEach(
        [&](Vector& sum, int row, int column) { sum = Whole::Load(from + row * stride + column); });
  }

  HWY_INLINE void AddProducts(const float* const (&a)[kRows], int64_t index, const float* b) {
    Vector weights[kVectors];
    DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) weights[v] = Whole::Load(b + v * kLanes);
    DOPPIO_UNROLLED for (int row = 0; row < kRows; ++row) {
      const Vector value = Splat(a[row][index]);
      DOPPIO_UNROLLED for (int v = 0; v < kVectors; ++v) {
        sums_[row][v] = hn::MulAdd(value, weights[v], sums_[row][v]);
      }
    }
  }

  HWY_INLINE void AddProduct(int row, int vector, Vector a, Vector b) {
    sums_[row][vector] = hn::MulAdd(a, b, sums_[row][vector]);
  }

  HWY_INLINE void ScaleRows(const float* factors) {
    ForEach([&](Vector& sum, int row, int /*column*/) { sum = hn::Mul(sum, Splat(factors[row])); });
  }

  HWY_INLINE void ScaleColumns(const float* factors) {
    ForEach([&](Vector& sum, int /*row*/, int column) {
      sum = hn::Mul(sum, Whole::Load(factors + column));
    });
  }

  // Applies `epilogue` and stores the tile at `offset`. Of each row's last vector, only `tail`
  // counts.
  template <typename Tail>
  HWY_INLINE HWY_FLATTEN void Finish(const Epilogue& epilogue, Tail tail, float* y, int64_t offset,
                                     int64_t stride) {
    constexpr int kLast = (kVectors - 1) * kLanes;
    const auto load = [&](const float* row, int column) {
      return column == kLast ? tail.Load(row + column) : Whole::Load(row + column);
    };
    if (const float* scale = epilogue.scale) {
      ForEach([&](Vector& sum, int /*row*/, int column) {
        sum = hn::MulAdd(sum, load(scale, column), load(epilogue.shift, column));
      });
    } else if (const float* shift = epilogue.shift) {
      ForEach(
          [&](Vector& sum, int /*row*/, int column) { sum = hn::Add(sum, load(shift, column)); });
    }
    if (const float* residual = epilogue.residual) {
      residual += offset;
      ForEach([&](Vector& sum, int row, int column) {
        if (column == 0) residual = Opaque(row > 0 ? residual + stride : residual);
        sum = hn::Add(sum, load(residual, column));
      });
    }
    if (epilogue.clamps()) {
      const Vector low = Splat(epilogue.low);
      const Vector high = Splat(epilogue.high);
      ForEach([&](Vector& sum, int /*row*/, int /*column*/) { sum = Clamp(sum, low, high); });
    }
    y += offset;
    ForEach([&](Vector& sum, int row, int column) {
      if (column == 0) y = Opaque(row > 0 ? y + stride : y);
      column == kLast ? tail.Store(sum, y + column) : Whole::Store(sum, y + column);
    });
  }

  HWY_INLINE void Store(float* to, int64_t stride) {
    ForEach(
        [&](Vector& sum, int row, int column) { Whole::Store(sum, to + row * stride + column); });
  }

 private:
  Vector sums_[kRows][kVectors];
};

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_CONV_REGISTER_TILE_INL_H_
