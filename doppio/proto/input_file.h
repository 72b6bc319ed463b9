// A regular file, read piece by piece. Unlike a mapping, that keeps none of its pages in the
// process, and a file that shrinks meanwhile is an error instead of a signal.

#ifndef DOPPIO_PROTO_INPUT_FILE_H_
#define DOPPIO_PROTO_INPUT_FILE_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "doppio/base/status.h"

namespace doppio::proto {

class InputFile {
 public:
  static absl::StatusOr<InputFile> Open(const std::string& path);
  // A file's bytes, which outlive it. It has no descriptor.
  static InputFile InMemory(std::string_view content);

  InputFile(InputFile&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)),
        size_(other.size_),
        content_(other.content_) {}
  InputFile& operator=(InputFile&&) = delete;
  ~InputFile();

  int descriptor() const { return descriptor_; }  // `Read` leaves its position at the start.
  int64_t size() const { return size_; }

  // Replaces `bytes` with the `count` bytes at `offset`.
  absl::Status Read(int64_t offset, int64_t count, std::string& bytes) const;
  absl::Status ReadInto(int64_t offset, std::span<char> bytes) const;

 private:
  explicit InputFile(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
  int64_t size_ = 0;
  std::string_view content_;
};

}  // namespace doppio::proto

#endif  // DOPPIO_PROTO_INPUT_FILE_H_
