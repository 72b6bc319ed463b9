// Finding a net's real inputs and outputs, which `external_input` and `external_output` only hint
// at.

#ifndef DOPPIO_GRAPH_INTERFACE_H_
#define DOPPIO_GRAPH_INTERFACE_H_

#include <span>
#include <string>
#include <vector>

#include "doppio/graph/graph.h"

namespace doppio {

// The declared outputs that exist, or else the blobs that are written and then never read.
std::vector<std::string> FindOutputs(Graph& graph, const NetDefinition& net);

// The blobs that a caller is meant to feed for the graph's outputs: `known` ones, and those that
// nothing provides. If there are none, the constants that look like placeholders.
std::vector<std::string> FindInputs(const Graph& graph, std::span<const std::string> known);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_INTERFACE_H_
