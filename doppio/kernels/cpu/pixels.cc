#include "doppio/kernels/pixels.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/pixels.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// A pixel is handled as one word, whose lowest byte is its first.
static_assert(std::endian::native == std::endian::little);

// Calls `body(image, first, count)` for runs of pixels that cover all images.
template <typename Body>
void ForEachPixelRun(Context& context, int64_t images, int64_t pixels, const Body& body) {
  context.threads().ParallelFor(images * pixels, 1, [&](int64_t begin, int64_t end) {
    while (begin < end) {
      const int64_t first = begin % pixels;
      const int64_t count = std::min(pixels - first, end - begin);
      body(begin / pixels, first, count);
      begin += count;
    }
  });
}

template <typename D>
HWY_INLINE void UnpackPixels(D d, const uint8_t* x, const float* mean, float* y, int64_t plane) {
  const hn::RebindToSigned<D> words;
  HWY_ALIGN int32_t packed[hn::MaxLanes(d)];
  std::memcpy(packed, x, sizeof(packed));
  auto rest = hn::Load(words, packed);
  for (int color = 0; color < kColorPlanes; ++color, rest = hn::ShiftRight<8>(rest)) {
    const auto value = hn::ConvertTo(d, hn::And(rest, hn::Set(words, 0xff)));
    hn::StoreU(hn::Sub(value, hn::Set(d, mean[color])), d, y + color * plane);
  }
}

template <typename D>
HWY_INLINE void PackPixels(D d, const float* x, int64_t plane, const float* mean, uint8_t* y) {
  const hn::RebindToSigned<D> words;
  auto word = hn::Set(words, 0xff);
  for (int color = kColorPlanes - 1; color >= 0; --color) {
    const auto value = hn::Add(hn::LoadU(d, x + color * plane), hn::Set(d, mean[color]));
    const auto level =
        hn::Min(hn::IfThenElseZero(hn::Gt(value, hn::Zero(d)), value), hn::Set(d, 255));
    word = hn::Or(hn::ShiftLeft<8>(word), hn::ConvertTo(words, level));
  }
  HWY_ALIGN int32_t packed[hn::MaxLanes(d)];
  hn::Store(word, words, packed);
  std::memcpy(y, packed, sizeof(packed));
}

// Calls `body(d, index)` for whole vectors, and then for single lanes.
template <typename Body>
HWY_INLINE HWY_FLATTEN void ForEachPixelVector(int64_t count, const Body& body) {
  int64_t index = 0;
  for (; index + kLanes <= count; index += kLanes) body(kFloats, index);
  for (; index < count; ++index) body(hn::CappedTag<float, 1>(), index);
}

KernelStatus UnpackBgra(Context& context, int64_t batch, int64_t pixels, const uint8_t* x,
                        const float* mean, float* y) {
  ForEachPixelRun(context, batch, pixels, [&](int64_t image, int64_t first, int64_t count) {
    const uint8_t* from = x + (image * pixels + first) * kBgraBytes;
    float* to = y + image * kColorPlanes * pixels + first;
    ForEachPixelVector(count, [=](auto d, int64_t i) {
      UnpackPixels(d, from + i * kBgraBytes, mean, to + i, pixels);
    });
  });
  return KernelStatus::kOk;
}

KernelStatus PackBgra(Context& context, int64_t batch, int64_t pixels, const float* x,
                      const float* mean, uint8_t* y) {
  ForEachPixelRun(context, batch, pixels, [&](int64_t image, int64_t first, int64_t count) {
    const float* from = x + image * kColorPlanes * pixels + first;
    uint8_t* to = y + (image * pixels + first) * kBgraBytes;
    ForEachPixelVector(count, [=](auto d, int64_t i) {
      PackPixels(d, from + i, pixels, mean, to + i * kBgraBytes);
    });
  });
  return KernelStatus::kOk;
}

KernelStatus StandardizePlanes(Context& context, const AxisView& view, const float* x,
                               const float* mean, const float* deviation, float* y) {
  const auto standardize = [&](int64_t plane, int64_t first, int64_t count) {
    const Vector center = Splat(mean[plane % view.size]);
    const Vector spread = Splat(deviation[plane % view.size]);
    const float* from = x + plane * view.inner + first;
    float* to = y + plane * view.inner + first;
    ForEachVector(count, [&](int64_t i, auto lanes) {
      lanes.Store(hn::Div(hn::Sub(lanes.Load(from + i), center), spread), to + i);
    });
  };
  ForEachPixelRun(context, view.outer * view.size, view.inner, standardize);
  return KernelStatus::kOk;
}

}  // namespace

void RegisterPixels(KernelTable& table) {
  table.Add(unpack_bgra, &UnpackBgra);
  table.Add(pack_bgra, &PackBgra);
  table.Add(standardize_planes, &StandardizePlanes);
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Pixels)
#endif
