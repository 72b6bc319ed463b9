#include "doppio/graph/passes/rewriting.h"

#include <algorithm>
#include <utility>

#include "doppio/graph/builtins.h"
#include "doppio/kernels/conv.h"
#include "doppio/operators/fused.h"
#include "doppio/operators/window.h"

namespace doppio {
namespace {

// Definitions are shared with the net, which the graph holds on to, and between copies of a node.
// So a change goes to a copy, unless an earlier change has left the node with one of its own.
OperatorDefinition& OwnDefinition(Node& node) {
  if (node.definition.use_count() != 1) {
    node.definition = node.definition ? std::make_shared<OperatorDefinition>(*node.definition)
                                      : std::make_shared<OperatorDefinition>();
  }
  return const_cast<OperatorDefinition&>(*node.definition);
}

}  // namespace

Arguments ArgumentsOf(const Node& node) {
  static const Environment* const environment = new Environment;
  return {*node.definition, *environment};
}

bool Is(const Node& node, std::string_view type) {
  // The schema comes first, since unlike the definition it is in cache.
  return node.schema != nullptr && node.schema->name() == type && node.type() == type &&
         node.schema == BuiltinOperators().Find(type);
}

bool IsFusedConvolution(const Node& node) {
  return Is(node, fused::kConv) || Is(node, fused::kConvTranspose);
}

bool IsFusedProduct(const Node& node) {
  return IsFusedConvolution(node) || Is(node, fused::kFC) || Is(node, fused::kFCTransposed);
}

std::optional<kernels::Window> WindowOf(const Node& node) {
  const bool convolves = Is(node, fused::kConv);
  if (!node.inputs[0]->spec || (convolves && !node.inputs[1]->spec)) return std::nullopt;
  Arguments args = ArgumentsOf(node);
  const Order filter_order = args.Bool(fused::kFilterIsNhwc, false) ? Order::kNhwc : Order::kNchw;
  const absl::StatusOr<kernels::Window> window =
      WindowArguments(args, convolves ? WindowKind::kConvolution : WindowKind::kPooling)
          .Resolve(node.inputs[0]->spec->shape(),
                   convolves ? SpatialShape(node.inputs[1]->spec->shape(), filter_order) : Shape());
  return window.ok() ? std::optional(*window) : std::nullopt;
}

bool IsPointwiseConvolution(const Node& node) {
  if (!Is(node, fused::kConv) || !node.inputs[fused::kFilter]->constant) return false;
  const std::optional<kernels::Window> window = WindowOf(node);
  // On a one-pixel image any stride looks pointwise.
  return window && IsPointwise(*window) && std::ranges::all_of(window->axes, [](const auto& axis) {
           return axis.stride == 1 && axis.pad_end == 0;
         });
}

Value* ResidualOf(const Node& node, int operand) {
  if (node.inputs.size() != 2) return nullptr;
  Value* other = node.inputs[1 - operand];
  // Add may broadcast. It is a fair guess that it never does if it does not now, unless one side
  // is a constant, which will not grow with the batch.
  const bool same_shape =
      other->spec && other->spec == node.inputs[operand]->spec && !other->constant;
  return Is(node, "Sum") || (Is(node, "Add") && same_shape) ? other : nullptr;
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
  return Allocated(value->constant->Original());
}

void Redefine(Node& node, std::string_view type, std::vector<Value*> inputs) {
  node.schema = BuiltinOperators().Find(type);
  node.inputs = std::move(inputs);
  OperatorDefinition& definition = OwnDefinition(node);
  definition.type = type;
  definition.inputs.resize(node.inputs.size());
  std::ranges::transform(node.inputs, definition.inputs.begin(), &Value::name);
}

void SetArgument(Node& node, Argument argument) { OwnDefinition(node).Set(std::move(argument)); }

void RemoveArgument(Node& node, std::string_view name) {
  if (node.definition->Find(name) == nullptr) return;
  std::erase_if(OwnDefinition(node).arguments,
                [&](const Argument& argument) { return argument.name == name; });
}

void RemoveFusedArguments(Node& node) {
  std::erase_if(OwnDefinition(node).arguments, [](const Argument& argument) {
    return argument.name.starts_with(fused::kArgumentPrefix);
  });
}

void SetOutput(Node& node, Value* value) { SetOutputs(node, {value}); }

void SetOutputs(Node& node, std::vector<Value*> values) {
  node.outputs = std::move(values);
  for (Value* value : node.outputs) value->producer = &node;
  std::vector<std::string>& names = OwnDefinition(node).outputs;
  names.resize(node.outputs.size());
  std::ranges::transform(node.outputs, names.begin(), &Value::name);
}

Origin OriginAmongChannels(const Value& part, int64_t first_channel) {
  Origin origin = part.origin;
  origin.channels = part.spec->shape().back();
  origin.first_channel = first_channel;
  return origin;
}

void NoteAbsorbed(Node& node, const Node& other) {
  const std::vector<int> sources = SourcesOf(other);
  node.absorbed.insert(node.absorbed.end(), sources.begin(), sources.end());
}

void TakeOver(Node& taker, Node& reader) {
  NoteAbsorbed(taker, reader);
  std::swap(taker, reader);
  SetOutputs(reader, std::exchange(taker.outputs, {}));
}

Node& InsertNode(Graph& graph, NodeIterator position, int index, std::string_view type,
                 std::vector<Value*> inputs, Value* output, std::vector<Argument> arguments) {
  Node& node = *graph.nodes.insert(position, Node{.index = index, .is_inserted = true});
  OwnDefinition(node).arguments = std::move(arguments);
  Redefine(node, type, std::move(inputs));
  SetOutput(node, output);
  return node;
}

}  // namespace doppio
