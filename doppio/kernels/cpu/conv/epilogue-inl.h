// The epilogue of a convolution, on vectors.

#if defined(DOPPIO_KERNELS_CPU_CONV_EPILOGUE_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef DOPPIO_KERNELS_CPU_CONV_EPILOGUE_INL_H_
#undef DOPPIO_KERNELS_CPU_CONV_EPILOGUE_INL_H_
#else
#define DOPPIO_KERNELS_CPU_CONV_EPILOGUE_INL_H_
#endif

#include "doppio/kernels/conv.h"
#include "doppio/kernels/cpu/cache_lines.h"
#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {

// Finishes and stores one vector of channels, for any number of pixels.
template <typename Lanes>
class ChannelWriter {
 public:
  HWY_INLINE ChannelWriter(const Epilogue& epilogue, int64_t channel, Lanes lanes, float* y)
      : scale_(epilogue.scale ? lanes.Load(epilogue.scale + channel) : Splat(1)),
        shift_(epilogue.shift ? lanes.Load(epilogue.shift + channel) : Splat(0)),
        low_(Splat(epilogue.low)),
        high_(Splat(epilogue.high)),
        residual_(epilogue.residual ? epilogue.residual + channel : nullptr),
        y_(y + channel),
        lanes_(lanes) {}

  // `offset` is that of the pixel's first channel.
  HWY_INLINE void Write(Vector sum, int64_t offset) const {
    sum = hn::MulAdd(sum, scale_, shift_);
    if (residual_ != nullptr) sum = hn::Add(sum, lanes_.Load(residual_ + offset));
    lanes_.Store(Clamp(sum, low_, high_), y_ + offset);
  }

 private:
  Vector scale_;
  Vector shift_;
  Vector low_;
  Vector high_;
  const float* residual_;
  float* y_;
  Lanes lanes_;
};

// Finishes `rows` of `columns` sums each. A row of sums is padded to whole vectors.
HWY_INLINE void WriteRows(const float* sums, int64_t sums_stride, int64_t rows, int64_t columns,
                          const Epilogue& epilogue, float* y, int64_t y_stride) {
  ForEachVector(columns, [&](int64_t column, auto lanes) {
    const ChannelWriter writer(epilogue, column, lanes, y);
    for (int64_t row = 0; row < rows; ++row) {
      writer.Write(Whole::Load(sums + row * sums_stride + column), row * y_stride);
    }
  });
}

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // DOPPIO_KERNELS_CPU_CONV_EPILOGUE_INL_H_
