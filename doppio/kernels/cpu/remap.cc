#include "doppio/kernels/remap.h"

#include <algorithm>
#include <cstring>

#include "doppio/kernels/cpu/block_copy.h"
#include "doppio/kernels/cpu/register.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "doppio/kernels/cpu/remap.cc"
#include "hwy/foreach_target.h"

#include "doppio/kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace doppio::kernels::HWY_NAMESPACE {
namespace {

// The most common resize. Vectors are kept short, since rows often are.
void DoubleEachFloat(int64_t count, const float* from, float* to) {
  constexpr hn::CappedTag<float, 8> kRun;
  constexpr int64_t kStep = hn::MaxLanes(kRun);
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    const auto values = hn::LoadU(kRun, from + i);
    hn::StoreInterleaved2(values, values, kRun, to + 2 * i);
  }
  for (; i < count; ++i) std::fill_n(to + 2 * i, 2, from[i]);
}

// Makes an output row from an input row. A padded row has an interior that is one plain copy;
// the other pixels are looked up or filled.
class RowRemapper {
 public:
  // `offsets` has room for a number per output pixel.
  RowRemapper(const RemapPlan& plan, int64_t* offsets)
      : width_(plan.width), pixel_bytes_(plan.pixel_bytes()), fill_(plan.fill), offsets_(offsets) {
    for (int64_t i = 0; i < width_.output; ++i) offsets[i] = width_(i) * pixel_bytes_;
    if (width_.mode != RemapMode::kNearest) {
      interior_begin_ = std::clamp<int64_t>(width_.pad_begin, 0, width_.output);
      interior_end_ = std::clamp<int64_t>(width_.pad_begin + width_.input, 0, width_.output);
    }
    doubles_floats_ = width_.mode == RemapMode::kNearest && width_.scale == 2 &&
                      width_.output == 2 * width_.input && plan.channels == 1 &&
                      plan.element_bytes == sizeof(float);
  }

  // Whether a repeated row is better copied than made again.
  bool is_slow() const { return width_.mode == RemapMode::kNearest && !doubles_floats_; }

  void Remap(const std::byte* from, std::byte* to) const {
    if (doubles_floats_) {
      return DoubleEachFloat(width_.input, reinterpret_cast<const float*>(from),
                             reinterpret_cast<float*>(to));
    }
    RemapBorder(0, interior_begin_, from, to);
    if (interior_begin_ < interior_end_) {
      std::memcpy(to + interior_begin_ * pixel_bytes_, from + offsets_[interior_begin_],
                  (interior_end_ - interior_begin_) * pixel_bytes_);
    }
    RemapBorder(interior_end_, width_.output, from, to);
  }

  void Fill(int64_t pixels, std::byte* to) const {
    std::fill_n(reinterpret_cast<float*>(to), pixels * pixel_bytes_ / sizeof(float), fill_);
  }

 private:
  void RemapBorder(int64_t begin, int64_t end, const std::byte* from, std::byte* to) const {
    if (begin == end) return;
    if (width_.mode == RemapMode::kPadConstant) return Fill(end - begin, to + begin * pixel_bytes_);
    GatherBlocks(end - begin, pixel_bytes_, from, offsets_ + begin, to + begin * pixel_bytes_);
  }

  AxisMap width_;
  int64_t pixel_bytes_;
  float fill_;
  const int64_t* offsets_;
  int64_t interior_begin_ = 0;
  int64_t interior_end_ = 0;
  bool doubles_floats_ = false;
};

KernelStatus RemapImages(Context& context, const RemapPlan& plan, const void* x, void* y) {
  const int64_t plane_rows = plan.depth.output * plan.height.output;
  const int64_t from_pitch = plan.width.input * plan.pixel_bytes();
  const int64_t to_pitch = plan.width.output * plan.pixel_bytes();
  if (plan.planes == 0 || plane_rows == 0 || to_pitch == 0) return KernelStatus::kOk;

  auto* source_rows = context.Scratch<int64_t>(plane_rows + plan.width.output);
  if (source_rows == nullptr) return KernelStatus::kOutOfMemory;
  for (int64_t slice = 0, row = 0; slice < plan.depth.output; ++slice) {
    const int64_t source_slice = plan.depth(slice);
    for (int64_t line = 0; line < plan.height.output; ++line, ++row) {
      const int64_t source_line = plan.height(line);
      const bool outside = source_slice == AxisMap::kOutside || source_line == AxisMap::kOutside;
      source_rows[row] =
          outside ? AxisMap::kOutside : source_slice * plan.height.input + source_line;
    }
  }
  const RowRemapper remapper(plan, source_rows + plane_rows);
  const int64_t plane_bytes = plan.depth.input * plan.height.input * from_pitch;

  const auto remap_rows = [&](int64_t begin, int64_t end) {
    const std::byte* plane = static_cast<const std::byte*>(x) + begin / plane_rows * plane_bytes;
    int64_t row = begin % plane_rows;
    for (int64_t i = begin; i < end; ++i) {
      std::byte* to = static_cast<std::byte*>(y) + i * to_pitch;
      if (source_rows[row] == AxisMap::kOutside) {
        remapper.Fill(plan.width.output, to);
      } else if (remapper.is_slow() && i > begin && row > 0 &&
                 source_rows[row] == source_rows[row - 1]) {
        std::memcpy(to, to - to_pitch, to_pitch);
      } else {
        remapper.Remap(plane + source_rows[row] * from_pitch, to);
      }
      if (++row == plane_rows) {
        row = 0;
        plane += plane_bytes;
      }
    }
  };
  context.threads().ParallelFor(plan.planes * plane_rows, CopyCost(to_pitch), remap_rows);
  return KernelStatus::kOk;
}

}  // namespace

void RegisterRemap(KernelTable& table) { table.Add(remap, &RemapImages); }

}  // namespace doppio::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
DOPPIO_EXPORT_CPU_KERNELS(Remap)
#endif
