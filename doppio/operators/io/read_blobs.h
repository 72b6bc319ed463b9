// Reading the blobs that Save, Caffe2's or ours, has put in a database.

#ifndef DOPPIO_OPERATORS_IO_READ_BLOBS_H_
#define DOPPIO_OPERATORS_IO_READ_BLOBS_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "doppio/base/status.h"
#include "doppio/context/tensor.h"

namespace doppio {

using BlobFilter = std::function<bool(std::string_view name)>;
// Host memory that a tensor may be read into and that nothing else uses, or null.
using BlobMemory = std::function<std::shared_ptr<Storage>(std::string_view name)>;

// The blobs that `wanted` accepts, by default all, sorted by name. A `std::string` becomes a scalar
// tensor. A blob of a type that Doppio lacks, such as a mutex, becomes an object that no operator
// takes, so that it is an error only where it is needed.
absl::StatusOr<std::vector<NamedTensor>> ReadBlobs(const std::string& path,
                                                   const BlobFilter& wanted = nullptr,
                                                   const BlobMemory& memory = nullptr);

// All the blobs in the bytes of a minidb.
absl::StatusOr<std::vector<NamedTensor>> ParseBlobs(std::string_view minidb);

using CheckpointReader =
    std::function<absl::StatusOr<std::vector<NamedTensor>>(const std::string&)>;

// The blobs of several databases, of which a later one wins. By default `paths` name files.
absl::StatusOr<std::vector<NamedTensor>> ReadCheckpoints(std::span<const std::string> paths,
                                                         const CheckpointReader& read = nullptr);

// Only their names.
absl::StatusOr<std::vector<std::string>> ListBlobs(const std::string& path);

}  // namespace doppio

#endif  // DOPPIO_OPERATORS_IO_READ_BLOBS_H_
