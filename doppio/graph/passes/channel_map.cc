#include "doppio/graph/passes/channel_map.h"

#include <algorithm>
#include <cmath>

#include "doppio/graph/passes/rewriting.h"
#include "doppio/operators/elementwise/broadcast.h"

namespace doppio {
namespace {

std::optional<ChannelMap> NormalizationMap(const Node& node, ChannelAxis along) {
  const bool channels_last = ArgumentsOf(node).ImageOrder() == Order::kNhwc;
  if (along.rank < 2 || along.axis != (channels_last ? along.rank - 1 : 1)) return std::nullopt;
  std::vector<Tensor> parameters;
  for (const Value* input : std::span(node.inputs).subspan(1)) {
    const std::optional<Tensor> values = ConstantFloats(input);
    if (!values || values->count() != along.channels) return std::nullopt;
    parameters.push_back(*values);
  }
  const float epsilon = ArgumentsOf(node).Float("epsilon", 1e-5F);
  ChannelMap map(along.channels);
  for (int64_t c = 0; c < along.channels; ++c) {
    const auto parameter = [&](int index) { return parameters[index].data<float>()[c]; };
    map.scale[c] = parameter(0);
    map.shift[c] = parameter(1);
    if (parameters.size() == 2) continue;
    map.scale[c] /= std::sqrt(parameter(3) + epsilon);
    map.shift[c] -= parameter(2) * map.scale[c];
  }
  return map;
}

// The constant operand of a binary operator, for each channel.
std::optional<std::vector<float>> PerChannelOperand(const Node& node, int operand,
                                                    ChannelAxis along) {
  const std::optional<Tensor> constant = ConstantFloats(node.inputs[1 - operand]);
  if (!constant) return std::nullopt;
  absl::StatusOr<Shape> shape = constant->shape();
  Arguments args = ArgumentsOf(node);
  if (const BroadcastRule rule(args); rule.is_legacy()) {
    if (operand != 0 || !node.inputs[0]->spec) return std::nullopt;
    shape = rule.Align(node.inputs[0]->spec->shape(), *shape);
  }
  if (!shape.ok() || shape->rank() > along.rank) return std::nullopt;
  const std::span<const float> values = constant->values<float>();
  if (values.size() == 1) return std::vector<float>(along.channels, values[0]);
  const int axis = along.axis - (along.rank - shape->rank());
  if (constant->count() != along.channels || axis < 0 || (*shape)[axis] != along.channels) {
    return std::nullopt;
  }
  return std::vector<float>(values.begin(), values.end());
}

std::optional<ChannelMap> ArithmeticMap(const Node& node, int operand, ChannelAxis along) {
  if (Is(node, "Div") && operand != 0) return std::nullopt;
  std::optional<std::vector<float>> values = PerChannelOperand(node, operand, along);
  if (!values) return std::nullopt;
  ChannelMap map(along.channels);
  if (Is(node, "Div")) {
    for (float& value : *values) value = 1 / value;
  } else if (Is(node, "Sub")) {
    for (float& value : operand == 0 ? *values : map.scale) value = -value;
  }
  (Is(node, "Mul") || Is(node, "Div") ? map.scale : map.shift) = *std::move(values);
  return map;
}

bool IsNormalization(const Node& node) {
  return Is(node, "AffineChannel") ||
         (Is(node, "SpatialBN") && node.inputs.size() == 5 && node.outputs.size() == 1);
}

}  // namespace

void ChannelMap::Then(const ChannelMap& next) {
  for (size_t c = 0; c < scale.size(); ++c) {
    scale[c] *= next.scale[c];
    shift[c] = shift[c] * next.scale[c] + next.shift[c];
  }
}

bool ChannelMap::IsTame() const {
  const auto finite = [](float value) { return std::isfinite(value); };
  return std::ranges::all_of(scale, finite) && std::ranges::all_of(shift, finite);
}

std::optional<ChannelAxis> ChannelsOfNormalization(const Node& node) {
  if (!IsNormalization(node) || !node.inputs[0]->spec || !node.inputs[1]->constant) {
    return std::nullopt;
  }
  const int rank = node.inputs[0]->spec->rank();
  const int axis = ArgumentsOf(node).ImageOrder() == Order::kNhwc ? rank - 1 : 1;
  return ChannelAxis{rank, axis, node.inputs[1]->constant->spec().count()};
}

std::optional<ChannelMap> AsChannelMap(const Node& node, int operand, ChannelAxis along) {
  if (IsNormalization(node)) return operand == 0 ? NormalizationMap(node, along) : std::nullopt;
  if (Is(node, "Scale")) {
    ChannelMap map(along.channels);
    std::ranges::fill(map.scale, ArgumentsOf(node).Float("scale", 1));
    return map;
  }
  const bool arithmetic = Is(node, "Add") || Is(node, "Sub") || Is(node, "Mul") || Is(node, "Div");
  return arithmetic ? ArithmeticMap(node, operand, along) : std::nullopt;
}

}  // namespace doppio
