// Filling arrays, and changing their element type.

#include <cstring>

#include "doppio/kernels/binary_functors.h"
#include "doppio/kernels/cast.h"
#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/fill.h"

namespace doppio::kernels::gpu {
namespace {

template <typename T>
KernelStatus FillAs(Context& context, FillValue value, int64_t count, void* y) {
  T constant;
  std::memcpy(&constant, &value.bits, sizeof(T));
  const auto* const source = static_cast<const T*>(value.source);
  const QuadGrid grid(1, count);
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    Quad<T>::Splat(source != nullptr ? *source : constant)
        .Store(static_cast<T*>(y) + at.column, at.count);
  });
}

KernelStatus Fill(Context& context, FillValue value, int64_t count, void* y) {
  if (value.bytes == 1) return FillAs<uint8_t>(context, value, count, y);
  if (value.bytes == 2) return FillAs<uint16_t>(context, value, count, y);
  if (value.bytes == 4) return FillAs<uint32_t>(context, value, count, y);
  return FillAs<uint64_t>(context, value, count, y);
}

// Choosing the result's type on the device makes 9 kernels, where there would be 81.
template <typename From, size_t kType = 0>
DOPPIO_DEVICE void StoreConverted(DType to, From value, void* y, int64_t i) {
  if constexpr (kType < dtype_internal::kCount) {
    if constexpr (kCastTypes.contains(static_cast<DType>(kType))) {
      using To = std::tuple_element_t<kType, dtype_internal::CppTypes>;
      if (to == static_cast<DType>(kType)) static_cast<To*>(y)[i] = Convert<To>(value);
    }
    StoreConverted<From, kType + 1>(to, value, y, i);
  }
}

template <typename From>
KernelStatus CastFrom(Context& context, DType to, int64_t count, const From* x, void* y) {
  return ForEach(context, count, [=] DOPPIO_DEVICE(int64_t i) { StoreConverted(to, x[i], y, i); });
}

KernelStatus Cast(Context& context, DType from, DType to, int64_t count, const void* x, void* y) {
  return Visit<kCastTypes>(from, [&]<typename From>() {
    return CastFrom(context, to, count, static_cast<const From*>(x), y);
  });
}

KernelStatus FloatToHalf(Context& context, bool clip, int64_t count, const float* x, Half* y) {
  return ForEach(context, count, [=] DOPPIO_DEVICE(int64_t i) {
    y[i] = Half(clip ? fn::Min()(fn::Max()(-kLargestHalf, x[i]), kLargestHalf) : x[i]);
  });
}

KernelStatus HalfToFloat(Context& context, int64_t count, const Half* x, float* y) {
  return ForEach(context, count, [=] DOPPIO_DEVICE(int64_t i) { y[i] = x[i]; });
}

}  // namespace

void RegisterCast(KernelTable& table) {
  table.Add(fill, &Fill);
  table.Add(cast, &Cast);
  table.Add(float_to_half, &FloatToHalf);
  table.Add(half_to_float, &HalfToFloat);
}

}  // namespace doppio::kernels::gpu
