#include "doppio/graph/passes/rewriting.h"

#include "doppio/graph/builtins.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

// Definitions are shared with the net and with other graphs, so a change goes to a copy.
template <typename Change>
void EditDefinition(Node& node, const Change& change) {
  auto copy = node.definition ? std::make_shared<OperatorDefinition>(*node.definition)
                              : std::make_shared<OperatorDefinition>();
  change(*copy);
  node.definition = std::move(copy);
}

}  // namespace

Arguments ArgumentsOf(const Node& node) {
  static const Environment* const environment = new Environment;
  return {*node.definition, *environment};
}

bool Is(const Node& node, std::string_view type) {
  return node.type() == type && node.schema == BuiltinOperators().Find(type);
}

bool IsFusedConvolution(const Node& node) {
  return Is(node, fused::kConv) || Is(node, fused::kConvTranspose);
}

bool IsFusedProduct(const Node& node) {
  return IsFusedConvolution(node) || Is(node, fused::kFC) || Is(node, fused::kFCTransposed);
}

ValueMap<int> CountUses(const Graph& graph) {
  ValueMap<int> uses(graph);
  for (const Node& node : graph.nodes) {
    for (const Value* input : node.inputs) ++uses[input];
  }
  for (const Value* output : graph.outputs) ++uses[output];
  return uses;
}

std::optional<Tensor> ConstantFloats(const Value* value) {
  if (!value->constant || value->constant->spec().dtype() != DType::kFloat) return std::nullopt;
  absl::StatusOr<Tensor> tensor = value->constant->Original();
  return tensor.ok() ? std::optional(*std::move(tensor)) : std::nullopt;
}

void Redefine(Node& node, std::string_view type, std::vector<Value*> inputs) {
  node.schema = BuiltinOperators().Find(type);
  node.inputs = std::move(inputs);
  EditDefinition(node, [&](OperatorDefinition& definition) {
    definition.type = type;
    definition.inputs.clear();
    for (const Value* input : node.inputs) definition.inputs.push_back(input->name);
  });
}

void SetArgument(Node& node, Argument argument) {
  EditDefinition(node, [&](OperatorDefinition& edited) { edited.Set(std::move(argument)); });
}

void RemoveArgument(Node& node, std::string_view name) {
  if (node.definition->Find(name) == nullptr) return;
  EditDefinition(node, [&](OperatorDefinition& edited) {
    std::erase_if(edited.arguments,
                  [&](const Argument& argument) { return argument.name == name; });
  });
}

void SetOutput(Node& node, Value* value) {
  node.outputs = {value};
  value->producer = &node;
  EditDefinition(node, [&](OperatorDefinition& edited) { edited.outputs = {value->name}; });
}

Node& InsertNode(Graph& graph, NodeIterator position, int index, std::string_view type,
                 std::vector<Value*> inputs, Value* output, std::vector<Argument> arguments) {
  Node& node = *graph.nodes.insert(position, Node{.index = index});
  EditDefinition(node,
                 [&](OperatorDefinition& edited) { edited.arguments = std::move(arguments); });
  Redefine(node, type, std::move(inputs));
  SetOutput(node, output);
  return node;
}

}  // namespace doppio
