#include "doppio/proto/lmdb.h"

#include <lmdb.h>

#include "doppio/proto/input_file.h"
#include "doppio/proto/lmdb_check.h"

namespace doppio::proto {
namespace {

absl::Status LmdbStatus(int code) {
  DOPPIO_REQUIRE(code == MDB_SUCCESS,
                 "LMDB cannot read it: ", std::string_view(mdb_strerror(code)));
  return absl::OkStatus();
}

class Lmdb final : public Database {
 public:
  explicit Lmdb(int64_t file_bytes) : file_bytes_(file_bytes) {}
  Lmdb(const Lmdb&) = delete;
  Lmdb& operator=(const Lmdb&) = delete;

  ~Lmdb() override {
    // Each of these accepts null.
    mdb_cursor_close(cursor_);
    mdb_txn_abort(transaction_);
    mdb_env_close(environment_);
  }

  absl::Status Open(const std::string& path) {
    DOPPIO_RETURN_IF_ERROR(LmdbStatus(mdb_env_create(&environment_)));
    // Otherwise it maps as much as the writer allowed for, which for Caffe2 is a terabyte.
    DOPPIO_RETURN_IF_ERROR(LmdbStatus(mdb_env_set_mapsize(environment_, file_bytes_)));
    constexpr unsigned kFlags = MDB_RDONLY | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS;
    DOPPIO_RETURN_IF_ERROR(LmdbStatus(mdb_env_open(environment_, path.c_str(), kFlags, 0)));
    DOPPIO_RETURN_IF_ERROR(
        LmdbStatus(mdb_txn_begin(environment_, nullptr, MDB_RDONLY, &transaction_)));
    MDB_dbi table = 0;
    DOPPIO_RETURN_IF_ERROR(LmdbStatus(mdb_dbi_open(transaction_, nullptr, 0, &table)));
    return LmdbStatus(mdb_cursor_open(transaction_, table, &cursor_));
  }

  int64_t file_bytes() const override { return file_bytes_; }

  absl::StatusOr<bool> Next() override {
    const int code = mdb_cursor_get(cursor_, &key_, &value_, MDB_NEXT);
    if (code == MDB_NOTFOUND) return false;
    DOPPIO_RETURN_IF_ERROR(LmdbStatus(code));
    bytes_seen_ += key_.mv_size + value_.mv_size;
    DOPPIO_REQUIRE(std::cmp_less(bytes_seen_, file_bytes_),
                   "it is damaged: its records are larger than the file");
    return true;
  }

  std::string_view key() const override { return View(key_); }
  int64_t value_bytes() const override { return std::ssize(View(value_)); }

  absl::StatusOr<std::string_view> ValuePart(int64_t offset, int64_t bytes) override {
    return View(value_).substr(offset, bytes);
  }

  absl::Status CopyValuePart(int64_t offset, std::span<char> to) override {
    View(value_).copy(to.data(), to.size(), offset);
    return absl::OkStatus();
  }

 private:
  static std::string_view View(const MDB_val& bytes) {
    return {static_cast<const char*>(bytes.mv_data), bytes.mv_size};
  }

  int64_t file_bytes_;
  size_t bytes_seen_ = 0;
  MDB_env* environment_ = nullptr;
  MDB_txn* transaction_ = nullptr;
  MDB_cursor* cursor_ = nullptr;
  MDB_val key_{};
  MDB_val value_{};
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenLmdb(const std::string& path) {
  DOPPIO_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  DOPPIO_RETURN_IF_ERROR(Annotate(CheckLmdbPages(file), Quote(path)));
  auto database = std::make_unique<Lmdb>(file.size());
  DOPPIO_RETURN_IF_ERROR(Annotate(database->Open(path), Quote(path)));
  return database;
}

}  // namespace doppio::proto
