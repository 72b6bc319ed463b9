#include "doppio/operators/io/folder_policy.h"

#include <algorithm>
#include <filesystem>
#include <span>

#include "doppio/proto/database.h"
#include "doppio/proto/minidb.h"

namespace doppio {
namespace {

namespace fs = std::filesystem;

absl::Status CheckPathText(const std::string& path) {
  DOPPIO_REQUIRE(path.find('\0') == std::string::npos, "the path ", Quote(path),
                 " has a zero byte");
  return absl::OkStatus();
}

absl::Status CheckBeneath(const fs::path& real_path, std::span<const std::string> folders,
                          std::string_view verb) {
  for (const std::string& folder : folders) {
    std::error_code absent;
    const fs::path root = fs::canonical(folder, absent);
    if (!absent && std::ranges::mismatch(root, real_path).in1 == root.end()) {
      return absl::OkStatus();
    }
  }
  return Error(absl::StatusCode::kPermissionDenied, Quote(real_path.string()),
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
    std::error_code absent;
    const fs::path real_path = fs::canonical(proto::RecordsFile(fs::path(place) / path), absent);
    if (absent) continue;
    const absl::Status allowed = CheckBeneath(real_path, environment.readable_folders, "read");
    if (allowed.ok()) return real_path.string();
    refusal.Update(allowed);
  }
  DOPPIO_RETURN_IF_ERROR(refusal);
  return Error(absl::StatusCode::kNotFound, "cannot find the database ", Quote(path));
}

absl::StatusOr<std::string> ResolveForWriting(const std::string& path,
                                              const Environment& environment) {
  DOPPIO_RETURN_IF_ERROR(CheckPathText(path));
  const fs::path given = fs::path(".") / path;
  std::error_code error;
  const bool exists = fs::exists(fs::symlink_status(given, error));
  const fs::path real_path = exists ? fs::canonical(given, error)
                                    : fs::canonical(given.parent_path(), error) / given.filename();
  DOPPIO_REQUIRE(!error, "cannot write ", Quote(path), ": ", error.message());
  DOPPIO_RETURN_IF_ERROR(CheckBeneath(real_path, environment.writable_folders, "write"));
  DOPPIO_REQUIRE(!exists || proto::IsWholeMinidb(real_path), "will not overwrite ", Quote(path),
                 ", which is not a minidb");
  return real_path.string();
}

}  // namespace doppio
