#include "doppio/graph/placement.h"

#include <algorithm>
#include <ranges>

namespace doppio {
namespace {

// Larger tensors are data, however they came about.
constexpr int64_t kMostSizes = 64;

bool CopiesToHost(const Node& node) {
  return node.type() == "CopyGPUToCPU" || node.type() == "EnsureCPUOutput";
}

bool CopiesToDevice(const Node& node) {
  return node.type() == "CopyCPUToGPU" || node.type() == "CopyFromCPUInput";
}

bool HasHostTypes(const Step& step) {
  const auto is_host_type = [](const TensorSpec& spec) {
    return spec.defined() && !IsPlain(spec.dtype());
  };
  return std::ranges::any_of(step.output_specs(), is_host_type) ||
         std::ranges::any_of(step.inputs(), [&](const Tensor* in) { return is_host_type(*in); });
}

bool IsSmallAndOnHost(const Step& step) {
  for (int i = 0; i < std::ssize(step.inputs()); ++i) {
    const Tensor& input = *step.inputs()[i];
    if (step.node().InputIs(i, kSpecOnly)) continue;
    if (!input.device().is_cpu() || input.count() > kMostSizes) return false;
  }
  return std::ranges::all_of(step.output_specs(),
                             [](const TensorSpec& spec) { return spec.count() <= kMostSizes; });
}

}  // namespace

void OpenDevices(const NetDefinition& net, ContextGroup& contexts) {
  for (const OperatorDefinition& definition : net.operators) {
    contexts.Resolve(definition.device);
    for (const Argument& argument : definition.arguments) {
      if (argument.net) OpenDevices(*argument.net, contexts);
    }
  }
}

Placer::Placer(const Graph& graph, ContextGroup& contexts, Device home) {
  for (const Node& node : graph.nodes) {
    Site site = {contexts.Resolve(graph.DeviceAskedBy(node).value_or(home))};
    if (!site.device.is_cpu() && CopiesToHost(node)) site = {.reason = "it copies to the host"};
    if (!node.schema->RunsOn(site.device.type)) site = {.reason = "it has no kernel there"};
    preferences_.push_back({site, node.schema->is(kView) && !CopiesToDevice(node)});
  }
  FindSizeArithmetic(graph);
}

void Placer::FindSizeArithmetic(const Graph& graph) {
  ValueMap<bool> is_data(graph);
  for (const Value* input : graph.inputs) is_data[input] = true;
  auto preference = preferences_.begin();
  for (const Node& node : graph.nodes) {
    bool reads_data = node.schema->is(kRandom);
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      reads_data |= is_data[node.inputs[i]] && !node.InputIs(i, kSpecOnly);
    }
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      is_data[node.outputs[i]] = reads_data && !WritesOnHost(node, i);
    }
    (preference++)->computes_sizes = !reads_data;
  }

  ValueMap<bool> sets_shape(graph);
  for (const Node& node : std::views::reverse(graph.nodes)) {
    bool leads_to_shape = false;
    for (int i = 0; i < std::ssize(node.outputs); ++i) {
      leads_to_shape |= sets_shape[node.outputs[i]] && !WritesOnHost(node, i);
    }
    for (int i = 0; i < std::ssize(node.inputs); ++i) {
      sets_shape[node.inputs[i]] |=
          node.InputIs(i, kSetsShape) || (leads_to_shape && !node.InputIs(i, kSpecOnly));
    }
    (--preference)->computes_sizes |= leads_to_shape;
  }
}

Site Placer::Place(int position, const Step& step, bool first_input_is_weight) const {
  const Preference& preference = preferences_[position];
  if (preference.site.device.is_cpu()) return preference.site;
  if (HasHostTypes(step)) return {.reason = "it handles strings or objects"};
  if (step.needs_host()) return {.reason = "it has no kernel there for these inputs"};
  if (preference.computes_sizes && IsSmallAndOnHost(step)) return {.reason = "it computes sizes"};
  // A weight is copied to a device only once, but a view of it on the host would be on every run.
  if (preference.follows_input && !first_input_is_weight) {
    const Device device = step.inputs()[0]->device();
    if (device != preference.site.device) return {device, "it is a view of a tensor that is here"};
  }
  return preference.site;
}

bool ReadsOnHost(const Node& node, int input) {
  return node.InputIs(input, kSetsShape) || node.InputIs(input, kOnHost);
}

bool WritesOnHost(const Node& node, int output) {
  const std::span<const Port> ports = node.schema->outputs();
  return !ports.empty() && ports[std::min<size_t>(output, ports.size() - 1)].is(kOnHost);
}

}  // namespace doppio
