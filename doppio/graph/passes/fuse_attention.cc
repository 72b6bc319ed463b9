// Finds BatchMatMul, a scale, a mask, Softmax and BatchMatMul, of which the scale and the mask may
// be absent, and the Transposes round them that split and join the heads.

#include <cmath>
#include <numeric>
#include <ranges>

#include "doppio/graph/passes/passes.h"
#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/matmul/attention.h"

namespace doppio {
namespace {

bool IsFloatsOfRank(const Value* value, int rank) {
  return value->spec && value->spec->dtype() == DType::kFloat && value->spec->rank() == rank &&
         value->spec->count() > 0;
}

// Whether the node is a binary operator that broadcasts as NumPy does.
bool IsPlainBinary(const Node& node, std::string_view type) {
  return Is(node, type) && node.inputs.size() == 2 && !ArgumentsOf(node).Bool("broadcast", false);
}

// The factor by which the node scales its first input.
std::optional<float> FactorOf(const Node& node) {
  if (Is(node, "Scale")) return ArgumentsOf(node).Float("scale", 1);
  if (!Is(node, "Mul") && !Is(node, "Div")) return std::nullopt;
  const Value* operand = node.inputs[1];
  if (!operand->constant || operand->constant->spec().count() != 1) return std::nullopt;
  const std::optional<Tensor> number = ConstantFloats(operand);
  if (!number || !std::isnormal(1 / *number->data<float>())) return std::nullopt;
  return Is(node, "Mul") ? *number->data<float>() : 1 / *number->data<float>();
}

// One attention, found backward from its last node.
class AttentionMatch {
 public:
  AttentionMatch(ValueMap<int>& uses, int rank) : uses_(uses), rank_(rank) {}

  bool Find(const Node& last) {
    const Node* second = &last;
    axes_[3] = AxesOf(&last);
    if (Is(last, "Transpose")) second = Take(last.inputs[0]);
    if (axes_[3].back() != rank_ - 1 || !IsProduct(second)) return false;

    const Node* softmax = Take(second->inputs[0]);
    if (softmax == nullptr || !Is(*softmax, "Softmax")) return false;
    const int64_t axis = ArgumentsOf(*softmax).Int("axis", 1);
    if (axis != -1 && axis != rank_ - 1) return false;
    const Node* first = SkipScale(SkipMask(Take(softmax->inputs[0])));
    if (!IsProduct(first)) return false;

    AddOperand(0, first->inputs[0], false);
    AddOperand(1, first->inputs[1], ArgumentsOf(*first).Bool("trans_b", false));
    AddOperand(2, second->inputs[1], ArgumentsOf(*second).Bool("trans_b", false));
    return true;
  }

  void Replace(Node& last) const {
    for (const Node* node : taken_) NoteAbsorbed(last, *node);
    std::vector<Value*> inputs(operands_.begin(), operands_.end());
    if (mask_ != nullptr) inputs.push_back(mask_);
    Redefine(last, attention::kType, std::move(inputs));
    SetArgument(last, {.name = std::string(attention::kScale), .f = scale_});
    for (size_t i = 0; i < axes_.size(); ++i) {
      SetArgument(last, {.name = std::string(attention::kAxes[i]), .ints = axes_[i]});
    }
  }

 private:
  // The node that computes `value` for one reader alone, or null.
  const Node* SoleProducer(const Value* value) const {
    return uses_[value] == 1 && IsFloatsOfRank(value, rank_) ? value->producer : nullptr;
  }
  const Node* Take(const Value* value) {
    const Node* node = SoleProducer(value);
    return node != nullptr ? taken_.emplace_back(node) : nullptr;
  }

  // Of two stacks of matrices that do not broadcast.
  bool IsProduct(const Node* node) const {
    if (node == nullptr || !Is(*node, "BatchMatMul") || ArgumentsOf(*node).Bool("trans_a", false) ||
        !IsFloatsOfRank(node->inputs[0], rank_) || !IsFloatsOfRank(node->inputs[1], rank_)) {
      return false;
    }
    return node->inputs[0]->spec->shape().Slice(0, rank_ - 2) ==
           node->inputs[1]->spec->shape().Slice(0, rank_ - 2);
  }

  const Node* SkipMask(const Node* node) {
    if (node == nullptr || !IsPlainBinary(*node, "Add")) return node;
    for (const int side : {0, 1}) {
      const Value* scores = node->inputs[side];
      Value* mask = node->inputs[1 - side];
      const Node* producer = SoleProducer(scores);
      if (producer == nullptr || !(IsProduct(producer) || FactorOf(*producer)) ||
          scores->spec != node->outputs[0]->spec || mask->spec->rank() == 0 ||
          mask->spec->shape().back() != scores->spec->shape().back()) {
        continue;
      }
      mask_ = mask;
      return Take(scores);
    }
    return nullptr;
  }

  const Node* SkipScale(const Node* node) {
    const std::optional<float> factor = node != nullptr ? FactorOf(*node) : std::nullopt;
    if (!factor) return node;
    scale_ = *factor;
    return Take(node->inputs[0]);
  }

  // The order of the axes after the node, which changes only if it is a Transpose.
  std::vector<int64_t> AxesOf(const Node* node) const {
    std::vector<int64_t> axes(rank_);
    std::iota(axes.begin(), axes.end(), 0);
    if (node == nullptr || !Is(*node, "Transpose")) return axes;
    const std::span<const int64_t> given = ArgumentsOf(*node).Ints("axes");
    if (given.empty()) return {axes.rbegin(), axes.rend()};
    return {given.begin(), given.end()};
  }

  void AddOperand(int index, Value* value, bool transposed) {
    const Node* producer = SoleProducer(value);
    const bool folds = producer != nullptr && Is(*producer, "Transpose") &&
                       (index > 0 || AxesOf(producer).back() == rank_ - 1);
    axes_[index] = AxesOf(folds ? producer : nullptr);
    operands_[index] = folds ? Take(value)->inputs[0] : value;
    if (transposed) std::swap(axes_[index][rank_ - 2], axes_[index][rank_ - 1]);
  }

  ValueMap<int>& uses_;
  int rank_;
  std::vector<const Node*> taken_;
  std::array<Value*, 3> operands_ = {};
  std::array<std::vector<int64_t>, attention::kAxes.size()> axes_;
  Value* mask_ = nullptr;
  float scale_ = 1;
};

}  // namespace

void FuseAttention(Graph& graph, ValueMap<int>& uses) {
  // Backward, so that a Transpose of the result is met first.
  for (Node& node : std::views::reverse(graph.nodes)) {
    if (!Is(node, "Transpose") && !Is(node, "BatchMatMul")) continue;
    for (const int rank : {3, 4}) {
      AttentionMatch match(uses, rank);
      if (IsFloatsOfRank(node.outputs[0], rank) && match.Find(node)) match.Replace(node);
    }
  }
}

}  // namespace doppio
