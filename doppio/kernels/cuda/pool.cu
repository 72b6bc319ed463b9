#include "doppio/kernels/pool.h"

#include <algorithm>
#include <cmath>

#include "doppio/kernels/binary_functors.h"
#include "doppio/kernels/cuda/quad.h"
#include "doppio/kernels/cuda/register.h"
#include "doppio/kernels/cuda/window_walk.h"
#include "doppio/kernels/reduce.h"

namespace doppio::kernels::gpu {
namespace {

bool CoversExactly(const WindowAxis& axis) {
  return axis.output == 1 && axis.pad_begin == 0 && axis.kernel == axis.input;
}

Reducer ReducerFor(PoolKind kind) {
  if (kind == PoolKind::kMax) return Reducer::kMax;
  return kind == PoolKind::kSum ? Reducer::kSum : Reducer::kMean;
}

KernelStatus Pool(Context& context, const Pooling& pooling, const float* x, float* y) {
  // Each plane counts as an image with one channel.
  const int64_t images = pooling.batch * (pooling.channels_last ? 1 : pooling.channels);
  const int64_t channels = pooling.channels_last ? pooling.channels : 1;
  const Window& window = pooling.window;
  const PoolKind kind = pooling.kind;
  if (window.input_pixels() > 0 && std::ranges::all_of(window.axes, CoversExactly)) {
    return reduce(context, ReducerFor(kind), DType::kFloat,
                  ReducedAxes::Along({images, window.input_pixels(), channels}), x, y);
  }

  const QuadGrid grid(images * window.output_pixels(), channels);
  const WindowWalk walk(window);
  const auto all_taps = static_cast<float>(window.taps());
  return ForEach(context, grid.quads(), [=] DOPPIO_DEVICE(int64_t i) {
    const QuadGrid::Place at = grid(i);
    Floats total = Floats::Splat(kind == PoolKind::kMax ? -INFINITY : 0);
    int64_t taps = 0;
    walk.ForEachTap(at.row, [&](int64_t pixel, int64_t /*tap*/) {
      const Floats values = Floats::Load(x + pixel * channels + at.column, at.count);
      total = Floats::Of([&](int k) {
        if (kind != PoolKind::kMax) return total[k] + values[k];
        return taps == 0 ? values[k] : fn::Max()(total[k], values[k]);
      });
      ++taps;
    });
    if (kind == PoolKind::kAverage || kind == PoolKind::kAverageWithPadding) {
      const float share = 1 / (kind == PoolKind::kAverage ? static_cast<float>(taps) : all_taps);
      total = Floats::Of([&](int k) { return total[k] * share; });
    }
    total.Store(y + at.row * channels + at.column, at.count);
  });
}

}  // namespace

void RegisterPool(KernelTable& table) { table.Add(pool, &Pool); }

}  // namespace doppio::kernels::gpu
