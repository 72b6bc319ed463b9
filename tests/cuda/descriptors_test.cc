// What is said to cuDNN and cuBLASLt, as far as they can check it without a GPU.

#include <gtest/gtest.h>

#include <vector>

#include "doppio/kernels/cuda/cublas.h"
#include "doppio/kernels/cuda/cudnn.h"

namespace doppio::kernels::gpu {
namespace {

using Sizes = std::vector<int64_t>;

// Two images of 9 x 12 x 8 to 5 x 10 x 6, in two groups.
ConvShape GroupedConv() {
  const WindowAxis height = {.input = 9, .output = 5, .kernel = 3, .stride = 2, .pad_begin = 1};
  const WindowAxis width = {.input = 12, .output = 10, .kernel = 2, .dilation = 3, .pad_begin = 0};
  return {2, 2, 8, 6, 8, 6, {{WindowAxis(), height, width}}};
}

// 4 x 4 x 8 to 8 x 8 x 6.
ConvShape UpsamplingConv() {
  const WindowAxis axis = {.input = 4, .output = 8, .kernel = 3, .stride = 2, .pad_begin = 1};
  return {1, 1, 8, 6, 8, 6, {{WindowAxis(), axis, axis}}, FilterOrder::kInputOutputTaps};
}

size_t CountOperations(const ConvGeometry& geometry, const GraphVariant& variant) {
  CudnnDescriptors descriptors;
  return DescribeOperations(descriptors, geometry, variant).size();
}

TEST(ConvGeometry, IsChannelsLast) {
  const ConvGeometry geometry = DescribeConv(GroupedConv(), false).value();
  EXPECT_EQ(geometry.input.sizes, (Sizes{2, 8, 9, 12}));
  EXPECT_EQ(geometry.input.strides, (Sizes{864, 1, 96, 8}));
  EXPECT_EQ(geometry.filter.sizes, (Sizes{6, 4, 3, 2}));
  EXPECT_EQ(geometry.filter.strides, (Sizes{24, 1, 8, 4}));
  EXPECT_EQ(geometry.output.strides, (Sizes{300, 1, 60, 6}));
  EXPECT_EQ(geometry.per_channel.sizes, (Sizes{1, 6, 1, 1}));
  EXPECT_EQ(geometry.pads_before, (Sizes{1, 0}));
  EXPECT_EQ(geometry.pads_after, (Sizes{1, 1}));
}

TEST(ConvGeometry, RefusesAnOutputThatNoPaddingGives) {
  ConvShape shape = GroupedConv();
  shape.window.axes[2].output = 7;
  EXPECT_FALSE(DescribeConv(shape, false));
}

TEST(GraphVariant, FusesOnlyWhatCudnnCan) {
  alignas(16) float arrays[12] = {};
  const ConvGeometry geometry = DescribeConv(GroupedConv(), false).value();
  const auto variant = [&](const Epilogue& epilogue) {
    return GraphVariant::For(geometry, {arrays, arrays, arrays + 4, nullptr, epilogue});
  };
  EXPECT_EQ(variant({}), (GraphVariant{.alignment = 16}));
  EXPECT_EQ(variant({.shift = arrays + 2, .low = 0}),
            (GraphVariant{.shift = true, .relu = true, .alignment = 8}));
  EXPECT_FALSE(variant({.low = 0, .high = 6}));
  EXPECT_FALSE(variant({.residual = arrays + 4}));
}

TEST(Cudnn, AcceptsTheOperationsOfEveryVariant) {
  const ConvGeometry geometry = DescribeConv(GroupedConv(), false).value();
  for (unsigned bits = 0; bits < 16; ++bits) {
    const auto has = [&](int bit) { return (bits >> bit & 1U) != 0; };
    EXPECT_EQ(CountOperations(geometry, {has(0), has(1), has(2), has(3), 4}),
              1U + std::popcount(bits));
  }
  EXPECT_EQ(CountOperations(DescribeConv(UpsamplingConv(), true).value(), {.alignment = 16}), 1U);
  ConvShape volume = GroupedConv();
  volume.window.axes[0] = volume.window.axes[1];
  EXPECT_EQ(CountOperations(DescribeConv(volume, false).value(), {.alignment = 16}), 1U);
}

// Without this, the test above would show little.
TEST(Cudnn, RefusesSizesThatDoNotAgree) {
  ConvGeometry geometry = DescribeConv(GroupedConv(), false).value();
  geometry.pads_after[1] = 0;
  EXPECT_EQ(CountOperations(geometry, {.alignment = 16}), 0U);
}

TEST(Cudnn, RoundsFactorsOnlyOnRequest) {
  EXPECT_FALSE(IsAllowed(CUDNN_NUMERICAL_NOTE_TENSOR_CORE, Precision::kFp32));
  EXPECT_TRUE(IsAllowed(CUDNN_NUMERICAL_NOTE_TENSOR_CORE, Precision::kTf32));
  EXPECT_FALSE(IsAllowed(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, Precision::kTf32));
  EXPECT_TRUE(IsAllowed(CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, Precision::kFp16));
  EXPECT_FALSE(IsAllowed(CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION, Precision::kFp16));
}

TEST(Cublas, AcceptsAFullyConnectedLayer) {
  alignas(16) float arrays[4] = {};
  Gemm gemm = DescribeGemm({1, 5, 8, 6}, Matrices::Dense(arrays + 1, 5, 8),
                           Matrices::Dense(arrays, 8, 6, true), {arrays, 0, 10})
                  .value();
  EXPECT_TRUE(gemm.a.transposed && !gemm.b.transposed);
  EXPECT_EQ(gemm.a.layout, (GemmLayout{8, 6, 8, 0}));
  EXPECT_EQ(gemm.b.layout, (GemmLayout{8, 5, 8, 0}));
  EXPECT_EQ(gemm.d_layout, (GemmLayout{6, 5, 10, 0}));
  EXPECT_FALSE(gemm.Fuse({.scale = arrays, .shift = arrays}));
  ASSERT_TRUE(gemm.Fuse({.shift = arrays, .low = 0}));

  CublasDescriptors descriptors{};
  ASSERT_EQ(descriptors.Describe(gemm, Precision::kFp32, 1024), CUBLAS_STATUS_SUCCESS);
  const auto operation = [&](cublasLtMatmulDescAttributes_t name) {
    uint32_t value = 0;
    cublasLtMatmulDescGetAttribute(&descriptors.operation, name, &value, sizeof(value), nullptr);
    return value;
  };
  const auto preference = [&](cublasLtMatmulPreferenceAttributes_t name) {
    uint32_t value = 0;
    cublasLtMatmulPreferenceGetAttribute(&descriptors.preference, name, &value, sizeof(value),
                                         nullptr);
    return value;
  };
  EXPECT_EQ(operation(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE), CUBLAS_COMPUTE_32F);
  EXPECT_EQ(operation(CUBLASLT_MATMUL_DESC_EPILOGUE), CUBLASLT_EPILOGUE_RELU_BIAS);
  EXPECT_EQ(preference(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), 16U);
  EXPECT_EQ(preference(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES), 4U);
  EXPECT_EQ(preference(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES), 8U);
}

}  // namespace
}  // namespace doppio::kernels::gpu
