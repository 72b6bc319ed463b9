// The ways to convolve on a CPU. plan.cc chooses among them; tests call each.

#ifndef DOPPIO_KERNELS_CPU_CONV_ALGORITHMS_H_
#define DOPPIO_KERNELS_CPU_CONV_ALGORITHMS_H_

#include <cstdint>
#include <memory>

#include "doppio/kernels/conv.h"
#include "doppio/kernels/cpu/conv/folded_conv.h"
#include "doppio/kernels/cpu/conv/panels.h"
#include "doppio/kernels/cpu/routine.h"

namespace doppio::kernels {

// Whether threads share out the channels instead of the pixels. Then each reads only its part of
// the filter, but the next layer has to fetch the other parts of its input from other cores.
inline bool SharesOutChannels(int64_t pixels, int64_t channels) { return 4 * pixels < channels; }

// In a whole net the weights come from memory: so many bytes for each multiply-add of a vector.
inline constexpr double kWeightBytesPerStep = 3.7;

// Any shape. `filter` is one group's matrix, usually `FilterMatrix(shape)`.
std::unique_ptr<ConvKernel> MakeDirectConv(Context& context, const ConvShape& shape,
                                           const MatrixLayout& filter);

// Winograd's F(outputs, taps) on both axes, from `points() = outputs + taps - 1` products each.
struct WinogradForm {
  int points() const { return outputs + taps - 1; }

  int outputs;
  int taps;
};

// Larger tiles gain little and lose accuracy.
inline constexpr WinogradForm kWinogradForms[] = {{3, 2}, {4, 2}, {2, 3}, {3, 3}, {4, 3},
                                                  {3, 4}, {5, 4}, {2, 5}, {4, 5}};

// `form.taps` is `conv.taps()`.
std::unique_ptr<ConvKernel> MakeWinogradConv(Context& context, const FoldedConv& conv,
                                             WinogradForm form);

struct ConvMaker {
  std::unique_ptr<ConvKernel> (*make)(Context& context, const ConvShape& shape);
};

// Each group has as many outputs as inputs: a power of two, and at most the lanes of a vector.
inline constexpr Routines<ConvMaker> depthwise_conv{"depthwise_conv"};

// Any transposed convolution.
inline constexpr Routines<ConvMaker> gathering_transposed_conv{"gathering_transposed_conv"};

// One group, one tap and one pixel: a vector times a matrix.
inline constexpr Routines<ConvMaker> vector_product{"vector_product"};

}  // namespace doppio::kernels

#endif  // DOPPIO_KERNELS_CPU_CONV_ALGORITHMS_H_
