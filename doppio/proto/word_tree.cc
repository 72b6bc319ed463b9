#include "doppio/proto/word_tree.h"

#include "doppio/proto/hierarchy.pb.h"

namespace doppio {
namespace {

// The parser has bounded the depth.
WordTree TreeOf(const proto::NodeProto& node) {
  WordTree tree;
  for (const proto::NodeProto& child : node.children()) tree.children.push_back(TreeOf(child));
  tree.words.assign(node.word_ids().begin(), node.word_ids().end());
  if (node.has_offset()) tree.first_row = node.offset();
  tree.name = node.name();
  return tree;
}

}  // namespace

absl::StatusOr<WordPaths> ParseWordPaths(const std::string& bytes) {
  proto::HierarchyProto hierarchy;
  DOPPIO_REQUIRE(hierarchy.ParseFromString(bytes), "hierarchy is not a serialized HierarchyProto");
  WordPaths paths;
  for (const proto::PathProto& path : hierarchy.paths()) {
    const auto [entry, is_new] = paths.try_emplace(path.word_id());
    if (!is_new) continue;
    for (const proto::PathNodeProto& node : path.path_nodes()) {
      entry->second.push_back({node.index(), node.length(), node.target()});
    }
  }
  return paths;
}

absl::StatusOr<WordTree> ParseWordTree(const std::string& bytes) {
  proto::TreeProto tree;
  DOPPIO_REQUIRE(tree.ParseFromString(bytes), "tree is not a serialized TreeProto");
  return TreeOf(tree.root_node());
}

}  // namespace doppio
