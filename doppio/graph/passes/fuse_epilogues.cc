// Scales go into the epilogue and not into the filter. That costs nothing more than a bias does,
// and leaves the filter as every other graph of the model has it.

#include <utility>

#include "doppio/graph/passes/channel_map.h"
#include "doppio/graph/passes/clamps.h"
#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/fused.h"

namespace doppio {
namespace {

// A node that has an epilogue takes the place of the node that it absorbs.
class EpilogueFuser {
 public:
  EpilogueFuser(Graph& graph, ValueMap<int>& uses)
      : graph_(graph), uses_(uses), positions_(graph) {}

  void Run() {
    int position = 0;
    for (Node& node : graph_.nodes) {
      if (node.outputs.size() != 1 || node.inputs.empty()) continue;
      positions_[node.outputs[0]] = ++position;
      // Of two convolutions that are added, moving the later one changes the order least.
      const int later =
          node.inputs.size() == 2 && positions_[node.inputs[1]] > positions_[node.inputs[0]] ? 1
                                                                                             : 0;
      if (Absorb(node, later) || (node.inputs.size() == 2 && Absorb(node, 1 - later))) continue;
      StartAffine(node);
    }
  }

 private:
  static bool IsAffine(const Node& node) { return Is(node, fused::kAffine); }
  bool IsPresent(const Value* value) const { return value != graph_.absent(); }

  bool Absorb(Node& node, int operand) {
    const Value* value = node.inputs[operand];
    if (value->producer == nullptr || uses_[value] != 1) return false;
    Node& producer = *value->producer;
    if (!IsFusedProduct(producer) && !IsAffine(producer)) return false;
    if (producer.definition->Find(fused::kLow) != nullptr) return false;  // A clamp comes last.

    if (!AddClamp(producer, node) && !AddMap(producer, node, operand) &&
        !AddResidual(producer, node, operand)) {
      return false;
    }
    TakeOver(producer, node);
    return true;
  }

  bool AddResidual(Node& merged, const Node& node, int operand) {
    if (IsAffine(merged) || IsPresent(merged.inputs[fused::kResidual])) return false;
    Value* residual = ResidualOf(node, operand);
    if (residual != nullptr) merged.inputs[fused::kResidual] = residual;
    return residual != nullptr;
  }

  // The channels of a node with an epilogue, where they follow from its constants.
  static std::optional<ChannelAxis> ChannelsOf(const Node& node) {
    const std::optional<TensorSpec>& output = node.outputs[0]->spec;
    if (IsAffine(node)) {
      const auto axis = static_cast<int>(ArgumentsOf(node).Int("axis", 0));
      return ChannelAxis{output->rank(), axis, node.inputs[1]->constant->spec().count()};
    }
    const Value* filter = node.inputs[fused::kFilter];
    if (!filter->constant) return std::nullopt;
    if (output) return ChannelAxis{output->rank(), output->rank() - 1, output->shape().back()};
    const TensorSpec& spec = filter->constant->spec();
    if (!Is(node, fused::kConv) || spec.rank() < 3) return std::nullopt;
    return ChannelAxis{spec.rank(), spec.rank() - 1, spec.size(0)};
  }

  bool AddMap(Node& merged, const Node& node, int operand) {
    const bool affine = IsAffine(merged);
    if (!affine && IsPresent(merged.inputs[fused::kResidual])) return false;
    const std::optional<ChannelAxis> along = ChannelsOf(merged);
    const std::optional<ChannelMap> next =
        along ? AsChannelMap(node, operand, *along) : std::nullopt;
    if (!next) return false;

    Value*& scale = merged.inputs[affine ? 1 : fused::kScale];
    Value*& shift = merged.inputs[affine ? 2 : fused::kShift];
    ChannelMap map(along->channels);
    if (!Read(scale, map.scale) || !Read(shift, map.shift)) return false;
    map.Then(*next);
    return Write(map, node.outputs[0]->name, scale, shift);
  }

  // A normalisation that follows no product still gathers the steps after it.
  void StartAffine(Node& node) {
    const std::optional<ChannelAxis> along = ChannelsOfNormalization(node);
    const std::optional<ChannelMap> map = along ? AsChannelMap(node, 0, *along) : std::nullopt;
    std::vector<Value*> inputs = {node.inputs[0], nullptr, nullptr};
    if (!map || !Write(*map, node.outputs[0]->name, inputs[1], inputs[2])) return;
    Redefine(node, fused::kAffine, std::move(inputs));
    RemoveFusedArguments(node);
    SetArgument(node, {.name = "axis", .i = along->axis});
  }

  bool Read(const Value* value, std::vector<float>& values) {
    if (!IsPresent(value)) return true;
    const std::optional<Tensor> tensor = ConstantFloats(value);
    if (!tensor || tensor->count() != std::ssize(values)) return false;
    values.assign(tensor->values<float>().begin(), tensor->values<float>().end());
    return true;
  }

  bool Write(const ChannelMap& map, const std::string& name, Value*& scale, Value*& shift) {
    if (!map.IsTame()) return false;
    const Shape shape = {std::ssize(map.scale)};
    scale = graph_.AddConstant(name + "_scale", Allocated(Tensor::Of<float>(shape, map.scale)));
    shift = graph_.AddConstant(name + "_shift", Allocated(Tensor::Of<float>(shape, map.shift)));
    return true;
  }

  Graph& graph_;
  ValueMap<int>& uses_;
  ValueMap<int> positions_;
};

}  // namespace

void FuseEpilogues(Graph& graph, ValueMap<int>& uses) { EpilogueFuser(graph, uses).Run(); }

}  // namespace doppio
