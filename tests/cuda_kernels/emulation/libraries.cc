// Stand-ins for cuBLASLt and cuDNN, which compute what a description means by NVIDIA's manuals.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <vector>

#include "doppio/kernels/cuda/conv_graph.h"
#include "doppio/kernels/cuda/gemm.h"
#include "tests/cuda_kernels/emulation/emulated_gpu.h"

namespace doppio::kernels::gpu {
namespace {

using Coordinates = std::vector<int64_t>;

void ExpectAligned(const void* address, int64_t alignment) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(address) % alignment, 0U);
}

// Both ends are written, so that a workspace which overlaps an array or the scratch's end shows.
void Use(Workspace workspace) {
  constexpr int64_t kBytes = 4096;
  ExpectAligned(workspace.data, Workspace::kAlignment);
  std::memset(workspace.data, 0xff, kBytes);
  std::memset(static_cast<char*>(workspace.data) + workspace.bytes - kBytes, 0xff, kBytes);
}

int64_t OffsetIn(const GemmLayout& layout, int64_t item, int64_t row, int64_t column) {
  return item * layout.batch_stride + column * layout.leading + row;
}

float ElementOf(const GemmOperand& operand, int64_t item, int64_t row, int64_t column) {
  if (operand.transposed) std::swap(row, column);
  return operand.data[OffsetIn(operand.layout, item, row, column)];
}

int64_t OffsetIn(const GraphTensor& tensor, const Coordinates& at) {
  return std::inner_product(at.begin(), at.end(), tensor.strides.begin(), int64_t{0});
}

void ForEachElement(const Coordinates& sizes, const std::function<void(const Coordinates&)>& body) {
  Coordinates at(sizes.size());
  for (size_t axis = 0; axis < at.size();) {
    body(at);
    for (axis = 0; axis < at.size() && ++at[axis] == sizes[axis]; ++axis) at[axis] = 0;
  }
}

class PlainGraphPlan final : public ConvGraphPlan {
 public:
  PlainGraphPlan(ConvGeometry geometry, GraphVariant variant)
      : geometry_(std::move(geometry)), variant_(variant) {}

  KernelStatus Run(Context& /*context*/, const ConvOperands& operands,
                   Workspace workspace) const override {
    Use(workspace);
    ExpectAligned(operands.x, variant_.alignment);
    ExpectAligned(operands.y, variant_.alignment);
    const std::vector<double> sums = Sums(operands.x, static_cast<const float*>(operands.filter));
    const Epilogue& epilogue = operands.epilogue;
    ForEachElement(geometry_.output.sizes, [&](const Coordinates& at) {
      const int64_t offset = OffsetIn(geometry_.output, at);
      const int64_t channel = at[1] * geometry_.per_channel.strides[1];
      auto value = static_cast<float>(sums[offset]);
      if (variant_.scale) value *= epilogue.scale[channel];
      if (variant_.residual) value += epilogue.residual[offset];
      if (variant_.shift) value += epilogue.shift[channel];
      operands.y[offset] = variant_.relu ? std::max(value, 0.0F) : value;
    });
    return KernelStatus::kOk;
  }

 private:
  // `x` and `y` are those of the forward convolution, whose data gradient runs the other way.
  std::vector<double> Sums(const float* input, const float* filter) const {
    const ConvGeometry& g = geometry_;
    const GraphTensor& x = g.transposed ? g.output : g.input;
    const GraphTensor& y = g.transposed ? g.input : g.output;
    for (size_t axis = 0; axis < g.strides.size(); ++axis) {
      const int64_t padded = x.sizes[axis + 2] + g.pads_before[axis] + g.pads_after[axis];
      const int64_t extent = (g.filter.sizes[axis + 2] - 1) * g.dilations[axis] + 1;
      EXPECT_EQ(y.sizes[axis + 2], (padded - extent) / g.strides[axis] + 1);
    }
    const int64_t group_outputs = y.sizes[1] / (x.sizes[1] / g.filter.sizes[1]);
    std::vector<double> sums(g.output.sizes[0] * g.output.strides[0]);
    Coordinates one_filter = g.filter.sizes;
    one_filter[0] = 1;
    ForEachElement(y.sizes, [&](const Coordinates& to) {
      Coordinates from = to;
      ForEachElement(one_filter, [&](const Coordinates& tap) {
        from[1] = to[1] / group_outputs * g.filter.sizes[1] + tap[1];
        for (size_t axis = 2; axis < to.size(); ++axis) {
          from[axis] = to[axis] * g.strides[axis - 2] + tap[axis] * g.dilations[axis - 2] -
                       g.pads_before[axis - 2];
          if (from[axis] < 0 || from[axis] >= x.sizes[axis]) return;
        }
        const double weight = filter[to[1] * g.filter.strides[0] + OffsetIn(g.filter, tap)];
        const int64_t in_x = OffsetIn(x, from);
        const int64_t in_y = OffsetIn(y, to);
        sums[g.transposed ? in_x : in_y] += weight * input[g.transposed ? in_y : in_x];
      });
    });
    return sums;
  }

  ConvGeometry geometry_;
  GraphVariant variant_;
};

}  // namespace

KernelStatus RunGemm(Context& context, const Gemm& gemm, Workspace workspace) {
  if (EmulatedGpu::Of(context).LibraryRefuses()) return KernelStatus::kUnsupported;
  Use(workspace);
  EXPECT_LT(gemm.batch, 1 << 16);
  for (const GemmLayout& layout : {gemm.a.layout, gemm.b.layout, gemm.d_layout}) {
    EXPECT_GE(layout.leading, layout.rows);
  }
  const int64_t depth = gemm.a.transposed ? gemm.a.layout.rows : gemm.a.layout.columns;
  EXPECT_EQ(depth, gemm.b.transposed ? gemm.b.layout.columns : gemm.b.layout.rows);
  ForEachElement({gemm.batch, gemm.d_layout.rows, gemm.d_layout.columns}, [&](const auto& at) {
    const int64_t offset = OffsetIn(gemm.d_layout, at[0], at[1], at[2]);
    float sum = (gemm.c != nullptr ? gemm.c[offset] : 0) + (gemm.bias ? gemm.bias[at[1]] : 0);
    for (int64_t k = 0; k < depth; ++k) {
      sum += ElementOf(gemm.a, at[0], at[1], k) * ElementOf(gemm.b, at[0], k, at[2]);
    }
    gemm.d[offset] = gemm.relu ? std::max(sum, 0.0F) : sum;
  });
  return KernelStatus::kOk;
}

KernelStatus PlanConvGraph(Context& context, const ConvGeometry& geometry,
                           const GraphVariant& variant, int64_t /*workspace_bytes*/,
                           std::unique_ptr<ConvGraphPlan>& plan) {
  if (!EmulatedGpu::Of(context).LibraryRefuses()) {
    plan = std::make_unique<PlainGraphPlan>(geometry, variant);
  }
  return KernelStatus::kOk;
}

}  // namespace doppio::kernels::gpu
