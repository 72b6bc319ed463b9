// Choosing where a net runs.

#ifndef DOPPIO_GRAPH_PLACEMENT_H_
#define DOPPIO_GRAPH_PLACEMENT_H_

#include <optional>

#include "doppio/base/status.h"
#include "doppio/operators/definition.h"
#include "doppio/operators/environment.h"

namespace doppio {

// `forced` if it is given and exists. Otherwise the CPU, with a warning if the net asks for more.
absl::StatusOr<Device> ChooseDevice(const NetDefinition& net, std::optional<Device> forced,
                                    const Environment& environment);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_PLACEMENT_H_
