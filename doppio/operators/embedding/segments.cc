#include "doppio/operators/embedding/segments.h"

#include <algorithm>
#include <cstddef>
#include <string>

#include "doppio/base/integers.h"

namespace doppio {

absl::StatusOr<int64_t> TotalLength(const Tensor& lengths) {
  return Visit<kIndexTypes>(lengths.dtype(), [&]<typename T>() -> absl::StatusOr<int64_t> {
    int64_t total = 0;
    for (const T& length : lengths.values<T>()) {
      DOPPIO_REQUIRE(length >= 0, "the length ", length, " at position ",
                     &length - lengths.data<T>(), " is negative");
      total = SaturatingAdd(total, length);
    }
    return total;
  });
}

absl::Status CheckLengths(const Tensor& lengths, int64_t count, std::string_view items) {
  DOPPIO_ASSIGN_OR_RETURN(const int64_t total, TotalLength(lengths));
  DOPPIO_REQUIRE(total == count, "the lengths add up to ", total, ", but there are ", count, " ",
                 items);
  return absl::OkStatus();
}

absl::Status CheckIndices(const Tensor& indices, int64_t size, std::string_view items) {
  for (int64_t i = 0; i < indices.count(); ++i) {
    const int64_t index = IntegerAt(indices, i);
    DOPPIO_REQUIRE(index >= 0 && index < size, "the index ", index, " at position ", i,
                   " is out of range for ", size, " ", items);
  }
  return absl::OkStatus();
}

void CopyRun(const Tensor& from, int64_t first, int64_t count, Tensor& to, int64_t place) {
  if (from.dtype() == DType::kString) {
    std::copy_n(from.data<std::string>() + first, count, to.data<std::string>() + place);
    return;
  }
  RowCopier(from, to, RowBytes(from, from.rank())).Copy(first, place, count);
}

}  // namespace doppio
