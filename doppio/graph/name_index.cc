#include "doppio/graph/name_index.h"

#include <utility>

#include "absl/hash/hash.h"

namespace doppio {
namespace {

uint32_t HashOfName(std::string_view name) {
  return static_cast<uint32_t>(absl::Hash<std::string_view>()(name));
}

}  // namespace

int NameIndex::Add(std::string_view name) {
  if (2 * names_.size() == slots_.size()) Grow();
  const uint32_t hash = HashOfName(name);
  Slot& slot = slots_[SlotOf(name, hash)];
  if (slot.number == kFree) {
    names_.emplace_back(name);
    slot = {hash, size() - 1};
  }
  return slot.number;
}

std::optional<int> NameIndex::Find(std::string_view name) const {
  const int number = slots_[SlotOf(name, HashOfName(name))].number;
  return number == kFree ? std::nullopt : std::optional(number);
}

size_t NameIndex::SlotOf(std::string_view name, uint32_t hash) const {
  const size_t mask = slots_.size() - 1;
  for (size_t at = hash & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.number == kFree || (slot.hash == hash && names_[slot.number] == name)) return at;
  }
}

void NameIndex::Grow() {
  for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
    if (slot.number != kFree) slots_[SlotOf(names_[slot.number], slot.hash)] = slot;
  }
}

}  // namespace doppio
