// Numbers for the names of a net's blobs.

#ifndef DOPPIO_GRAPH_NAME_INDEX_H_
#define DOPPIO_GRAPH_NAME_INDEX_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace doppio {

// Numbers names from 0, in order of first appearance. It is two flat arrays: in a large net, a
// table with a heap block for each name misses the caches at every step, and leaves the heap in
// pieces.
class NameIndex {
 public:
  int Add(std::string_view name);  // Its old number, or the next one.
  std::optional<int> Find(std::string_view name) const;
  int size() const { return static_cast<int>(names_.size()); }

 private:
  static constexpr int kFree = -1;

  struct Slot {
    uint32_t hash = 0;
    int number = kFree;
  };

  // The slot that holds `name`, or else the free one where it belongs.
  size_t SlotOf(std::string_view name, uint32_t hash) const;
  void Grow();

  std::vector<std::string> names_;
  std::vector<Slot> slots_ = std::vector<Slot>(16);  // A power of two, at most half in use.
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_NAME_INDEX_H_
