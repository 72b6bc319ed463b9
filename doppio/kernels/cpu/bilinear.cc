#include "doppio/kernels/bilinear.h"

#include <algorithm>
#include <array>
#include <utility>

#include "doppio/kernels/cpu/register.h"

namespace doppio::kernels {
namespace {

constexpr int64_t kStripWidth = 256;

// Resizes output rows [begin, end) of all planes, from column `left` on. Each input row is
// stretched once, which leaves a blend of two whole rows that the compiler vectorises.
void ResizeStrip(const BilinearPlan& plan, int64_t begin, int64_t end, int64_t left, const float* x,
                 float* y) {
  const int64_t width = std::min(kStripWidth, plan.width.output - left);
  std::array<LinearTaps, kStripWidth> columns;
  for (int64_t i = 0; i < width; ++i) columns[i] = plan.width(left + i);

  // Neighbouring input rows differ in parity, so they never claim the same place.
  std::array<std::array<float, kStripWidth>, 2> stretched;
  std::array<int64_t, 2> held = {-1, -1};
  const auto stretch = [&](int64_t row) {
    float* to = stretched[row % 2].data();
    if (std::exchange(held[row % 2], row) == row) return to;
    const float* from = x + row * plan.width.input;
    for (int64_t i = 0; i < width; ++i) {
      to[i] = columns[i].Blend(from[columns[i].low], from[columns[i].high]);
    }
    return to;
  };

  int64_t plane = begin / plan.height.output;
  int64_t line = begin % plan.height.output;
  for (int64_t row = begin; row < end; ++row) {
    const LinearTaps taps = plan.height(line);
    const float* low = stretch(plane * plan.height.input + taps.low);
    const float* high = stretch(plane * plan.height.input + taps.high);
    float* to = y + row * plan.width.output + left;
    for (int64_t i = 0; i < width; ++i) to[i] = taps.Blend(low[i], high[i]);
    if (++line == plan.height.output) {
      line = 0;
      ++plane;
    }
  }
}

KernelStatus ResizeBilinear(Context& context, const BilinearPlan& plan, const float* x, float* y) {
  const int64_t width = plan.width.output;
  context.threads().ParallelFor(plan.planes * plan.height.output, width,
                                [&](int64_t begin, int64_t end) {
                                  for (int64_t left = 0; left < width; left += kStripWidth) {
                                    ResizeStrip(plan, begin, end, left, x, y);
                                  }
                                });
  return KernelStatus::kOk;
}

}  // namespace

void RegisterBilinearKernels(KernelTable& table, InstructionSet /*set*/) {
  table.Add(resize_bilinear, &ResizeBilinear);
}

}  // namespace doppio::kernels
