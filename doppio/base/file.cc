#include "doppio/base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "doppio/base/platform.h"

namespace doppio {
namespace {

absl::Status SystemError(std::string_view action, const std::string& path) {
  const int cause = errno;
  return absl::ErrnoToStatus(cause, Cat("cannot ", action, " ", Quote(path)));
}

bool WriteAll(int file, std::span<const std::string_view> pieces) {
  for (std::string_view piece : pieces) {
    while (!piece.empty()) {
      const ssize_t written = write(file, piece.data(), piece.size());
      if (written < 0 && errno != EINTR) return false;
      if (written > 0) piece.remove_prefix(written);
    }
  }
  return true;
}

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return SystemError("open", path);
  const absl::Cleanup closer = [file] { close(file); };
  struct stat about {};
  if (fstat(file, &about) != 0) return SystemError("read", path);

  std::string content;
  size_t filled = 0;
  // A pipe has no size, so read to the end; one spare byte finds the end of a plain file at once.
  for (size_t room = about.st_size + 1;; room = 2 * room + 4096) {
    DOPPIO_REQUIRE(room <= UsableMemoryBytes() / 2, Quote(path), " is too large to hold in memory");
    content.resize(room);
    while (filled < room) {
      const ssize_t count = read(file, content.data() + filled, room - filled);
      if (count < 0 && errno != EINTR) return SystemError("read", path);
      if (count > 0) filled += count;
      if (count == 0) {
        content.resize(filled);
        return content;
      }
    }
  }
}

absl::Status WriteFileAtomically(const std::string& path,
                                 std::span<const std::string_view> pieces) {
  // Renaming would replace a device or a pipe, such as /dev/null, instead of writing to it.
  if (std::error_code absent; std::filesystem::is_other(path, absent)) {
    const int stream = open(path.c_str(), O_WRONLY | O_CLOEXEC);
    if (stream < 0) return SystemError("write", path);
    const absl::Cleanup closer = [stream] { close(stream); };
    return WriteAll(stream, pieces) ? absl::OkStatus() : SystemError("write", path);
  }

  static std::atomic<int> serial = 0;
  const std::string draft =
      std::filesystem::path(path).replace_filename(Cat(".doppio-", getpid(), "-", ++serial));
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return SystemError("write", path);
  if (struct stat old{}; stat(path.c_str(), &old) == 0) fchmod(file, old.st_mode & 0777);
  absl::Status status = WriteAll(file, pieces) ? absl::OkStatus() : SystemError("write", path);
  if (close(file) != 0) status.Update(SystemError("write", path));
  if (status.ok() && rename(draft.c_str(), path.c_str()) != 0) status = SystemError("write", path);
  if (!status.ok()) unlink(draft.c_str());
  return status;
}

}  // namespace doppio
