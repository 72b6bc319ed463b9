#include "doppio/kernels/cpu/cast_plain.h"

#include "doppio/kernels/cast.h"

namespace doppio::kernels {
namespace {

template <typename From, typename To>
void ConvertSpan(int64_t count, const void* x, void* y) {
  const auto* from = static_cast<const From*>(x);
  auto* to = static_cast<To*>(y);
  for (int64_t i = 0; i < count; ++i) to[i] = Convert<To>(from[i]);
}

}  // namespace

CastSpan PlainCastSpan(DType from, DType to) {
  // A bool is a byte of 0 or 1, and loops over bytes vectorize.
  constexpr DTypeSet kSources =
      kNumberTypes | DType::kInt8 | DType::kUInt8 | DType::kInt16 | DType::kUInt16;
  return Visit<kSources>(from == DType::kBool ? DType::kUInt8 : from, [to]<typename From>() {
    return Visit<kCastTypes>(to, []<typename To>() -> CastSpan { return &ConvertSpan<From, To>; });
  });
}

}  // namespace doppio::kernels
