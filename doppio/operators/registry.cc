#include "doppio/operators/registry.h"

#include <algorithm>
#include <unordered_map>

namespace doppio {

struct OperatorRegistry::Index {
  std::unordered_map<std::string_view, Schema> schemas;
};

OperatorRegistry::OperatorRegistry(const OperatorRegistry* parent)
    : parent_(parent), index_(std::make_unique<Index>()) {}
OperatorRegistry::~OperatorRegistry() = default;

// NOLINTBEGIN(performance-unnecessary-value-param): it misses the move into `try_emplace`.
Schema& OperatorRegistry::Add(std::string_view name, std::string_view doc,
                              Schema::Factory factory) {
  if (index_->schemas.erase(name) > 0) duplicates_.push_back(name);
  return index_->schemas.try_emplace(name, name, doc, std::move(factory)).first->second;
}
// NOLINTEND(performance-unnecessary-value-param)

const Schema* OperatorRegistry::Find(std::string_view name) const {
  const auto found = index_->schemas.find(name);
  if (found != index_->schemas.end()) return &found->second;
  return parent_ ? parent_->Find(name) : nullptr;
}

std::vector<const Schema*> OperatorRegistry::List() const {
  std::vector<const Schema*> all = parent_ ? parent_->List() : std::vector<const Schema*>();
  std::erase_if(all,
                [&](const Schema* schema) { return index_->schemas.contains(schema->name()); });
  for (const auto& [name, schema] : index_->schemas) {
    if (!schema.is(kInternal)) all.push_back(&schema);
  }
  std::ranges::sort(all, {}, &Schema::name);
  return all;
}

}  // namespace doppio
