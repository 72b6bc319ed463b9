// From tensors to the tables and bags that kernels take.

#ifndef DOPPIO_OPERATORS_EMBEDDING_TABLES_H_
#define DOPPIO_OPERATORS_EMBEDDING_TABLES_H_

#include <cstdint>

#include "doppio/base/status.h"
#include "doppio/context/tensor.h"
#include "doppio/kernels/embedding.h"

namespace doppio {

// Caffe2's formats whose rows end in their scale and bias.
inline constexpr kernels::RowFormat kFused8Bit = {.bits = 8};
inline constexpr kernels::RowFormat kFused8BitHalfScales = {.bits = 8, .half_scales = true};
inline constexpr kernels::RowFormat kFused4Bit = {.bits = 4, .half_scales = true};
inline constexpr kernels::RowFormat kFused2Bit = {.bits = 2, .half_scales = true};

// These describe a table, but leave its pointers to `Locate`.

// Rows along the first axis, of floats or halves.
absl::StatusOr<kernels::RowTable> PlainTable(const TensorSpec& data);
// Rows along the first axis, of bytes. `scale_bias` is [rows, 2].
absl::StatusOr<kernels::RowTable> ScaledTable(const TensorSpec& data, const TensorSpec& scale_bias);
// Fused rows along the last axis.
absl::StatusOr<kernels::RowTable> FusedTable(const TensorSpec& data, kernels::RowFormat format);

// `scale_bias` is null unless it is a `ScaledTable`.
inline void Locate(kernels::RowTable& table, const Tensor& data,
                   const Tensor* scale_bias = nullptr) {
  table.elements = static_cast<const uint8_t*>(data.raw_data());
  if (scale_bias != nullptr) {
    table.scales = static_cast<const uint8_t*>(scale_bias->raw_data());
  } else if (table.format.bits <= 8 && table.rows > 0) {
    table.scales = table.elements + table.row_bytes - table.format.scale_and_bias_bytes();
  }
}

inline void SetIndices(kernels::Bags& bags, const Tensor& indices) {
  bags.indices = indices.raw_data();
  bags.wide_indices = indices.dtype() == DType::kInt64;
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_EMBEDDING_TABLES_H_
