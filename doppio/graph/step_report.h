// What ran, and where.

#ifndef DOPPIO_GRAPH_STEP_REPORT_H_
#define DOPPIO_GRAPH_STEP_REPORT_H_

#include <string>
#include <string_view>

#include "doppio/context/device.h"

namespace doppio {

// An operator as it was last run.
struct StepReport {
  int index;  // In its net.
  std::string type;
  std::string output;  // The first one.
  Device device;
  std::string_view reason;  // Why that is not the device that it asks for.
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_STEP_REPORT_H_
