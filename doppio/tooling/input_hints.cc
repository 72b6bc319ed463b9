#include "doppio/tooling/input_hints.h"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "doppio/base/integers.h"
#include "doppio/graph/custom_operators.h"

namespace doppio::tooling {
namespace {

// The blobs that hold some value, or what was made of it, as a net is read from the top.
class Trail {
 public:
  explicit Trail(const std::string& start) : blobs_{start} {}

  bool Holds(const std::string& blob) const { return blobs_.contains(blob); }
  bool Enters(const OperatorDefinition& op) const {
    return std::ranges::any_of(op.inputs, [this](const auto& blob) { return Holds(blob); });
  }
  bool EntersFirst(const OperatorDefinition& op) const {
    return !op.inputs.empty() && Holds(op.inputs[0]);
  }

  // Steps over `op`, whose first output continues the trail or not.
  void Pass(const OperatorDefinition& op, bool continues) {
    for (const std::string& blob : op.outputs) blobs_.erase(blob);
    if (continues && !op.outputs.empty()) blobs_.insert(op.outputs[0]);
  }

 private:
  std::unordered_set<std::string_view> blobs_;
};

// Whether `op` takes something on `trail` as a real number that cannot be float64.
bool NeedsSinglePrecision(const Model& model, const Schema& schema, const OperatorDefinition& op,
                          const Trail& trail) {
  bool trail_is_tied = false;  // To the type of the first input.
  bool float_weight_is_tied = false;
  for (int index = 0; index < std::ssize(op.inputs); ++index) {
    const std::string& blob = op.inputs[index];
    const Port& port = schema.input(index);
    const bool tied = index == 0 || port.is(kSameType);
    if (trail.Holds(blob)) {
      if (port.types.contains(DType::kFloat) && !port.types.contains(DType::kDouble)) return true;
      trail_is_tied |= tied && port.types.contains(DType::kDouble);
    } else if (tied && model.StoredSpec(blob).dtype() == DType::kFloat) {
      float_weight_is_tied |= std::ranges::count(model.inputs(), blob) == 0;  // No placeholder.
    }
  }
  return trail_is_tied && float_weight_is_tied;
}

DTypeSet FindTypes(const Model& model, const std::string& input) {
  DTypeSet types = kTensorTypes;
  Trail same(input);
  Trail computed(input);
  for (const OperatorDefinition& op : model.net().operators) {
    const Schema* schema = RegisteredOperators().Find(op.type);
    const bool known = schema != nullptr && !schema->inputs().empty();
    for (int index = 0; known && index < std::ssize(op.inputs); ++index) {
      if (same.Holds(op.inputs[index])) types.bits &= schema->input(index).types.bits;
    }
    if (known && computed.Enters(op) && NeedsSinglePrecision(model, *schema, op, computed)) {
      types.bits &= ~DTypeSet(DType::kDouble).bits;
    }
    same.Pass(op, known && schema->is(kView) && same.EntersFirst(op));
    computed.Pass(op, op.type != "Cast" && computed.Enters(op));
  }
  return types;
}

// The layout in which `op` expects its first input, if it says.
std::optional<Order> OrderRead(const OperatorDefinition& op) {
  if (op.type == "NCHW2NHWC") return Order::kNchw;
  if (op.type == "NHWC2NCHW") return Order::kNhwc;
  if (const Argument* axes = op.Find("axes"); axes != nullptr && op.type == "Transpose") {
    if (axes->ints == std::vector<int64_t>{0, 2, 3, 1}) return Order::kNchw;
    if (axes->ints == std::vector<int64_t>{0, 3, 1, 2}) return Order::kNhwc;
  }
  const Argument* order = op.Find("order");
  if (order == nullptr) return std::nullopt;
  return order->s == "NHWC" ? Order::kNhwc : Order::kNchw;
}

// Fills in what `op` says of the pictures that it reads, and returns whether it is a layer.
bool ReadLayer(const Model& model, const OperatorDefinition& op, InputHints& hints) {
  if (op.type == "PackedInt8BGRANHWCToNCHWCStylizerPreprocess") {
    hints.order = hints.order.value_or(Order::kNhwc);
    hints.channels = 4;
    return true;
  }
  const bool convolution = op.type.find("Conv") != std::string::npos;
  if (op.inputs.size() < 2 || (!convolution && !op.type.ends_with("FC"))) return false;
  const Shape weights = model.StoredSpec(op.inputs[1]).shape();
  if (!convolution) {
    if (weights.rank() >= 2) hints.values = weights.CountFrom(1);
    return true;
  }
  const Order order = OrderRead(op).value_or(Order::kNchw);
  hints.order = hints.order.value_or(order);
  if (weights.rank() == 4) {
    const Argument* group = op.Find("group");
    hints.channels = op.type.ends_with("Transpose")
                         ? weights[0]
                         : SaturatingMultiply(weights[order == Order::kNchw ? 1 : 3],
                                              group != nullptr ? group->i.value_or(1) : 1);
  }
  return true;
}

}  // namespace

InputHints FindInputHints(const Model& model, const std::string& input) {
  InputHints hints{.types = FindTypes(model, input)};
  Trail trail(input);
  for (const OperatorDefinition& op : model.net().operators) {
    if (trail.EntersFirst(op)) {
      if (!hints.order) hints.order = OrderRead(op);
      if (ReadLayer(model, op, hints)) break;
    }
    trail.Pass(op, trail.Enters(op));
  }
  return hints;
}

}  // namespace doppio::tooling
