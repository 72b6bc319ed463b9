#include <algorithm>
#include <numeric>
#include <ranges>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/elementwise/broadcast.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

// Where a channels-first axis is in channels-last order.
int64_t AxisWhenLast(int64_t axis, int rank) {
  if (axis < 0) axis += rank;
  return axis == 0 ? 0 : axis == 1 ? rank - 1 : axis - 1;
}

Shape ShapeWhenLast(Shape shape) {
  const int64_t channels = shape[1];
  return shape.Erase(1).Append(channels);
}

// A value that moves gets a channels-last twin. The original stays, as a transpose of the twin, if
// some reader cannot follow.
class ChannelsLastChooser {
 public:
  ChannelsLastChooser(Graph& graph, ValueMap<int>& uses)
      : graph_(graph), uses_(uses), twins_(graph), substitution_(graph) {}

  void Run() {
    for (node_ = graph_.nodes.begin(); node_ != graph_.nodes.end(); ++node_) {
      substitution_.ApplyTo(node_->inputs);
      Visit(*node_);
    }
    substitution_.ApplyTo(graph_.outputs);
    RestoreWhatIsStillRead();
  }

 private:
  struct Twin {
    Value* value = nullptr;
    int rank = 0;
    bool is_source = false;  // The original is made from the twin, and not the other way round.
  };

  struct Move {
    Value* original;
    Twin twin;
    NodeIterator producer;
  };

  void Visit(Node& node) {
    if (node.inputs.empty() || node.outputs.empty()) return;
    for (const char* type : {"Conv", "Conv1D", "Conv2D", "Conv3D", "ConvRelu"}) {
      if (Is(node, type)) return MoveConvolution(node, fused::kConv);
    }
    if (Is(node, "ConvTranspose")) return MoveConvolution(node, fused::kConvTranspose);
    if (Is(node, "FC")) return Lower(node, fused::kFC);
    if (Is(node, "FCTransposed")) return Lower(node, fused::kFCTransposed);
    if (Is(node, "NHWC2NCHW") && node.inputs[0]->spec) {
      twins_[node.outputs[0]] = {node.inputs[0], node.inputs[0]->spec->rank(), true};
    }

    const auto moved =
        std::ranges::find_if(node.inputs, [&](Value* v) { return twins_[v].is_source; });
    if (moved == node.inputs.end()) return;
    const int rank = twins_[*moved].rank;
    if (node.schema->is(kElementwise)) return MoveElementwise(node, rank);
    if (Is(node, "Concat")) return MoveConcat(node, rank);
    if (moved != node.inputs.begin()) return;
    if (Is(node, "NCHW2NHWC")) return substitution_.Replace(node.outputs[0], twins_[*moved].value);
    if (Is(node, "Transpose")) return MergeTranspose(node, rank);
    if (Is(node, "Split")) return MoveSplit(node, rank);
    if (Is(node, "Slice")) return MoveSlice(node, rank);
    if (Is(node, "ReduceMean")) return MoveSpatialMean(node, rank);
    if (node.schema->is(kHasOrder)) MoveOrdered(node, rank);
  }

  void Lower(Node& node, std::string_view type) {
    std::vector<Value*> inputs = node.inputs;
    inputs.resize(fused::kInputCount, graph_.absent());
    RemoveFusedArguments(node);
    if (node.type() == "ConvRelu") SetArgument(node, {.name = std::string(fused::kLow), .f = 0});
    Redefine(node, type, std::move(inputs));
  }

  void MoveConvolution(Node& node, std::string_view type) {
    if (ArgumentsOf(node).ImageOrder() == Order::kNhwc) {
      Lower(node, type);
      return SetArgument(node, {.name = std::string(fused::kFilterIsNhwc), .i = 1});
    }
    const std::optional<TensorSpec>& filter = node.inputs[1]->spec;
    if (!filter || filter->rank() < 3) return;
    Lower(node, type);
    SwitchOrder(node, filter->rank());
  }

