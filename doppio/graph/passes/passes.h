// The rewrites of a graph. Each is in a file of its own.

#ifndef DOPPIO_GRAPH_PASSES_PASSES_H_
#define DOPPIO_GRAPH_PASSES_PASSES_H_

#include "doppio/graph/graph.h"

namespace doppio {

// Removes every node that neither an output nor a side effect needs.
void Prune(Graph& graph);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_PASSES_PASSES_H_
