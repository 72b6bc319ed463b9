// The word hierarchies of hierarchical softmax, as plain values.

#ifndef DOPPIO_PROTO_WORD_TREE_H_
#define DOPPIO_PROTO_WORD_TREE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "doppio/base/status.h"

namespace doppio {

// A choice of the `target`-th among `count` weight rows from `first_row`.
struct WordChoice {
  int32_t first_row;
  int32_t count;
  int32_t target;
};
using WordPaths = std::map<int32_t, std::vector<WordChoice>>;

struct WordTree {
  std::vector<WordTree> children;
  std::vector<int32_t> words;
  std::optional<int32_t> first_row;  // The children's rows come first, and then the words'.
  std::string name;
};

// These read a serialized HierarchyProto and TreeProto.
absl::StatusOr<WordPaths> ParseWordPaths(const std::string& bytes);
absl::StatusOr<WordTree> ParseWordTree(const std::string& bytes);

}  // namespace doppio

#endif  // DOPPIO_PROTO_WORD_TREE_H_
