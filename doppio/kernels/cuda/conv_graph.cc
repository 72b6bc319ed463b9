#include "doppio/kernels/cuda/conv_graph.h"

#include <algorithm>
#include <span>
#include <utility>

namespace doppio::kernels::gpu {
namespace {

GraphTensor ChannelsLast(int64_t batch, int64_t channels, const std::vector<int64_t>& space) {
  GraphTensor tensor = {{batch, channels}, std::vector<int64_t>(2 + space.size(), 1)};
  tensor.sizes.insert(tensor.sizes.end(), space.begin(), space.end());
  int64_t stride = channels;
  for (size_t axis = tensor.sizes.size() - 1; axis >= 2; --axis) {
    tensor.strides[axis] = stride;
    stride *= tensor.sizes[axis];
  }
  tensor.strides[0] = stride;
  return tensor;
}

// cuDNN works the output's size out from the padding, and has most engines for a symmetric one.
std::optional<int64_t> PadAfter(const WindowAxis& axis) {
  const int64_t least = (axis.output - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1 -
                        axis.pad_begin - axis.input;
  for (const int64_t pad : {axis.pad_begin, std::max<int64_t>(least, 0)}) {
    if (pad >= least && pad < least + axis.stride) return pad;
  }
  return std::nullopt;
}

}  // namespace

std::optional<ConvGeometry> DescribeConv(const ConvShape& shape, bool transposed) {
  ConvGeometry geometry = {.transposed = transposed};
  std::vector<int64_t> inputs;
  std::vector<int64_t> outputs;
  std::vector<int64_t> taps;
  const bool is_flat = shape.window.depth() == WindowAxis();
  for (WindowAxis axis : std::span(shape.window.axes).subspan(is_flat ? 1 : 0)) {
    inputs.push_back(axis.input);
    outputs.push_back(axis.output);
    taps.push_back(axis.kernel);
    if (transposed) std::swap(axis.input, axis.output);
    const std::optional<int64_t> pad_after = PadAfter(axis);
    if (axis.input == 0 || axis.output == 0 || axis.pad_begin < 0 || !pad_after) {
      return std::nullopt;
    }
    geometry.pads_before.push_back(axis.pad_begin);
    geometry.pads_after.push_back(*pad_after);
    geometry.strides.push_back(axis.stride);
    geometry.dilations.push_back(axis.dilation);
  }
  geometry.input = ChannelsLast(shape.batch, shape.input_channels, inputs);
  geometry.output = ChannelsLast(shape.batch, shape.output_channels, outputs);
  geometry.filter = transposed ? ChannelsLast(shape.input_channels, shape.group_outputs(), taps)
                               : ChannelsLast(shape.output_channels, shape.group_inputs(), taps);
  geometry.per_channel =
      ChannelsLast(1, shape.output_channels, std::vector<int64_t>(taps.size(), 1));
  return geometry;
}

std::optional<GraphVariant> GraphVariant::For(const ConvGeometry& geometry,
                                              const ConvOperands& operands) {
  const Epilogue& epilogue = operands.epilogue;
  uint64_t bits = 0;
  for (const void* array :
       std::initializer_list<const void*>{operands.x, operands.filter, operands.y, epilogue.scale,
                                          epilogue.shift, epilogue.residual}) {
    bits |= reinterpret_cast<uintptr_t>(array);
  }
  const GraphVariant variant = {.scale = epilogue.scale != nullptr,
                                .residual = epilogue.residual != nullptr,
                                .shift = epilogue.shift != nullptr,
                                .relu = epilogue.clamps(),
                                .alignment = AlignmentOf(bits)};
  const bool is_bare = variant == GraphVariant{.alignment = variant.alignment};
  // The graph API does not promise that an input may be the output.
  const bool can_fuse =
      !geometry.transposed && ClampsAsReluIfAtAll(epilogue) && epilogue.residual != operands.y;
  if (!is_bare && !can_fuse) return std::nullopt;
  return variant;
}

}  // namespace doppio::kernels::gpu
