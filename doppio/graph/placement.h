// Choosing the device of each operator.

#ifndef DOPPIO_GRAPH_PLACEMENT_H_
#define DOPPIO_GRAPH_PLACEMENT_H_

#include <string>
#include <string_view>
#include <vector>

#include "doppio/context/context_group.h"
#include "doppio/graph/graph.h"
#include "doppio/graph/step.h"

namespace doppio {

// Makes the contexts that the operators of `net` and of its sub-nets ask for.
void OpenDevices(const NetDefinition& net, ContextGroup& contexts);

struct Site {
  Device device;
  std::string_view reason;  // Why that is not the device that the operator asks for.
};

// An operator runs where it asks to, if it can. That depends on its inputs' types, sizes and
// devices, so it is decided whenever the operator is reshaped.
class Placer {
 public:
  // `home` is for the operators that ask for nothing.
  Placer(const Graph& graph, ContextGroup& contexts, Device home);

  // `step` is that of the graph's node at `position`. It has been reshaped, with its inputs where
  // they were made.
  Site Place(int position, const Step& step, bool first_input_is_weight) const;

 private:
  struct Preference {
    Site site;
    bool follows_input = false;
    bool computes_sizes = false;  // From sizes and constants alone, or for a `kSetsShape` input.
  };

  void FindSizeArithmetic(const Graph& graph);

  std::vector<Preference> preferences_;
};

// Whether the node gets the elements of this input on the host, wherever it runs.
bool ReadsOnHost(const Node& node, int input);
bool WritesOnHost(const Node& node, int output);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_PLACEMENT_H_
