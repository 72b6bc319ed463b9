#include "doppio/proto/file_kind.h"

#include <algorithm>
#include <filesystem>

#include "doppio/base/path.h"
#include "doppio/proto/input_file.h"

namespace doppio::proto {
namespace {

using std::string_view_literals::operator""sv;

constexpr int64_t kHeadBytes = 4096;

struct Signature {
  std::string_view bytes;
  std::string_view description;
  size_t offset = 0;
};

constexpr std::string_view kWebPage = "a web page, saved in place of the file: download that again";
constexpr std::string_view kPickle =
    "a Python pickle, such as Detectron's or PyTorch's weights, which holds no Caffe2 net";
constexpr std::string_view kUtf16 = "UTF-16 text: save it as UTF-8";

// No net starts like any of these.
constexpr Signature kForeignSignatures[] = {
    {"version https://git-lfs", "a Git LFS pointer: `git lfs pull` fetches the real file"},
    {"/annex/objects/", "a git-annex pointer: `git annex get` fetches the real file"},
    {"\x1f\x8b", "compressed with gzip: unpack it first"},
    {"BZh", "compressed with bzip2: unpack it first"},
    {"\xfd\x37zXZ", "compressed with xz: unpack it first"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
    {"PK\x03\x04", "a zip archive, such as a PyTorch model or a packed folder"},
    {"ustar\0"sv, "a tar archive: unpack it first", 257},
    {"ustar  \0"sv, "a tar archive: unpack it first", 257},
    {"\x80\x02", kPickle},
    {"\x80\x03", kPickle},
    {"\x80\x04", kPickle},
    {"\x80\x05", kPickle},
    {"(dp", kPickle},
    {"\x08", "not a Caffe2 file, but may be an ONNX model"},
    {"\x89HDF", "an HDF5 file, such as a Keras model"},
    {"\x93NUMPY", "a NumPy array"},
    {"\x89PNG", "a PNG picture"},
    {"\xff\xd8\xff", "a JPEG picture"},
    {"\xff\xfe", kUtf16},
    {"\xfe\xff", kUtf16},
};

bool HasAt(std::string_view head, size_t offset, std::string_view bytes) {
  return offset <= head.size() && head.substr(offset).starts_with(bytes);
}

// A binary net has a control character, the tag of its first operator, right after its name.
bool IsText(std::string_view head) {
  return std::ranges::all_of(
      head, [](unsigned char byte) { return byte >= ' ' || (byte >= '\t' && byte <= '\r'); });
}

bool IsMarkup(std::string_view text) {
  return HasAt(text, text.find_first_not_of(" \t\r\n\xef\xbb\xbf"), "<");
}

// It starts with a short key's length as four bytes, where a message has a tag and no two zeros.
bool IsMinidb(std::string_view head) {
  return HasAt(head, 2, "\0\0"sv) && !HasAt(head, 0, "\0\0"sv);
}

bool IsLmdb(std::string_view head) { return HasAt(head, 16, "\xde\xc0\xef\xbe"); }

FileKind IdentifyFolder(const std::string& folder) {
  std::error_code absent;
  if (std::filesystem::exists(JoinPath(folder, kLmdbDataFile), absent)) return FileKind::kLmdb;
  if (std::filesystem::exists(JoinPath(folder, "CURRENT"), absent) &&
      std::filesystem::exists(JoinPath(folder, "LOCK"), absent)) {
    return FileKind::kLevelDb;
  }
  return FileKind::kFolder;
}

}  // namespace

absl::StatusOr<FileKind> IdentifyContent(std::string_view head, std::string_view subject) {
  head = head.substr(0, kHeadBytes);
  DOPPIO_REQUIRE(!head.empty(), subject, " is empty");
  DOPPIO_REQUIRE(head.find_first_not_of('\0') != std::string_view::npos, subject,
                 " starts with nothing but zeros, as an unfinished download does");
  if (IsMinidb(head)) return FileKind::kMinidb;
  if (head.starts_with('\0') && IsLmdb(head)) return FileKind::kLmdb;
  for (const auto& [bytes, description, offset] : kForeignSignatures) {
    DOPPIO_REQUIRE(!HasAt(head, offset, bytes), subject, " is ", description);
  }
  if (!IsText(head)) return FileKind::kBinaryMessage;
  DOPPIO_REQUIRE(!IsMarkup(head), subject, " is ", kWebPage);
  return FileKind::kTextMessage;
}

absl::StatusOr<FileKind> IdentifyFile(const std::string& path) {
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    return IdentifyFolder(path);
  }
  DOPPIO_ASSIGN_OR_RETURN(const InputFile file, InputFile::Open(path));
  std::string head;
  return IdentifyFile(file, path, head);
}

absl::StatusOr<FileKind> IdentifyFile(const InputFile& file, const std::string& path,
                                      std::string& head) {
  DOPPIO_RETURN_IF_ERROR(
      Annotate(file.Read(0, std::min(file.size(), kHeadBytes), head), Quote(path)));
  return IdentifyContent(head, Quote(path));
}

}  // namespace doppio::proto
