// The kernels that move elements and pixels, against their index functors or plain loops.

#include <algorithm>
#include <cstring>
#include <vector>

#include "doppio/kernels/bilinear.h"
#include "doppio/kernels/copy_rows.h"
#include "doppio/kernels/gather.h"
#include "doppio/kernels/pixels.h"
#include "doppio/kernels/remap.h"
#include "doppio/kernels/transpose.h"
#include "tests/support/kernel_fixture.h"

namespace doppio {
namespace {

using Bytes = Guarded<uint8_t>;

DOPPIO_KERNEL_SUITE(MoveKernels);

// Whether block `i` of `y` is block `source(i)` of `x`.
template <typename Source>
testing::AssertionResult HasBlocks(const Bytes& y, const Bytes& x, int64_t bytes, Source source) {
  for (int64_t i = 0; i * bytes < std::ssize(y); ++i) {
    if (std::memcmp(&y[i * bytes], &x[source(i) * bytes], bytes) != 0) {
      return testing::AssertionFailure() << "block " << i << " of " << bytes << " bytes differs";
    }
  }
  return testing::AssertionSuccess();
}

TEST_P(MoveKernels, TransposesMatricesOfEveryNarrowShape) {
  for (const int64_t bytes : {1, 4}) {
    for (const int64_t rows : {1, 2, 3, 4, 5, 8, 17, 35, 300}) {
      for (const int64_t columns : {1, 2, 3, 4, 7, 16, 34, 131, 256}) {
        const Bytes x = random().Integers<uint8_t>(2 * rows * columns * bytes, 0, 255);
        const Bytes y(std::ssize(x));
        ASSERT_EQ(kernels::copy_strided(context(), kernels::TransposedMatrices(2, rows, columns),
                                        bytes, x.data(), y.data()),
                  KernelStatus::kOk);
        ASSERT_TRUE(HasBlocks(y, x, bytes,
                              [&](int64_t i) {
                                const int64_t within = i % (rows * columns);
                                return i - within + within % rows * columns + within / rows;
                              }))
            << rows << "x" << columns;
      }
    }
  }
}

TEST_P(MoveKernels, CopiesPermutedSlicedAndRepeatedViews) {
  for (int trial = 0; trial < 150; ++trial) {
    const int64_t bytes = int64_t{1} << random().Between(0, 3);
    std::vector<kernels::StridedView::Axis> axes;
    kernels::StridedView view;
    int64_t count = 1;
    for (int64_t rank = random().Between(0, 5); rank > 0; --rank) {
      const int64_t size = random().Between(1, count < 100 && random().OneIn(3) ? 70 : 4);
      const int64_t start = random().OneIn(5) ? random().Between(0, size - 1) : 0;
      const int64_t place = random().OneIn(2) ? 0 : random().Between(0, std::ssize(axes));
      axes.insert(axes.begin() + place, {size - start, random().OneIn(8) ? 0 : count});
      view.offset += start * count;
      count *= size;
    }
    for (const auto [size, stride] : axes) view.Append(size, stride);
    const Bytes x = random().Integers<uint8_t>(count * bytes, 0, 255);
    const Bytes y(view.count * bytes);
    ASSERT_EQ(kernels::copy_strided(context(), view, bytes, x.data(), y.data()), KernelStatus::kOk);
    ASSERT_TRUE(HasBlocks(y, x, bytes, view)) << "trial " << trial;
  }
}

TEST_P(MoveKernels, BroadcastsWordsToRowsOfAnyLength) {
  for (int64_t length = 1; length < 40; ++length) {
    const kernels::StridedView view = kernels::StridedView().Append(9, 1).Append(length, 0);
    const Bytes x = random().Integers<uint8_t>(9 * 4, 0, 255);
    const Bytes y(view.count * 4);
    ASSERT_EQ(kernels::copy_strided(context(), view, 4, x.data(), y.data()), KernelStatus::kOk);
    ASSERT_TRUE(HasBlocks(y, x, 4, [&](int64_t i) { return i / length; })) << length;
  }
}

TEST_P(MoveKernels, SplitsRowsOfAnyWidth) {
  for (int trial = 0; trial < 40; ++trial) {
    const bool is_wide = random().OneIn(4);
    const int64_t rows = random().Between(1, is_wide ? 3 : 900);
    const int64_t widths[] = {random().Between(0, 9), random().Between(1, is_wide ? 150000 : 140)};
    const int64_t pitch = widths[0] + widths[1];
    const Bytes x = random().Integers<uint8_t>(rows * pitch, 0, 255);
    const Bytes parts[] = {Bytes(rows * widths[0]), Bytes(rows * widths[1])};
    const kernels::RowCopy copies[] = {
        {x.data(), pitch, parts[0].data(), widths[0], widths[0]},
        {x.data() + widths[0], pitch, parts[1].data(), widths[1], widths[1]}};
    ASSERT_EQ(kernels::copy_rows(context(), rows, copies), KernelStatus::kOk);
    for (const int part : {0, 1}) {
      ASSERT_TRUE(HasBlocks(parts[part], x, 1, [&](int64_t i) {
        return i / widths[part] * pitch + part * widths[0] + i % widths[part];
      }));
    }
  }
}

TEST_P(MoveKernels, GathersRowsAndRefusesBadIndices) {
  for (int trial = 0; trial < 60; ++trial) {
    const int64_t longest_row = std::array{9, 140, 1500}[trial % 3];
    const kernels::GatherPlan plan = {.batch = random().Between(1, 30),
                                      .rows = random().Between(1, 20),
                                      .picks = random().Between(1, 200),
                                      .row_bytes = random().Between(1, longest_row),
                                      .wrap = true,
                                      .indices_by_batch = random().OneIn(2)};
    const int64_t total = plan.batch * plan.picks;
    const auto indices = random().Integers<int32_t>(plan.indices_by_batch ? total : plan.picks,
                                                    -plan.rows, plan.rows - 1);
    const Bytes x = random().Integers<uint8_t>(plan.batch * plan.rows * plan.row_bytes, 0, 255);
    const Bytes y(total * plan.row_bytes);
    ASSERT_EQ(kernels::gather(context(), plan, x.data(), indices.data(), y.data()),
              KernelStatus::kOk);
    ASSERT_TRUE(HasBlocks(y, x, plan.row_bytes, [&](int64_t i) {
      return i / plan.picks * plan.rows + (indices[i % indices.size()] + plan.rows) % plan.rows;
    }));

    indices.back() = static_cast<int32_t>(random().OneIn(2) ? plan.rows : -plan.rows - 1);
    ASSERT_EQ(kernels::gather(context(), plan, x.data(), indices.data(), y.data()),
              KernelStatus::kIndexOutOfRange);
  }
}

TEST_P(MoveKernels, RemapsImagesAsTheAxisMapsSay) {
  for (int trial = 0; trial < 100; ++trial) {
    const auto mode = static_cast<kernels::RemapMode>(random().Between(0, 3));
    const auto draw_axis = [&] {
      const int64_t size = random().Between(1, 20);
      if (mode != kernels::RemapMode::kNearest) {
        return kernels::AxisMap{mode, size, random().Between(1, 30), random().Between(-4, 6)};
      }
      const int64_t halves = random().Between(2, 5);
      return kernels::AxisMap{mode, size, size * halves / 2, 0, static_cast<float>(halves) / 2};
    };
    const int64_t channels = random().OneIn(2) ? 1 : random().Between(2, 20);
    const kernels::RemapPlan plan = {.planes = random().Between(1, 9),
                                     .height = draw_axis(),
                                     .width = draw_axis(),
                                     .channels = channels,
                                     .fill = 7.5F};
    const Guarded<float> x =
        random().Floats(plan.planes * plan.height.input * plan.width.input * channels);
    const Guarded<float> y(plan.planes * plan.height.output * plan.width.output * channels);
    ASSERT_EQ(kernels::remap(context(), plan, x.data(), y.data()), KernelStatus::kOk);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      const int64_t line = i / channels / plan.width.output;
      const int64_t column = plan.width(i / channels % plan.width.output);
      const int64_t row = plan.height(line % plan.height.output);
      const int64_t pixel =
          (line / plan.height.output * plan.height.input + row) * plan.width.input + column;
      ASSERT_EQ(y[i], row < 0 || column < 0 ? plan.fill : x[pixel * channels + i % channels]);
    }
  }
}

TEST_P(MoveKernels, ResizesBilinearlyAcrossStrips) {
  for (int trial = 0; trial < 20; ++trial) {
    const kernels::BilinearPlan plan = {random().Between(1, 9),
                                        {random().Between(1, 12), random().Between(1, 25)},
                                        {random().Between(1, 40), random().Between(1, 600)}};
    const Guarded<float> x = random().Floats(plan.planes * plan.height.input * plan.width.input);
    const Guarded<float> y(plan.planes * plan.height.output * plan.width.output);
    ASSERT_EQ(kernels::resize_bilinear(context(), plan, x.data(), y.data()), KernelStatus::kOk);
    std::vector<float> want;
    for (int64_t line = 0; line < plan.planes * plan.height.output; ++line) {
      const kernels::LinearTaps rows = plan.height(line % plan.height.output);
      const float* plane = &x[line / plan.height.output * plan.height.input * plan.width.input];
      for (int64_t i = 0; i < plan.width.output; ++i) {
        const kernels::LinearTaps columns = plan.width(i);
        const auto along = [&](const float* row) {
          return columns.Blend(row[columns.low], row[columns.high]);
        };
        want.push_back(rows.Blend(along(plane + rows.low * plan.width.input),
                                  along(plane + rows.high * plan.width.input)));
      }
    }
    ASSERT_TRUE(AllClose(y, want));
  }
}

TEST_P(MoveKernels, ConvertsBetweenPixelsAndPlanes) {
  const float mean[] = {100.5, -20, 7};
  const float other_mean[] = {0.25, 80, 7};
  const float deviation[] = {2, 0.5, -4};
  for (const int64_t pixels : {1, 7, 33, 20001}) {
    const Bytes x = random().Integers<uint8_t>(2 * pixels * 4, 0, 255);
    const Guarded<float> planes(2 * 3 * pixels);
    const Guarded<float> standardized(std::ssize(planes));
    const Bytes y(std::ssize(x));
    ASSERT_EQ(kernels::unpack_bgra(context(), 2, pixels, x.data(), mean, planes.data()),
              KernelStatus::kOk);
    ASSERT_EQ(kernels::pack_bgra(context(), 2, pixels, planes.data(), other_mean, y.data()),
              KernelStatus::kOk);
    ASSERT_EQ(kernels::standardize_planes(context(), {2, 3, pixels}, planes.data(), mean, deviation,
                                          standardized.data()),
              KernelStatus::kOk);
    for (int64_t i = 0; i < std::ssize(planes); ++i) {
      const int64_t color = i / pixels % 3;
      const int64_t pixel = (i / pixels / 3 * pixels + i % pixels) * 4;
      ASSERT_EQ(planes[i], x[pixel + color] - mean[color]);
      ASSERT_EQ(standardized[i], (planes[i] - mean[color]) / deviation[color]);
      ASSERT_EQ(y[pixel + color],
                std::clamp(static_cast<int>(planes[i] + other_mean[color]), 0, 255));
      ASSERT_EQ(y[pixel + 3], 255);
    }
  }
}

}  // namespace
}  // namespace doppio
