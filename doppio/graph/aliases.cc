#include "doppio/graph/aliases.h"

#include <algorithm>
#include <iterator>

#include "doppio/graph/passes/passes.h"

namespace doppio {
namespace {

// Whether the operator, or one in its nets, has `name` as both an input and an output.
bool WritesInPlace(const OperatorDefinition& definition, const std::string& name, int depth = 0) {
  constexpr int kDeepestNetSearched = 32;
  const auto lists = [&](const auto& names) { return std::ranges::count(names, name) > 0; };
  if (lists(definition.inputs) && lists(definition.outputs)) return true;
  for (const Argument& argument : definition.arguments) {
    if (argument.net == nullptr || depth == kDeepestNetSearched) continue;
    for (const OperatorDefinition& inner : argument.net->operators) {
      if (WritesInPlace(inner, name, depth + 1)) return true;
    }
  }
  return false;
}

}  // namespace

AliasGroups::Outcome AliasGroups::Write(const Node& node, const std::string& name) {
  const auto is = [&](Trait trait) { return node.schema != nullptr && node.schema->is(trait); };
  const bool is_alias = is(kAlias) && node.listed_inputs() > 0;
  Outcome outcome;
  if (const auto found = groups_.find(name); found != groups_.end()) {
    Group& group = *found->second;
    const bool frees = node.type() == "Free";
    const bool in_place = !frees && WritesInPlace(*node.definition, name);
    if (in_place && is(kView)) {
      group.shapes_differ |= !PassesInputOn(node);
      return {};
    }
    std::vector<std::string> others;
    std::ranges::remove_copy(group.names, std::back_inserter(others), name);
    group.shapes_differ |= in_place && node.type() == "Append";
    if (in_place) return {others, group.shapes_differ ? others : std::vector<std::string>()};
    if (!frees && !is_alias) outcome.in_doubt = std::move(others);
    group.names.erase(name);
    groups_.erase(found);
  }
  if (is_alias) {
    const std::string& source = node.definition->inputs[0];
    std::shared_ptr<Group>& group = groups_[source];
    if (!group) group = std::make_shared<Group>(Group{{source}});
    group->names.insert(name);
    groups_.emplace(name, group);
  }
  return outcome;
}

void WarnOfAliasesInDoubt(const Graph& graph, std::span<const std::string> outputs,
                          const Environment& environment) {
  if (!environment.log) return;
  AliasGroups groups;
  std::unordered_map<std::string, const Value*> doubted_since;
  const auto use = [&](const std::string& name) {
    const auto doubt = doubted_since.extract(name);
    if (!doubt) return;
    const Value& write = *doubt.mapped();
    environment.log(Cat(Quote(name), " is used after ", *write.producer, " has written ",
                        Quote(write.name), ", to which an Alias joins it. Caffe2 may give it ",
                        "other elements or another shape: use Copy in place of Alias"));
  };
  for (const Node& node : graph.nodes) {
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      use(i < node.listed_inputs() ? node.definition->inputs[i] : node.inputs[i]->name);
    }
    for (const Value* output : node.outputs) {
      doubted_since.erase(output->name);
      for (const std::string& name : groups.Write(node, output->name).in_doubt) {
        doubted_since[name] = output;
      }
    }
  }
  for (const std::string& name : outputs) use(name);
}

}  // namespace doppio
