#include "doppio/kernels/cuda/gemm.h"

#include <algorithm>
#include <limits>

namespace doppio::kernels::gpu {
namespace {

// Of `rows` adjacent elements in each column. The stride of an axis of size 1 means nothing.
std::optional<GemmLayout> ColumnMajor(int64_t rows, int64_t row_stride, int64_t columns,
                                      int64_t column_stride, int64_t batch_stride) {
  const int64_t leading = columns == 1 ? rows : column_stride;
  if ((rows > 1 && row_stride != 1) || leading < rows || batch_stride < 0) return std::nullopt;
  if (std::max(leading, columns) > std::numeric_limits<int32_t>::max()) return std::nullopt;
  return GemmLayout{rows, columns, leading, batch_stride};
}

// The transposes of `matrices`, which are `rows` by `columns`.
std::optional<GemmOperand> TransposesOf(const Matrices& matrices, int64_t batch, int64_t rows,
                                        int64_t columns) {
  const int64_t batch_stride = batch > 1 ? matrices.batch_stride : 0;
  if (const auto layout =
          ColumnMajor(columns, matrices.column_stride, rows, matrices.row_stride, batch_stride)) {
    return GemmOperand{matrices.data, *layout, false};
  }
  if (const auto layout =
          ColumnMajor(rows, matrices.row_stride, columns, matrices.column_stride, batch_stride)) {
    return GemmOperand{matrices.data, *layout, true};
  }
  return std::nullopt;
}

}  // namespace

int GemmLayout::AlignmentAt(const float* data) const {
  return AlignmentOf(reinterpret_cast<uintptr_t>(data) | (leading | batch_stride) * sizeof(float));
}

bool Gemm::Fuse(const Epilogue& epilogue) {
  const bool one_bias_serves_all = batch == 1 || epilogue.shift == nullptr;
  if (epilogue.scale != nullptr || !one_bias_serves_all || !ClampsAsReluIfAtAll(epilogue)) {
    return false;
  }
  c = epilogue.residual;
  bias = epilogue.shift;
  relu = epilogue.clamps();
  return true;
}

// Read as column-major, the result is its own transpose: that of `right` times that of `left`.
std::optional<Gemm> DescribeGemm(const MatMulShape& shape, const Matrices& left,
                                 const Matrices& right, const ProductResult& result) {
  if (std::min({shape.batch, shape.rows, shape.depth, shape.columns}) == 0 ||
      shape.batch > Gemm::kLargestBatch) {
    return std::nullopt;
  }
  const auto a = TransposesOf(right, shape.batch, shape.depth, shape.columns);
  const auto b = TransposesOf(left, shape.batch, shape.rows, shape.depth);
  const auto d = ColumnMajor(shape.columns, 1, shape.rows, result.row_stride,
                             shape.batch > 1 ? result.batch_stride : 0);
  if (!a || !b || !d) return std::nullopt;
  return Gemm{shape.batch, *a, *b, result.data, *d};
}

}  // namespace doppio::kernels::gpu