  void MoveOrdered(Node& node, int rank) {
    if (ArgumentsOf(node).ImageOrder() != Order::kNchw) return;
    const auto extras = std::span(node.outputs).subspan(1);
    if (std::ranges::any_of(extras, [&](const Value* v) { return uses_[v] > 0; })) return;
    if (Is(node, "LRN")) SetOutput(node, node.outputs[0]);  // Saves computing the other.
    SwitchOrder(node, rank);
  }

  void SwitchOrder(Node& node, int rank) {
    SetArgument(node, {.name = "order", .s = "NHWC"});
    node.inputs[0] = TwinOf(node.inputs[0], rank);
    MoveOutput(node.outputs[0], rank);
  }

  void MoveElementwise(Node& node, int rank) {
    Arguments args = ArgumentsOf(node);
    const BroadcastRule rule(args);
    const bool legacy = rule.is_legacy() && node.inputs.size() == 2;
    if (!args.status().ok() || node.outputs.size() != 1) return;
    if (legacy && (!node.inputs[0]->spec || !node.inputs[1]->constant)) return;

    std::vector<Value*> constants(node.inputs.size());
    for (size_t i = 0; i < constants.size(); ++i) {
      const Value* input = node.inputs[i];
      if (!input->constant) {
        if (!HasRank(input, rank)) return;
        continue;
      }
      absl::StatusOr<Shape> shape = input->constant->spec().shape();
      if (legacy) shape = rule.Align(node.inputs[0]->spec->shape(), *shape);
      constants[i] = shape.ok() ? MoveConstant(*input, *shape, rank) : nullptr;
      if (constants[i] == nullptr) return;
    }
    for (size_t i = 0; i < constants.size(); ++i) {
      node.inputs[i] = constants[i] ? constants[i] : TwinOf(node.inputs[i], rank);
    }
    for (const char* name : {"broadcast", "axis", "axis_str"}) RemoveArgument(node, name);
    MoveOutput(node.outputs[0], rank);
  }

  // Only a constant whose elements keep their order moves: one for each channel, or for each pixel.
  Value* MoveConstant(const Value& constant, Shape shape, int rank) {
    if (shape.rank() > rank) return nullptr;
    while (shape.rank() < rank) shape.Insert(0, 1);
    if (shape[1] != 1 && shape.CountFrom(2) != 1) return nullptr;
    const absl::StatusOr<Tensor> tensor =
        Allocated(constant.constant->Original()).Reshaped(ShapeWhenLast(shape));
    return tensor.ok() ? graph_.AddConstant(constant.name, *tensor) : nullptr;
  }

  // Moves the axis of a Concat or a Split, and says whether it could.
  static bool MoveAxis(Node& node, int rank) {
    Arguments args = ArgumentsOf(node);
    const int64_t axis = args.Int("axis", args.ImageOrder() == Order::kNchw ? 1 : 3);
    if (args.Bool("add_axis", false) || axis < -rank || axis >= rank) return false;
    RemoveArgument(node, "order");
    SetArgument(node, {.name = "axis", .i = AxisWhenLast(axis, rank)});
    return true;
  }

  void MoveConcat(Node& node, int rank) {
    if (!std::ranges::all_of(node.inputs, [&](Value* v) { return HasRank(v, rank); })) return;
    if (!MoveAxis(node, rank)) return;
    for (Value*& input : node.inputs) input = TwinOf(input, rank);
    MoveOutput(node.outputs[0], rank);
  }

  void MoveSplit(Node& node, int rank) {
    if (!MoveAxis(node, rank)) return;
    node.inputs[0] = TwinOf(node.inputs[0], rank);
    for (Value*& output : node.outputs) MoveOutput(output, rank);
  }

  void MoveSlice(Node& node, int rank) {
    Arguments args = ArgumentsOf(node);
    const std::span<const int64_t> starts = args.Ints("starts");
    const std::span<const int64_t> ends = args.Ints("ends");
    if (node.inputs.size() != 1 || starts.size() != ends.size() || std::ssize(starts) > rank)
      return;
    Argument moved_starts = {.name = "starts", .ints = std::vector<int64_t>(rank, 0)};
    Argument moved_ends = {.name = "ends", .ints = std::vector<int64_t>(rank, -1)};
    for (int axis = 0; axis < std::ssize(starts); ++axis) {
      moved_starts.ints[AxisWhenLast(axis, rank)] = starts[axis];
      moved_ends.ints[AxisWhenLast(axis, rank)] = ends[axis];
    }
    SetArgument(node, std::move(moved_starts));
    SetArgument(node, std::move(moved_ends));
    node.inputs[0] = TwinOf(node.inputs[0], rank);
    MoveOutput(node.outputs[0], rank);
  }

