// From a graph as written to one that is ready to run.

#ifndef DOPPIO_GRAPH_COMPILE_H_
#define DOPPIO_GRAPH_COMPILE_H_

#include <memory>
#include <span>

#include "doppio/graph/graph.h"

namespace doppio {

// Prunes `graph`, whose inputs, constants and outputs are set, and checks that it can run.
absl::StatusOr<std::shared_ptr<const Graph>> Compile(Graph graph);

// Also optimises it for requests like `samples`: for each input, a tensor whose type and rank all
// requests share, or null. The result is right for any sizes, but where they break a guess, such
// as that two shapes are equal, it fails in `Reshape`, and the graph as written has the last word.
absl::StatusOr<std::shared_ptr<const Graph>> CompileOptimized(
    Graph graph, std::span<const Tensor* const> samples, Context& context,
    const Environment& environment);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_COMPILE_H_
