#include "doppio/proto/minidb.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace doppio::proto {
namespace {

// Little-endian. The key and the value follow.
struct RecordHeader {
  int32_t key_bytes;
  int32_t value_bytes;
};
constexpr int64_t kHeaderBytes = sizeof(RecordHeader);

// Caffe2 takes less than one length for the end, such as the newline that an editor adds.
constexpr int64_t kMaxStrayBytes = sizeof(int32_t) - 1;

// One call to the system fetches a record's header and key, and small records after it.
constexpr int64_t kFewestBytesRead = 4096;

class Minidb final : public Database {
 public:
  Minidb(InputFile file, std::string head) : file_(std::move(file)), buffer_(std::move(head)) {}

  int64_t file_bytes() const override { return file_.size(); }

  absl::StatusOr<bool> Next() override {
    const int64_t start = value_end_;
    if (start > 0 && file_.size() - start <= kMaxStrayBytes) return false;
    DOPPIO_RETURN_IF_ERROR(RequireBytes(start + kHeaderBytes));
    DOPPIO_ASSIGN_OR_RETURN(const std::string_view stored, BytesAt(start, kHeaderBytes));
    RecordHeader header{};
    std::memcpy(&header, stored.data(), stored.size());
    DOPPIO_REQUIRE(header.key_bytes > 0 && header.value_bytes >= 0, "it is damaged near byte ",
                   start, " of ", file_.size());

    value_begin_ = start + kHeaderBytes + header.key_bytes;
    value_end_ = value_begin_ + header.value_bytes;
    DOPPIO_RETURN_IF_ERROR(RequireBytes(value_end_));
    DOPPIO_ASSIGN_OR_RETURN(key_, BytesAt(start + kHeaderBytes, header.key_bytes));
    return true;
  }

  std::string_view key() const override { return key_; }
  int64_t value_bytes() const override { return value_end_ - value_begin_; }

  absl::StatusOr<std::string_view> ValuePart(int64_t offset, int64_t bytes) override {
    return BytesAt(value_begin_ + offset, bytes);
  }

  absl::Status CopyValuePart(int64_t offset, std::span<char> to) override {
    return file_.ReadInto(value_begin_ + offset, to);
  }

 private:
  absl::StatusOr<std::string_view> BytesAt(int64_t offset, int64_t count) {
    if (offset < buffer_begin_ || offset + count > buffer_begin_ + std::ssize(buffer_)) {
      const int64_t wanted = std::max(count, std::min(kFewestBytesRead, file_.size() - offset));
      std::string buffer = std::exchange(buffer_, {});  // After a failure it holds nothing.
      DOPPIO_RETURN_IF_ERROR(file_.Read(offset, wanted, buffer));
      buffer_ = std::move(buffer);
      buffer_begin_ = offset;
    }
    return std::string_view(buffer_).substr(offset - buffer_begin_, count);
  }

  absl::Status RequireBytes(int64_t end) const {
    DOPPIO_REQUIRE(end <= file_.size(), "it is cut short: it has ", file_.size(),
                   " bytes of at least ", end);
    return absl::OkStatus();
  }

  InputFile file_;
  int64_t value_begin_ = 0;
  int64_t value_end_ = 0;
  std::string key_;
  std::string buffer_;
  int64_t buffer_begin_ = 0;
};

}  // namespace

std::unique_ptr<Database> MinidbInFile(InputFile file, std::string head) {
  return std::make_unique<Minidb>(std::move(file), std::move(head));
}

std::unique_ptr<Database> MinidbInMemory(std::string_view content) {
  return MinidbInFile(InputFile::InMemory(content), "");
}

bool IsWholeMinidb(const std::string& path) {
  absl::StatusOr<InputFile> file = InputFile::Open(path);
  if (!file.ok()) return false;
  Minidb database(*std::move(file), "");
  absl::StatusOr<bool> more = database.file_bytes() > 0;
  while (more.ok() && *more) more = database.Next();
  return more.ok();
}

std::string MinidbRecordHead(std::string_view key, size_t value_bytes) {
  const RecordHeader header = {static_cast<int32_t>(key.size()), static_cast<int32_t>(value_bytes)};
  return Cat(std::string_view(reinterpret_cast<const char*>(&header), sizeof(header)), key);
}

}  // namespace doppio::proto
