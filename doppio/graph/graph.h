// A net in static single assignment form.

#ifndef DOPPIO_GRAPH_GRAPH_H_
#define DOPPIO_GRAPH_GRAPH_H_

#include <list>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "doppio/context/weight.h"
#include "doppio/graph/name_index.h"
#include "doppio/operators/definition.h"
#include "doppio/operators/environment.h"
#include "doppio/operators/schema.h"

namespace doppio {

struct Node;

// Which of the net's own writes a value holds, so that tools can follow blobs through the passes.
struct Origin {
  int writer = -1;             // The operator's index. None for a value that only a pass knows.
  bool channels_last = false;  // The net's axis 1 is the value's last.
  // If not 0, the blob is only so many of the last axis's entries.
  int64_t channels = 0;
  int64_t first_channel = 0;
};

// One version of a blob. One with no producer comes from outside: it is an input of the graph, a
// constant, or absent.
struct Value {
  int id = 0;  // Dense within its graph.
  std::string name;
  Node* producer = nullptr;
  std::shared_ptr<Weight> constant;
  std::string why_absent;  // If there is more to say than that nobody provides it.

  // What it was in the request that the graph is compiled for, if that could be worked out. Later
  // requests keep the type and the rank, but not the sizes.
  std::optional<TensorSpec> spec;
  Origin origin;
  std::vector<const Value*> parts;  // Only their names and origins count: the blobs that it joins.
};

struct Node {
  const std::string& type() const { return definition->type; }
  int listed_inputs() const { return static_cast<int>(definition->inputs.size()); }
  std::span<Value* const> required_inputs() const {
    return std::span(inputs).first(inputs.size() - optional_inputs);
  }
  // Whether `input` is a listed input with this flag. Captured inputs have none.
  bool InputIs(int input, PortFlag flag) const {
    return input < listed_inputs() && !schema->inputs().empty() && schema->input(input).is(flag);
  }

  std::shared_ptr<const OperatorDefinition> definition;
  const Schema* schema = nullptr;  // Null for a type that is not registered.
  int index = 0;                   // Of the operator in its net.
  std::vector<Value*> inputs;      // The listed ones, then the captured ones.
  std::vector<Value*> outputs;
  int optional_inputs = 0;       // So many of the last inputs may be absent.
  bool has_side_effect = false;  // Its own, or that of an operator in one of its nets.
  absl::Status defect;           // Why its captures could not be found.
  bool is_inserted = false;      // A pass made it, and `index` is that of a neighbor.
  std::vector<int> absorbed;     // Other operators of the net whose work it does, or shares.
};

// The indices of the net's own operators that `node` stands for, in order.
std::vector<int> SourcesOf(const Node& node);

// "operator 12 (Conv 'conv1')"
std::string ToString(const Node& node);

class Graph {
  // Each kind lies in the order in which it was made, so that a pass's walk streams through memory.
  struct Arenas {
    std::pmr::monotonic_buffer_resource nodes;
    std::pmr::monotonic_buffer_resource values;
  };
  std::unique_ptr<Arenas> arenas_ = std::make_unique<Arenas>();  // First, so that it goes last.

 public:
  // A value for a name in `fed` takes the place of the first write to it, unless a read comes
  // before that. The caller then sets `inputs`, `outputs` and the constants.
  Graph(const std::shared_ptr<const NetDefinition>& net, const Environment& environment,
        std::span<const std::string> fed = {});
  Graph(Graph&&) = default;

  // What blob `name` holds before the net runs, and after.
  Value* Initial(const std::string& name);
  Value* Final(const std::string& name);
  bool Mentions(const std::string& name) const { return names_.Find(name).has_value(); }

  // The values from outside, and the names that the net writes, in order of first appearance.
  const std::vector<Value*>& initial_values() const { return initial_values_; }
  const std::vector<std::string>& written_names() const { return written_names_; }

  // By the operator that the node is, or was made from.
  std::optional<Device> DeviceAskedBy(const Node& node) const {
    return net_->operators[node.index].device;
  }

  // Stands for an input that a pass leaves out. It holds nothing.
  Value* absent() const { return absent_; }

  Value* AddValue(std::string name);
  Value* AddConstant(std::string name, const Tensor& tensor);
  Value* AddConstant(std::string name, std::shared_ptr<Weight> weight);
  int value_count() const { return static_cast<int>(values_.size()); }

  std::pmr::list<Node> nodes{&arenas_->nodes};  // In the order in which they run.
  std::vector<Value*> inputs;
  std::vector<Value*> outputs;

 private:
  struct Blob {
    Value* initial = nullptr;
    Value* written = nullptr;  // By the latest write.
  };

  Blob& BlobCalled(const std::string& name);
  void NoteWrite(const std::string& name, Value* value);

  std::shared_ptr<const NetDefinition> net_;
  std::pmr::list<Value> values_{&arenas_->values};
  Value* absent_ = AddValue("");
  NameIndex names_;
  std::vector<Blob> blobs_;  // By the numbers of their names.
  std::vector<Value*> initial_values_;
  std::vector<std::string> written_names_;
};

// A table with an entry for each value that the graph has, or later gets.
template <typename T>
class ValueMap {
 public:
  explicit ValueMap(const Graph& graph) : entries_(graph.value_count()) {}

  T& operator[](const Value* value) {
    if (value->id >= std::ssize(entries_)) entries_.resize(value->id + 1);
    return entries_[value->id].content;
  }

 private:
  struct Entry {  // Keeps std::vector<bool> away.
    T content{};
  };
  std::vector<Entry> entries_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_GRAPH_H_
