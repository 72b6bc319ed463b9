// Convolutions in the terms of cuDNN's graph API.

#ifndef DOPPIO_KERNELS_CUDA_CONV_GRAPH_H_
#define DOPPIO_KERNELS_CUDA_CONV_GRAPH_H_

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "doppio/kernels/conv.h"
#include "doppio/kernels/cuda/library_call.h"

namespace doppio::kernels::gpu {

// cuDNN lists the axes as batch, channels, and then two or three of space, whatever their order in
// memory. Here the channels are always last there, and nothing has gaps.
struct GraphTensor {
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
};

// A transposed convolution is described as the forward one, from `output` to `input`, of which it
// is the data gradient. cuDNN tells the groups from the filter's second axis.
struct ConvGeometry {
  bool transposed = false;
  GraphTensor input;
  GraphTensor filter;
  GraphTensor output;
  GraphTensor per_channel;
  std::vector<int64_t> pads_before;
  std::vector<int64_t> pads_after;
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
};

// Nothing if no padding that cuDNN allows gives the shape's sizes.
std::optional<ConvGeometry> DescribeConv(const ConvShape& shape, bool transposed);

// What follows the convolution, in this order, and what is known of the addresses.
struct GraphVariant {
  // Nothing if cuDNN cannot take on the whole epilogue.
  static std::optional<GraphVariant> For(const ConvGeometry& geometry,
                                         const ConvOperands& operands);

  friend auto operator<=>(const GraphVariant&, const GraphVariant&) = default;

  bool scale = false;
  bool residual = false;
  bool shift = false;
  bool relu = false;
  int alignment = 0;  // Of all arrays, in bytes.
};

class ConvGraphPlan {
 public:
  virtual ~ConvGraphPlan() = default;

  virtual KernelStatus Run(Context& context, const ConvOperands& operands,
                           Workspace workspace) const = 0;
};

// Leaves `plan` null if no engine fits the graph, the workspace and the context's precision.
KernelStatus PlanConvGraph(Context& context, const ConvGeometry& geometry,
                           const GraphVariant& variant, int64_t workspace_bytes,
                           std::unique_ptr<ConvGraphPlan>& plan);

}  // namespace doppio::kernels::gpu

#endif  // DOPPIO_KERNELS_CUDA_CONV_GRAPH_H_
