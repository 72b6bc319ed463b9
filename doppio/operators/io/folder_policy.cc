#include "doppio/operators/io/folder_policy.h"

#include <filesystem>
#include <span>

#include "doppio/base/path.h"
#include "doppio/proto/database.h"
#include "doppio/proto/minidb.h"

namespace doppio {
namespace {

absl::Status CheckPathText(const std::string& path) {
  DOPPIO_REQUIRE(path.find('\0') == std::string::npos, "the path ", Quote(path),
                 " has a zero byte");
  return absl::OkStatus();
}

absl::Status CheckBeneath(const std::string& real_path, std::span<const std::string> folders,
                          std::string_view verb) {
  for (const std::string& folder : folders) {
    const absl::StatusOr<std::string> root = RealPath(folder);
    if (root.ok() && JoinPath(real_path, "").starts_with(JoinPath(*root, "")))
      return absl::OkStatus();
  }
  return Error(absl::StatusCode::kPermissionDenied, Quote(real_path),
               " is outside the folders that this net may ", verb, ": ",
               folders.empty() ? "none" : QuoteAll(folders));
}

}  // namespace

absl::StatusOr<std::string> ResolveForReading(const std::string& path,
                                              const Environment& environment) {
  DOPPIO_RETURN_IF_ERROR(CheckPathText(path));
  std::vector<std::string> places = environment.readable_folders;
  places.insert(places.begin(), ".");
  absl::Status refusal;
  for (const std::string& place : places) {
    absl::StatusOr<std::string> real_path = RealPath(proto::RecordsFile(JoinPath(place, path)));
    if (!real_path.ok()) continue;
    const absl::Status allowed = CheckBeneath(*real_path, environment.readable_folders, "read");
    if (allowed.ok()) return real_path;
    refusal.Update(allowed);
  }
  DOPPIO_RETURN_IF_ERROR(refusal);
  return Error(absl::StatusCode::kNotFound, "cannot find the database ", Quote(path));
}

absl::StatusOr<std::string> ResolveForWriting(const std::string& path,
                                              const Environment& environment) {
  DOPPIO_RETURN_IF_ERROR(CheckPathText(path));
  const std::string given = JoinPath(".", path);
  std::error_code absent;
  const bool exists = std::filesystem::exists(std::filesystem::symlink_status(given, absent));
  const absl::StatusOr<std::string> found = RealPath(exists ? given : FolderPart(given));
  DOPPIO_REQUIRE(found.ok(), "cannot write ", Quote(path), ": ", found.status().message());
  std::string real_path = exists ? *found : JoinPath(*found, NamePart(given));
  DOPPIO_RETURN_IF_ERROR(CheckBeneath(real_path, environment.writable_folders, "write"));
  DOPPIO_REQUIRE(!exists || proto::IsWholeMinidb(real_path), "will not overwrite ", Quote(path),
                 ", which is not a minidb");
  return real_path;
}

}  // namespace doppio
