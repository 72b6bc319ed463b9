#include "doppio/kernels/cpu/register.h"
#include "doppio/kernels/int8.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/int8/elementwise.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/int8/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace int8 {
namespace {

// Calls `body(index, count)` for each vector of [0, total), on all threads. Each range works on its
// own copy of `body`, which a store of bytes cannot alias, so the captures stay in registers.
template <typename Tag, typename Body>
KernelStatus MapChunks(Context& context, Tag tag, int64_t total, const Body& body) {
  context.threads().ParallelFor(total, 1, [&](int64_t begin, int64_t end) HWY_ATTR {
    ForEachChunk(tag, end - begin,
                 [begin, body](int64_t i, int64_t count) HWY_ATTR { body(begin + i, count); });
  });
  return KernelStatus::kOk;
}

HWY_INLINE Vector LoadFloats(const float* from, int64_t count) {
  return count == kLanes ? Whole::Load(from) : Part(count).Load(from);
}

KernelStatus Quantize(Context& context, const Quantizing& how, int64_t total, const float* x,
                      uint8_t* y) {
  const bool divide = how.rule == QuantizeRule::kDivide;
  const Vector factor = Splat(divide ? how.scale : 1 / how.scale);
  const Vector zero_point = Splat(static_cast<float>(how.zero_point));
  const Vector for_nan = Splat(divide ? kRounder : kRounder + 255);
  const ByteClamp clamp(how.lowest);
  return MapChunks(context, kFloats, total, [=](int64_t i, int64_t count) HWY_ATTR {
    const Vector value = LoadFloats(x + i, count);
    const Vector rounded =
        divide ? hn::Add(hn::Add(hn::Div(value, factor), Splat(kRounder)), zero_point)
               : hn::Add(hn::MulAdd(value, factor, zero_point), Splat(kRounder));
    StoreNarrowed(clamp(hn::IfThenElse(hn::IsNaN(rounded), for_nan, rounded)), y + i, count);
  });
}

KernelStatus Dequantize(Context& context, float scale, int32_t zero_point, int64_t total,
                        const uint8_t* x, float* y) {
  return MapChunks(context, kFloats, total, [=](int64_t i, int64_t count) HWY_ATTR {
    const IntVector steps = hn::Sub(LoadWidened(x + i, count), hn::Set(kInts, zero_point));
    const Vector value = hn::Mul(hn::ConvertTo(kFloats, steps), Splat(scale));
    count == kLanes ? Whole::Store(value, y + i) : Part(count).Store(value, y + i);
  });
}

KernelStatus Add(Context& context, const Int8Addition& rule, int64_t total, const uint8_t* a,
                 const uint8_t* b, uint8_t* y) {
  const Adder add(rule, 0);
  return MapChunks(context, kInts, total, [=](int64_t i, int64_t count) HWY_ATTR {
    StoreNarrowed(add(LoadWidened(a + i, count), LoadWidened(b + i, count)), y + i, count);
  });
}

KernelStatus Relu(Context& context, uint8_t lowest, int64_t total, const uint8_t* x, uint8_t* y) {
  return MapChunks(context, kBytes, total, [=](int64_t i, int64_t count) HWY_ATTR {
    StoreBytes(hn::Max(LoadBytes(kBytes, x + i, count), hn::Set(kBytes, lowest)), kBytes, y + i,
               count);
  });
}

template <typename Bytes>
HWY_INLINE Bytes LookUp(const uint8_t* table, Bytes indices) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(kBytes, table[hn::GetLane(indices)]);
#else  // A shuffle reaches 16 entries, so each row of the table is tried in turn.
  const Bytes column = hn::And(indices, hn::Set(kBytes, 15));
  const Bytes row_start = hn::Xor(indices, column);
  Bytes result = hn::Zero(kBytes);
  for (int start = 0; start < 256; start += 16) {
    const Bytes entries = hn::TableLookupBytes(hn::LoadDup128(kBytes, table + start), column);
    const auto in_row = hn::Eq(row_start, hn::Set(kBytes, static_cast<uint8_t>(start)));
    result = hn::IfThenElse(in_row, entries, result);
  }
  return result;
#endif
}

KernelStatus Lookup(Context& context, const ByteTable& table, int64_t total, const uint8_t* x,
                    uint8_t* y) {
  alignas(16) const ByteTable aligned = table;
  return MapChunks(context, kBytes, total, [=](int64_t i, int64_t count) HWY_ATTR {
    StoreBytes(LookUp(aligned.data(), LoadBytes(kBytes, x + i, count)), kBytes, y + i, count);
  });
}

}  // namespace
}  // namespace int8

void RegisterInt8Elementwise(KernelTable& table) {
  table.Add(int8_quantize, &int8::Quantize);
  table.Add(int8_dequantize, &int8::Dequantize);
  table.Add(int8_add, &int8::Add);
  table.Add(int8_relu, &int8::Relu);
  table.Add(int8_lookup, &int8::Lookup);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Int8Elementwise)
#endif
