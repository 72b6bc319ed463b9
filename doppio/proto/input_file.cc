#include "doppio/proto/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "doppio/base/memory_limit.h"

namespace doppio::proto {

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  InputFile file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat about {};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &about) != 0) {
    const int cause = errno;
    return absl::ErrnoToStatus(cause, Cat("cannot open ", Quote(path)));
  }
  DOPPIO_REQUIRE(!S_ISDIR(about.st_mode), Quote(path), " is a folder, not a file");
  DOPPIO_REQUIRE(S_ISREG(about.st_mode), Quote(path), " is a pipe or a device, not a file");
  file.size_ = about.st_size;
  return file;
}

InputFile InputFile::InMemory(std::string_view content) {
  InputFile file(-1);
  file.size_ = std::ssize(content);
  file.content_ = content;
  return file;
}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

absl::Status InputFile::Read(int64_t offset, int64_t count, std::string& bytes) const {
  DOPPIO_REQUIRE(FitsInMemory(count), count,
                 " bytes are too many to hold in memory: ", DescribeMemoryLimit());
  bytes.resize(count);
  return ReadInto(offset, bytes);
}

absl::Status InputFile::ReadInto(int64_t offset, std::span<char> bytes) const {
  const int64_t count = std::ssize(bytes);
  if (descriptor_ < 0) {
    DOPPIO_REQUIRE(offset <= size_ && count <= size_ - offset, "it is cut short");
    content_.copy(bytes.data(), count, offset);
    return absl::OkStatus();
  }
  for (int64_t filled = 0; filled < count;) {
    const ssize_t got = pread(descriptor_, bytes.data() + filled, count - filled, offset + filled);
    if (got < 0 && errno != EINTR) return absl::ErrnoToStatus(errno, "cannot read the file");
    DOPPIO_REQUIRE(got != 0, "the file became shorter while it was read");
    if (got > 0) filled += got;
  }
  return absl::OkStatus();
}

}  // namespace doppio::proto