  // How ONNX exports spell global pooling.
  void MoveSpatialMean(Node& node, int rank) {
    Arguments args = ArgumentsOf(node);
    std::vector<int64_t> spatial(rank - 2);
    std::iota(spatial.begin(), spatial.end(), 2);
    if (!std::ranges::is_permutation(args.Ints("axes"), spatial)) return;
    const bool keeps_axes = args.Bool("keepdims", true);
    for (int64_t& axis : spatial) --axis;
    SetArgument(node, {.name = "axes", .ints = spatial});
    node.inputs[0] = TwinOf(node.inputs[0], rank);
    if (keeps_axes) MoveOutput(node.outputs[0], rank);
  }

  void MergeTranspose(Node& node, int rank) {
    const std::span<const int64_t> given = ArgumentsOf(node).Ints("axes");
    if (std::ssize(given) != rank) return;
    std::vector<int64_t> axes;
    for (const int64_t axis : given) {
      if (axis < 0 || axis >= rank) return;
      axes.push_back(AxisWhenLast(axis, rank));
    }
    node.inputs[0] = TwinOf(node.inputs[0], rank);
    if (std::ranges::is_sorted(axes, std::less_equal())) {
      return substitution_.Replace(node.outputs[0], node.inputs[0]);
    }
    SetArgument(node, {.name = "axes", .ints = axes});
  }

  bool HasRank(const Value* value, int rank) {
    if (twins_[value].value) return twins_[value].rank == rank;
    return value->spec && value->spec->rank() == rank;
  }

  Value* NewTwin(const Value& original, int rank) {
    Value* twin = graph_.AddValue(original.name);
    if (original.spec && original.spec->rank() == rank) {
      twin->spec = original.spec->WithShape(ShapeWhenLast(original.spec->shape()));
    }
    return twin;
  }

  Value* TwinOf(Value* value, int rank) {
    if (twins_[value].value && twins_[value].rank == rank) return twins_[value].value;
    std::vector<int64_t> axes(rank);
    for (int axis = 0; axis < rank; ++axis) axes[AxisWhenLast(axis, rank)] = axis;
    Value* twin = NewTwin(*value, rank);
    InsertNode(graph_, node_, node_->index, "Transpose", {value}, twin,
               {{.name = "axes", .ints = axes}});
    twins_[value] = {twin, rank};
    return twin;
  }

  void MoveOutput(Value*& output, int rank) {
    Value* original = std::exchange(output, NewTwin(*output, rank));
    output->producer = &*node_;
    output->origin = {.writer = original->origin.writer, .channels_last = true};
    twins_[original] = {output, rank, true};
    moves_.push_back({original, twins_[original], node_});
  }

  void RestoreWhatIsStillRead() {
    ValueMap<int> uses = CountUses(graph_);
    for (const auto& [original, twin, producer] : std::views::reverse(moves_)) {
      if (uses[original] == 0) continue;
      std::vector<int64_t> axes(twin.rank);
      for (int axis = 0; axis < twin.rank; ++axis) axes[axis] = AxisWhenLast(axis, twin.rank);
      InsertNode(graph_, std::next(producer), producer->index, "Transpose", {twin.value}, original,
                 {{.name = "axes", .ints = axes}});
    }
  }

  Graph& graph_;
  ValueMap<int>& uses_;
  ValueMap<Twin> twins_;
  std::vector<Move> moves_;
  Substitution substitution_;
  NodeIterator node_;
};

}  // namespace

void ChooseChannelsLast(Graph& graph, ValueMap<int>& uses) {
  ChannelsLastChooser(graph, uses).Run();
}

}  // namespace doppio
