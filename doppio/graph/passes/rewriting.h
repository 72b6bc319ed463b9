// Small steps that the passes share.

#ifndef DOPPIO_GRAPH_PASSES_REWRITING_H_
#define DOPPIO_GRAPH_PASSES_REWRITING_H_

#include <list>
#include <new>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "doppio/graph/graph.h"
#include "doppio/kernels/window.h"

namespace doppio {

using NodeIterator = std::pmr::list<Node>::iterator;

// Reads a node's arguments as its operator does. `InferSpecs` has checked them.
Arguments ArgumentsOf(const Node& node);

// Whether the node is Doppio's own operator of this type, and not a user's of the same name.
bool Is(const Node& node, std::string_view type);
bool IsFusedConvolution(const Node& node);
bool IsFusedProduct(const Node& node);  // A convolution or a fully connected layer.

// The window of a convolution or a pooling in the request that the graph is compiled for.
std::optional<kernels::Window> WindowOf(const Node& node);
bool IsPointwiseConvolution(const Node& node);

// What the node adds to its input `operand`, if it is a sum of two that is guessed never to
// broadcast. Otherwise null.
Value* ResidualOf(const Node& node, int operand);

// How often each value is read. Being an output counts once.
ValueMap<int> CountUses(const Graph& graph);

// For what fails only for lack of memory. That ends the compilation, as it does in a container:
// going without the rewrite would change the bits of all later answers.
template <typename T>
T Allocated(absl::StatusOr<T> made) {
  if (!made.ok()) throw std::bad_alloc();
  return *std::move(made);
}

// The elements of a float constant, or nothing.
std::optional<Tensor> ConstantFloats(const Value* value);

// Gives the node another type, or other inputs. It keeps its arguments and outputs.
void Redefine(Node& node, std::string_view type, std::vector<Value*> inputs);
void SetArgument(Node& node, Argument argument);
void RemoveArgument(Node& node, std::string_view name);
// A net may carry any argument, and those of fused.h mean something to a fused operator.
void RemoveFusedArguments(Node& node);
// Makes `value` the node's only output.
void SetOutput(Node& node, Value* value);
void SetOutputs(Node& node, std::vector<Value*> values);
// The origin of an image in which the channels of `part` start at `first_channel`.
Origin OriginAmongChannels(const Value& part, int64_t first_channel);
// Records that `node` now does the work of `other` too.
void NoteAbsorbed(Node& node, const Node& other);
// Moves `taker`, which now does the work of `reader` too, to that node's place and outputs. What is
// left in `taker` is dead.
void TakeOver(Node& taker, Node& reader);

// Inserts a node before `position`. Errors will give it the number of operator `index`.
Node& InsertNode(Graph& graph, NodeIterator position, int index, std::string_view type,
                 std::vector<Value*> inputs, Value* output, std::vector<Argument> arguments = {});

// Lets one value stand in for another, during a sweep over the nodes in order.
class Substitution {
 public:
  explicit Substitution(const Graph& graph) : replacements_(graph) {}

  void Replace(const Value* old, Value* replacement) { replacements_[old] = replacement; }
  void ApplyTo(std::vector<Value*>& values) {
    for (Value*& value : values) {
      if (Value* replacement = replacements_[value]) value = replacement;
    }
  }

 private:
  ValueMap<Value*> replacements_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_PASSES_REWRITING_H_
