// What operators on segmented data share. A segment is a run of items, given by its length.

#ifndef DOPPIO_OPERATORS_EMBEDDING_SEGMENTS_H_
#define DOPPIO_OPERATORS_EMBEDDING_SEGMENTS_H_

#include <cstdint>
#include <span>
#include <string_view>

#include "doppio/base/status.h"
#include "doppio/context/tensor.h"
#include "doppio/operators/indexing/rows.h"

namespace doppio {

// `name` is the input's, for the message.
inline absl::Status RequireRank(const TensorSpec& input, int rank, std::string_view name) {
  DOPPIO_REQUIRE(input.rank() == rank, name, " must have rank ", rank, ", but has shape ",
                 input.shape());
  return absl::OkStatus();
}
inline absl::Status RequireVector(const TensorSpec& input, std::string_view name) {
  return RequireRank(input, 1, name);
}
inline absl::Status RequireRows(const TensorSpec& input, std::string_view name) {
  DOPPIO_REQUIRE(input.rank() > 0, name, " must have an axis, but is a scalar");
  return absl::OkStatus();
}

// An element of an int32 or int64 tensor on the host.
inline int64_t IntegerAt(const Tensor& tensor, int64_t index) {
  return tensor.dtype() == DType::kInt32 ? tensor.data<int32_t>()[index]
                                         : tensor.data<int64_t>()[index];
}

// The sum of int32 or int64 lengths, none of which may be negative. It saturates.
absl::StatusOr<int64_t> TotalLength(const Tensor& lengths);

// Checks that the lengths add up to `count`, the number of `items`.
absl::Status CheckLengths(const Tensor& lengths, int64_t count, std::string_view items);

// Checks that all indices are in [0, size), where `size` is the number of `items`.
absl::Status CheckIndices(const Tensor& indices, int64_t size, std::string_view items);

// Copies `count` elements of any type between tensors on the host.
void CopyRun(const Tensor& from, int64_t first, int64_t count, Tensor& to, int64_t place);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_EMBEDDING_SEGMENTS_H_
