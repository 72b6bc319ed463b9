// Which values may share memory.

#ifndef DOPPIO_GRAPH_MEMORY_PLAN_H_
#define DOPPIO_GRAPH_MEMORY_PLAN_H_

#include <cstdint>

#include "doppio/graph/graph.h"

namespace doppio {

struct Placement {
  static constexpr int kNone = -1;

  // A value whose memory this one takes over or views, whenever the two are the same size.
  const Value* shares = nullptr;
  // A buffer that values take turns in.
  int buffer = kNone;
  // The graph output whose memory it is computed in.
  int output = kNone;
  // Whether its memory may be the caller's: that of an input or an output.
  bool on_loan = false;
  // Whether `shares` is a blob that it replaces, and may overwrite only if nobody else holds that.
  bool updates_blob = false;
};

// The plan follows from lifetimes alone, and a buffer grows to the largest value that it has held.
// So one plan serves all sizes, even those that only show during a run.
struct MemoryPlan {
  ValueMap<Placement> placements;
  int buffer_count = 0;
};

// Whose memory the graph's outputs may have.
enum class OutputSharing : uint8_t {
  kNone,
  kUpdates,  // That of the input with the same name, whose place it takes.
  kViews,    // As a view, also that of any other input or output.
};

MemoryPlan PlanMemory(const Graph& graph, OutputSharing sharing);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_MEMORY_PLAN_H_
