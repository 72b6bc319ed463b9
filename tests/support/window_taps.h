// Which pixels a sliding window joins, by its definition.

#ifndef DOPPIO_TESTS_SUPPORT_WINDOW_TAPS_H_
#define DOPPIO_TESTS_SUPPORT_WINDOW_TAPS_H_

#include <cstdint>
#include <optional>

#include "doppio/kernels/window.h"

namespace doppio {

// The pixel that `pixel` meets through `tap`, unless it is outside the image: an input for an
// output, or if transposed the other way round.
std::optional<int64_t> PixelThroughTap(const kernels::Window& window, bool transposed,
                                       int64_t pixel, int64_t tap);

// Calls `visit(output, input)` with the pixels that `tap` joins, counted over the batch.
template <typename Visitor>
void ForEachPairOfPixels(int64_t batch, const kernels::Window& window, bool transposed, int64_t tap,
                         const Visitor& visit) {
  const int64_t inputs = window.input_pixels();
  const int64_t outputs = window.output_pixels();
  for (int64_t pixel = 0; pixel < (transposed ? inputs : outputs); ++pixel) {
    const std::optional<int64_t> other = PixelThroughTap(window, transposed, pixel, tap);
    if (!other) continue;
    for (int64_t image = 0; image < batch; ++image) {
      visit(image * outputs + (transposed ? *other : pixel),
            image * inputs + (transposed ? pixel : *other));
    }
  }
}

}  // namespace doppio

#endif  // DOPPIO_TESTS_SUPPORT_WINDOW_TAPS_H_
