// Checks of the tensor that gives each sequence's length.

#ifndef DOPPIO_OPERATORS_SEQUENCE_LENGTHS_H_
#define DOPPIO_OPERATORS_SEQUENCE_LENGTHS_H_

#include <algorithm>
#include <cstdint>
#include <limits>

#include "doppio/operators/shape/index_tensor.h"

namespace doppio {

inline absl::Status CheckLengthCount(const TensorSpec& lengths, int64_t sequences) {
  DOPPIO_REQUIRE(lengths.count() == sequences, "there are ", sequences, " sequences but ",
                 lengths.count(), " lengths");
  return absl::OkStatus();
}

// Checks that each length is in [0, limit], and returns the largest.
inline absl::StatusOr<int64_t> LongestLength(const Tensor& lengths,
                                             int64_t limit = std::numeric_limits<int64_t>::max()) {
  int64_t longest = 0;
  for (int64_t i = 0; i < lengths.count(); ++i) {
    const int64_t length = IndexAt(lengths, i);
    DOPPIO_REQUIRE(length >= 0, "sequence ", i, " has the negative length ", length);
    DOPPIO_REQUIRE(length <= limit, "sequence ", i, " has the length ", length,
                   ", but the data has only ", limit, " steps");
    longest = std::max(longest, length);
  }
  return longest;
}

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_SEQUENCE_LENGTHS_H_
