#include "doppio/graph/graph.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "doppio/graph/aliases.h"
#include "doppio/graph/builtins.h"
#include "doppio/graph/effects.h"
#include "doppio/operators/quantized/grid.h"

namespace doppio {
namespace {

Captures CapturesOf(Node& node, const Environment& environment) {
  if (node.schema == nullptr || node.schema->capture_finder() == nullptr) return {};
  absl::StatusOr<Captures> captures = node.schema->capture_finder()(*node.definition, environment);
  node.defect = captures.status();
  return std::move(captures).value_or(Captures());
}

// Engines are hints, but for DNNLOWP: under it, these names mean their Int8 forms.
bool MeansInt8Form(const OperatorDefinition& definition) {
  constexpr std::string_view kTypes[] = {
      "Add",       "AveragePool", "BatchMatMul", "ChannelShuffle",
      "Concat",    "Conv",        "ConvRelu",    "ElementwiseLinear",
      "FC",        "Gather",      "GroupNorm",   "LSTMUnit",
      "MaxPool",   "Mul",         "Relu",        "Sigmoid",
      "SpatialBN", "Sum",         "SumRelu",     "Tanh"};
  return UsesDnnlowp(definition) && std::ranges::count(kTypes, definition.type) > 0;
}

const Schema* FindPublicSchema(const OperatorRegistry& operators,
                               const OperatorDefinition& definition) {
  const Schema* schema =
      operators.Find(MeansInt8Form(definition) ? "Int8" + definition.type : definition.type);
  return schema != nullptr && schema->is(kInternal) ? nullptr : schema;
}

}  // namespace

std::string ToString(const Node& node) {
  const std::string& name = node.definition->name;
  return Cat("operator ", node.index, " (", Printable(node.type()), name.empty() ? "" : " ",
             name.empty() ? "" : Quote(name), ")");
}

std::vector<int> SourcesOf(const Node& node) {
  std::vector<int> sources = node.absorbed;
  if (!node.is_inserted) sources.push_back(node.index);
  std::ranges::sort(sources);
  return sources;
}

Graph::Graph(const std::shared_ptr<const NetDefinition>& net, const Environment& environment,
             std::span<const std::string> fed)
    : net_(net) {
  const OperatorRegistry& operators = OperatorsOf(environment);
  const std::unordered_set<std::string> is_fed(fed.begin(), fed.end());
  AliasGroups aliases;

  for (const OperatorDefinition& definition : net->operators) {
    Node& node = nodes.emplace_back();
    node.definition = {net, &definition};
    node.index = static_cast<int>(nodes.size()) - 1;
    node.schema = FindPublicSchema(operators, definition);

    const Captures captures = CapturesOf(node, environment);
    node.inputs.reserve(definition.inputs.size());
    for (const auto* names : {&definition.inputs, &captures.reads, &captures.optional_reads}) {
      for (const std::string& name : *names) node.inputs.push_back(Final(name));
    }
    node.optional_inputs = static_cast<int>(captures.optional_reads.size());
    node.has_side_effect = RunsForEffect(node, captures, operators);

    for (const auto* names : {&definition.outputs, &captures.writes}) {
      for (const std::string& name : *names) {
        Value* value = node.outputs.emplace_back(AddValue(name));
        value->producer = &node;
        value->origin.writer = node.index;
        if (is_fed.contains(name) && !Mentions(name)) {
          Initial(name);
          continue;
        }
        for (const std::string& alias : aliases.Write(node, name).updated) NoteWrite(alias, value);
        NoteWrite(name, value);
      }
    }
  }
}

Graph::Blob& Graph::BlobCalled(const std::string& name) {
  const int number = names_.Add(name);
  blobs_.resize(names_.size());
  return blobs_[number];
}

void Graph::NoteWrite(const std::string& name, Value* value) {
  if (std::exchange(BlobCalled(name).written, value) == nullptr) written_names_.push_back(name);
}

Value* Graph::Initial(const std::string& name) {
  Value*& value = BlobCalled(name).initial;
  if (value == nullptr) value = initial_values_.emplace_back(AddValue(name));
  return value;
}

Value* Graph::Final(const std::string& name) {
  Value* written = BlobCalled(name).written;
  return written != nullptr ? written : Initial(name);
}

Value* Graph::AddValue(std::string name) {
  return &values_.emplace_back(Value{.id = value_count(), .name = std::move(name)});
}

Value* Graph::AddConstant(std::string name, const Tensor& tensor) {
  return AddConstant(std::move(name), std::make_shared<Weight>(tensor));
}

Value* Graph::AddConstant(std::string name, std::shared_ptr<Weight> weight) {
  Value* value = AddValue(std::move(name));
  value->spec = weight->spec();
  value->constant = std::move(weight);
  return value;
}

}  // namespace doppio
