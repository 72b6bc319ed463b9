// Four adjacent elements, which a thread moves with one instruction where their address allows it.

#ifndef DOPPIO_KERNELS_CUDA_QUAD_H_
#define DOPPIO_KERNELS_CUDA_QUAD_H_

#include <cstdint>

#include "doppio/kernels/cuda/indexing.h"
#include "doppio/kernels/cuda/launch.h"

namespace doppio::kernels::gpu {

inline constexpr int kQuad = 4;

template <typename T>
struct alignas(sizeof(T) < 4 ? kQuad * sizeof(T) : 16) Quad {
  // From `element(k)` for each lane k.
  template <typename Element>
  DOPPIO_DEVICE static Quad Of(const Element& element) {
    return {{element(0), element(1), element(2), element(3)}};
  }
  DOPPIO_DEVICE static Quad Splat(T value) { return {{value, value, value, value}}; }

  // The first `count` lanes, with zeros in the others.
  DOPPIO_DEVICE static Quad Load(const T* from, int count) {
    if (IsWhole(from, count)) return *reinterpret_cast<const Quad*>(from);
    return Of([&](int k) { return k < count ? from[k] : T{}; });
  }

  DOPPIO_DEVICE void Store(T* to, int count) const {
    if (IsWhole(to, count)) {
      *reinterpret_cast<Quad*>(to) = *this;
      return;
    }
    DOPPIO_UNROLL
    for (int k = 0; k < kQuad; ++k) {
      if (k < count) to[k] = lanes[k];
    }
  }

  DOPPIO_DEVICE T operator[](int k) const { return lanes[k]; }

  T lanes[kQuad];

 private:
  DOPPIO_DEVICE static bool IsWhole(const T* address, int count) {
    return count == kQuad && reinterpret_cast<uintptr_t>(address) % alignof(Quad) == 0;
  }
};

using Floats = Quad<float>;

// Cuts each row of a matrix into quads.
class QuadGrid {
 public:
  struct Place {
    int64_t row;
    int64_t column;
    int count;  // Less than four at the end of a row.
  };

  QuadGrid(int64_t rows, int64_t columns)
      : columns_(columns),
        quads_(rows * DivideRoundingUp(columns, kQuad)),
        row_quads_(DivideRoundingUp(columns, kQuad)) {}

  int64_t quads() const { return quads_; }

  DOPPIO_DEVICE Place operator()(int64_t index) const {
    const int64_t column = row_quads_.Peel(index) * kQuad;
    return {index, column, static_cast<int>(Least(columns_ - column, kQuad))};
  }

 private:
  int64_t columns_;
  int64_t quads_;
  Divisor row_quads_;
};

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_QUAD_H_
