// Telling Caffe2's files apart by content: their endings mean nothing, and none has a magic number.

#ifndef DOPPIO_PROTO_FILE_KIND_H_
#define DOPPIO_PROTO_FILE_KIND_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "doppio/base/status.h"

namespace doppio::proto {

class InputFile;

inline constexpr std::string_view kLmdbDataFile = "data.mdb";

enum class FileKind : uint8_t {
  kBinaryMessage,  // Or anything else that is not recognised.
  kTextMessage,
  kMinidb,
  kLmdb,     // Its folder, or the data file in that.
  kLevelDb,  // A folder.
  kFolder,   // Any other.
};

// The kind of a file that starts with `head`. A file that users mistake for a model, such as a Git
// LFS pointer, is an error that says what it is. `subject` names the file there.
absl::StatusOr<FileKind> IdentifyContent(std::string_view head, std::string_view subject);

absl::StatusOr<FileKind> IdentifyFile(const std::string& path);
// The same for a file that is open. `head` gets the bytes that were read for that.
absl::StatusOr<FileKind> IdentifyFile(const InputFile& file, const std::string& path,
                                      std::string& head);

constexpr bool IsDatabase(FileKind kind) {
  return kind == FileKind::kMinidb || kind == FileKind::kLmdb || kind == FileKind::kLevelDb;
}

}  // namespace doppio::proto

#endif  // DOPPIO_PROTO_FILE_KIND_H_
