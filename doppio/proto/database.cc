#include "doppio/proto/database.h"

#include <unistd.h>

#include <utility>

#include "doppio/base/path.h"
#include "doppio/proto/file_kind.h"
#include "doppio/proto/lmdb.h"
#include "doppio/proto/minidb.h"

namespace doppio::proto {
namespace {

absl::Status NoDatabase(const std::string& path) {
  return Invalid(Quote(path), " is neither a minidb nor an LMDB database");
}

absl::StatusOr<std::unique_ptr<Database>> OpenRecords(InputFile file, const std::string& path) {
  std::string head;
  DOPPIO_ASSIGN_OR_RETURN(const FileKind kind, IdentifyFile(file, path, head));
  if (kind == FileKind::kMinidb) return MinidbInFile(std::move(file), std::move(head));
  if (kind == FileKind::kLmdb) return OpenLmdb(path);
  return NoDatabase(path);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> Database::Open(const std::string& path) {
  if (absl::StatusOr<InputFile> file = InputFile::Open(path); file.ok()) {
    return OpenRecords(*std::move(file), path);
  }
  const std::string records = RecordsFile(path);
  DOPPIO_ASSIGN_OR_RETURN(const FileKind kind, IdentifyFile(records));
  DOPPIO_REQUIRE(kind != FileKind::kLevelDb, Quote(path),
                 " is a LevelDB database, which Doppio does not read: Load it in Caffe2, and Save "
                 "it with db_type \"minidb\"");
  if (kind == FileKind::kFolder) return NoDatabase(records);
  DOPPIO_ASSIGN_OR_RETURN(InputFile file, InputFile::Open(records));
  return OpenRecords(std::move(file), records);
}

std::string RecordsFile(const std::string& path) {
  const std::string data = JoinPath(path, kLmdbDataFile);
  return access(data.c_str(), F_OK) == 0 ? data : path;
}

}  // namespace doppio::proto
