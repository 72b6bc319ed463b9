#include "doppio/proto/lmdb_check.h"

#include <bit>
#include <cstring>
#include <string_view>

namespace doppio::proto {
namespace {

// The format's version 1, as a 64-bit machine writes it.
struct PageHeader {
  static constexpr uint16_t kBranch = 1;
  static constexpr uint16_t kLeaf = 2;

  uint64_t number;
  uint16_t unused;
  uint16_t kind;
  uint16_t offsets_end;  // Two bytes for each node follow the header.
  uint16_t nodes_begin;
};

struct NodeHeader {
  static constexpr uint16_t kValueOnOwnPages = 1;

  uint64_t child() const { return value_bytes | uint64_t{flags} << 32; }  // In a branch.

  uint32_t value_bytes;
  uint16_t flags;
  uint16_t key_bytes;
};

struct TableHeader {
  uint32_t page_bytes;  // In the table of free pages.
  uint16_t flags;
  uint16_t depth;
  uint64_t statistics[4];
  uint64_t root;
};

// Each of the first two pages is one. The later transaction counts.
struct MetaPage {
  PageHeader header;
  uint64_t version_and_mapping[3];
  TableHeader free_pages;
  TableHeader records;
  uint64_t last_page;
  uint64_t transaction;
};

constexpr uint64_t kFirstDataPage = 2;
constexpr uint64_t kNoPage = ~uint64_t{0};
constexpr int kDeepestTree = 31;
constexpr std::string_view kDamaged = "it is damaged: ";

template <typename T>
absl::StatusOr<T> FieldAt(std::string_view page, size_t offset) {
  DOPPIO_REQUIRE(offset + sizeof(T) <= page.size(), kDamaged, "an offset leads out of its page");
  T field;
  std::memcpy(&field, page.data() + offset, sizeof(T));
  return field;
}

absl::StatusOr<MetaPage> ReadMetaPage(const InputFile& file, int64_t offset) {
  std::string bytes;
  DOPPIO_RETURN_IF_ERROR(file.Read(offset, sizeof(MetaPage), bytes));
  return FieldAt<MetaPage>(bytes, 0);
}

class TreeCheck {
 public:
  TreeCheck(const InputFile& file, const MetaPage& meta)
      : file_(file), page_bytes_(meta.free_pages.page_bytes), pages_(meta.last_page + 1) {}

  // `levels` is 1 for a leaf.
  absl::Status CheckPage(uint64_t number, int levels) {
    DOPPIO_RETURN_IF_ERROR(CheckSpan(number, page_bytes_));
    DOPPIO_REQUIRE(++visited_ < pages_, kDamaged, "its pages form no tree");
    std::string page;
    DOPPIO_RETURN_IF_ERROR(file_.Read(static_cast<int64_t>(number * page_bytes_),
                                      static_cast<int64_t>(page_bytes_), page));
    DOPPIO_ASSIGN_OR_RETURN(const auto header, FieldAt<PageHeader>(page, 0));
    const bool is_leaf = levels == 1;
    const size_t fewest_nodes = is_leaf ? 1 : 2;
    DOPPIO_REQUIRE(header.kind == (is_leaf ? PageHeader::kLeaf : PageHeader::kBranch) &&
                       header.offsets_end >= sizeof(header) + fewest_nodes * sizeof(uint16_t),
                   kDamaged, "page ", number, " is not what its place calls for");
    for (size_t at = sizeof(header); at < header.offsets_end; at += sizeof(uint16_t)) {
      DOPPIO_ASSIGN_OR_RETURN(const auto offset, FieldAt<uint16_t>(page, at));
      DOPPIO_ASSIGN_OR_RETURN(const auto node, FieldAt<NodeHeader>(page, offset));
      DOPPIO_RETURN_IF_ERROR(is_leaf ? CheckRecord(page, offset + sizeof(node), node)
                                     : CheckPage(node.child(), levels - 1));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status CheckRecord(std::string_view page, size_t key_at, const NodeHeader& node) const {
    const size_t value_at = key_at + node.key_bytes;
    if (node.flags == NodeHeader::kValueOnOwnPages) {
      DOPPIO_ASSIGN_OR_RETURN(const auto first, FieldAt<uint64_t>(page, value_at));
      return CheckSpan(first, sizeof(PageHeader) + node.value_bytes);
    }
    DOPPIO_REQUIRE(node.flags == 0 && value_at + node.value_bytes <= page.size(), kDamaged,
                   "a record is no plain key and value within its page");
    return absl::OkStatus();
  }

  absl::Status CheckSpan(uint64_t first, uint64_t bytes) const {
    DOPPIO_REQUIRE(
        first >= kFirstDataPage && first < pages_ && bytes <= (pages_ - first) * page_bytes_,
        kDamaged, "the data at page ", first, " is not within its ", pages_, " pages");
    return absl::OkStatus();
  }

  const InputFile& file_;
  uint64_t page_bytes_;
  uint64_t pages_;
  uint64_t visited_ = 0;
};

}  // namespace

absl::Status CheckLmdbPages(const InputFile& file) {
  DOPPIO_ASSIGN_OR_RETURN(const MetaPage first, ReadMetaPage(file, 0));
  const uint32_t page_bytes = first.free_pages.page_bytes;
  DOPPIO_REQUIRE(std::has_single_bit(page_bytes) && page_bytes >= 512 && page_bytes <= 65536,
                 kDamaged, "no page has ", page_bytes, " bytes");
  DOPPIO_ASSIGN_OR_RETURN(const MetaPage second, ReadMetaPage(file, page_bytes));
  DOPPIO_REQUIRE(second.free_pages.page_bytes == page_bytes, kDamaged, "it has two page sizes");

  const MetaPage& meta = second.transaction > first.transaction ? second : first;
  const uint64_t pages = file.size() / page_bytes;
  DOPPIO_REQUIRE(meta.last_page < pages && pages >= kFirstDataPage, "it is cut short: it has ",
                 pages, " pages of ", meta.last_page + 1);
  const TableHeader& table = meta.records;
  DOPPIO_REQUIRE(table.flags == 0, "its table is not of the plain kind that Caffe2 writes");
  if (table.root == kNoPage) return absl::OkStatus();
  DOPPIO_REQUIRE(table.depth >= 1 && table.depth <= kDeepestTree, kDamaged, "no tree has ",
                 table.depth, " levels");
  return TreeCheck(file, meta).CheckPage(table.root, table.depth);
}

}  // namespace doppio::proto
