// The key-value files in which Caffe2 keeps blobs.

#ifndef DOPPIO_PROTO_DATABASE_H_
#define DOPPIO_PROTO_DATABASE_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "doppio/base/status.h"

namespace doppio::proto {

// The key of the record that makes a checkpoint a whole predictor.
inline constexpr std::string_view kMetaNetKey = "!!META_NET_DEF";

// A tensor's key is its name, this, and the number of the chunk.
inline constexpr std::string_view kChunkMark = "#%";

// The `type` of a BlobProto.
inline constexpr std::string_view kTensorBlob = "Tensor";
inline constexpr std::string_view kInt8Blob = "Int8TensorCPU";
inline constexpr std::string_view kStringBlob = "std::string";
inline constexpr std::string_view kIndexBlob = "std::unique_ptr<caffe2::IndexBase>";
inline constexpr std::string_view kMapBlobPrefix = "(std::unordered_map<";

// A cursor over a file's records. It starts before the first. Only `Open` names the file in errors.
class Database {
 public:
  // Tells the format by content.
  static absl::StatusOr<std::unique_ptr<Database>> Open(const std::string& path);

  virtual ~Database() = default;

  virtual int64_t file_bytes() const = 0;

  // Moves to the next record, and says whether there is one. It does not read the value.
  virtual absl::StatusOr<bool> Next() = 0;

  virtual std::string_view key() const = 0;  // Valid until the next move.
  virtual int64_t value_bytes() const = 0;

  // These are valid until the next move or the next of them. A part lies within the value.
  absl::StatusOr<std::string_view> Value() { return ValuePart(0, value_bytes()); }
  virtual absl::StatusOr<std::string_view> ValuePart(int64_t offset, int64_t bytes) = 0;

  virtual absl::Status CopyValuePart(int64_t offset, std::span<char> to) = 0;
};

// The one file that has the records of the database at `path`, which for LMDB may be a folder.
std::string RecordsFile(const std::string& path);

}  // namespace doppio::proto

#endif  // DOPPIO_PROTO_DATABASE_H_
