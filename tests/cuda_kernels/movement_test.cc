// Kernels that move, convert or interpolate elements.

#include <numeric>
#include <vector>

#include "doppio/kernels/bilinear.h"
#include "doppio/kernels/cast.h"
#include "doppio/kernels/copy_rows.h"
#include "doppio/kernels/fill.h"
#include "doppio/kernels/gather.h"
#include "doppio/kernels/pixels.h"
#include "doppio/kernels/remap.h"
#include "doppio/kernels/roi_align.h"
#include "doppio/kernels/transpose.h"
#include "doppio/kernels/where.h"
#include "tests/cuda_kernels/comparison.h"

namespace doppio::kernels {
namespace {

DType AnyWidth(Trial& t) {
  return t.OneOf({DType::kUInt8, DType::kInt16, DType::kInt32, DType::kInt32, DType::kInt64});
}

TEST_P(CudaKernel, CopyStrided) {
  Compare(200, [](Trial& t) {
    const bool transposes = t.OneIn(2);
    std::vector<int64_t> sizes(t.Between(0, 4));
    std::vector<int64_t> axes(sizes.size());
    std::iota(axes.begin(), axes.end(), 0);
    int64_t count = 1;
    for (size_t i = 0; i < sizes.size(); ++i) {
      count *= sizes[i] = count > 200 ? t.Size(4) : t.Between(1, 50);
      if (transposes) std::swap(axes[i], axes[t.Between(0, static_cast<int64_t>(i))]);
    }
    StridedView view = TransposedView(sizes, axes);
    if (!transposes && count > 0) {  // A slice, tiled.
      const int64_t rows = t.Between(1, 3);
      view = {.offset = t.Between(0, count - 1)};
      view.Append(rows, count).Append(t.Size(3), 0).Append(count - view.offset, 1);
      count *= rows;
    }
    const DType dtype = AnyWidth(t);
    const void* x = t.Numbers(dtype, count, -100, 100);
    t.Run(copy_strided, view, ElementBytes(dtype), x, t.Output(dtype, view.count));
  });
}

TEST_P(CudaKernel, CopyRows) {
  Compare(60, [](Trial& t) {
    const int64_t rows = t.Size(9);
    const auto unit = t.OneOf<int64_t>({1, 4, 16});
    std::vector<RowCopy> copies(t.Size(70));
    int64_t pitch = 0;
    for (RowCopy& copy : copies) pitch += copy.bytes = unit * t.Size(6);
    auto* to = static_cast<char*>(t.Output(DType::kUInt8, rows * pitch));
    for (RowCopy& copy : copies) {
      const void* from = t.Numbers(DType::kUInt8, rows * copy.bytes, 0, 255);
      copy = {from, copy.bytes, to, pitch, copy.bytes};
      if (t.OneIn(9)) copy = {to, pitch, to, pitch, copy.bytes};
      to += copy.bytes;
    }
    t.Run(copy_rows, rows, copies);
  });
}

TEST_P(CudaKernel, Gather) {
  const int refused = Compare(100, [](Trial& t) {
    const GatherPlan plan = {t.Size(3),  t.Between(1, 20), t.Size(20), t.Size(40),
                             t.OneIn(2), t.OneIn(2),       t.OneIn(2)};
    const auto rows = static_cast<float>(plan.rows);
    const void* x = t.Numbers(DType::kUInt8, plan.batch * plan.rows * plan.row_bytes, 0, 255);
    const void* indices = t.Numbers(plan.wide_indices ? DType::kInt64 : DType::kInt32,
                                    plan.picks * (plan.indices_by_batch ? plan.batch : 1),
                                    plan.wrap ? -rows : 0, t.OneIn(4) ? rows + 1 : rows - 1);
    t.Run(gather, plan, x, indices,
          t.Output(DType::kUInt8, plan.batch * plan.picks * plan.row_bytes));
  });
  EXPECT_GT(refused, 0);
}

TEST_P(CudaKernel, Remap) {
  Compare(100, [](Trial& t) {
    const auto mode = static_cast<RemapMode>(t.Between(0, 3));
    const auto axis = [&](int64_t most) {
      return AxisMap{mode, t.Between(1, most), t.Between(1, most + 3), t.Between(-1, 3),
                     t.Uniform(0.5F, 3)};
    };
    const DType dtype = mode == RemapMode::kPadConstant ? DType::kFloat : AnyWidth(t);
    RemapPlan plan = {t.Size(3), axis(2), axis(6), axis(9), t.Size(8)};
    plan.element_bytes = static_cast<int64_t>(ElementBytes(dtype));
    plan.fill = 7;
    const int64_t depth = plan.planes * plan.channels;
    const void* x = t.Numbers(
        dtype, depth * plan.depth.input * plan.height.input * plan.width.input, -100, 100);
    t.Run(remap, plan, x,
          t.Output(dtype, depth * plan.depth.output * plan.height.output * plan.width.output));
  });
}

TEST_P(CudaKernel, Where) {
  Compare(40, [](Trial& t) {
    const int64_t rows = t.Size(40);
    const int64_t bytes = t.Size(32);
    const auto* condition = static_cast<const bool*>(t.Numbers(DType::kBool, rows));
    void* a = t.Numbers(DType::kUInt8, rows * bytes, 0, 255);
    const void* b = t.Numbers(DType::kUInt8, rows * bytes, 0, 255);
    t.Run(where, rows, bytes, condition, a, b,
          t.OneIn(2) ? a : t.Output(DType::kUInt8, rows * bytes));
  });
}

TEST_P(CudaKernel, Fill) {
  Compare(40, [](Trial& t) {
    const DType dtype = AnyWidth(t);
    const int64_t count = t.Size(2000);
    const FillValue value = {static_cast<int>(ElementBytes(dtype)), 0x0102030405060708U,
                             t.OneIn(2) ? t.Numbers(dtype, 1) : nullptr};
    t.Run(fill, value, count, t.Output(dtype, count));
  });
}

TEST_P(CudaKernel, Cast) {
  Compare(400, [](Trial& t) {
    const auto any_type = [&] {
      const auto dtype = static_cast<DType>(t.Between(0, static_cast<int>(DType::kBool)));
      return kCastTypes.contains(dtype) ? dtype : DType::kFloat;
    };
    const DType from = any_type();
    const DType to = any_type();
    const int64_t count = t.Size(50);
    const void* x = from == DType::kFloat && t.OneIn(2) ? t.WildFloats(count)
                                                        : t.Numbers(from, count, -1e5F, 1e5F);
    t.Run(cast, from, to, count, x, t.Output(to, count));
  });
}

TEST_P(CudaKernel, Halves) {
  Compare(40, [](Trial& t) {
    const int64_t count = t.Size(300);
    const bool clip = t.OneIn(2);
    const float* x = clip && t.OneIn(2) ? t.WildFloats(count) : t.Floats(count, -7e4F, 7e4F);
    auto* halves = static_cast<Half*>(t.Output(DType::kHalf, count));
    float* y = t.Output(count);
    t.Run([&] {
      DOPPIO_KERNEL_TRY(float_to_half(t.context(), clip, count, x, halves));
      return half_to_float(t.context(), count, halves, y);
    });
  });
}

TEST_P(CudaKernel, Pixels) {
  Compare(40, [](Trial& t) {
    const int64_t batch = t.Size(3);
    const int64_t pixels = t.Size(300);
    const float* mean = t.Floats(kColorPlanes, 0, 100);
    auto* bytes =
        static_cast<uint8_t*>(t.Numbers(DType::kUInt8, batch * pixels * kBgraBytes, 0, 255));
    float* planes = t.Floats(batch * pixels * kColorPlanes, -200, 300);
    if (t.OneIn(2)) return t.Run(unpack_bgra, batch, pixels, bytes, mean, planes);
    t.Run(pack_bgra, batch, pixels, planes, mean, bytes);
  });
}

TEST_P(CudaKernel, ResizeBilinear) {
  Compare(40, [](Trial& t) {
    const BilinearPlan plan = {
        t.Size(3), {t.Between(1, 9), t.Between(1, 20)}, {t.Between(1, 9), t.Between(1, 20)}};
    const float* x = t.Floats(plan.planes * plan.height.input * plan.width.input);
    t.Run(resize_bilinear, plan, x, t.Output(plan.planes * plan.height.output * plan.width.output));
  });
}

TEST_P(CudaKernel, RoiAlign) {
  const int refused = Compare(100, [](Trial& t) {
    const RoiPooling pooling = {.channels_last = t.OneIn(2),
                                .batch = t.Between(1, 3),
                                .channels = t.Size(9),
                                .height = t.Between(1, 9),
                                .width = t.Between(1, 9),
                                .rois = t.Size(5),
                                .pooled_height = t.Between(1, 3),
                                .pooled_width = t.Between(1, 4),
                                .spatial_scale = 0.5F,
                                .sampling_ratio = t.Between(0, 2),
                                .aligned = t.OneIn(2)};
    std::vector<float> table;
    for (int64_t roi = 0; roi < pooling.rois; ++roi) {
      const int64_t image = t.OneIn(20) ? pooling.batch : t.Between(0, pooling.batch - 1);
      const float left = t.Uniform(-4, 12);
      const float top = t.Uniform(-4, 12);
      table.insert(table.end(), {static_cast<float>(image), left, top, left + t.Uniform(0, 14),
                                 top + t.Uniform(0, 14)});
    }
    const float* x = t.Floats(pooling.batch * pooling.channels * pooling.pixels());
    const float* rois = t.Array(table);
    t.Run(roi_align, pooling, x, rois, t.Output(pooling.rois * pooling.channels * pooling.bins()));
  });
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace doppio::kernels
