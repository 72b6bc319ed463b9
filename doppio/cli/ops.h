// `doppio ops`: lists the operators.

#ifndef DOPPIO_CLI_OPS_H_
#define DOPPIO_CLI_OPS_H_

#include <string>

#include "doppio/base/status.h"

namespace doppio::cli {

struct OpsOptions {
  bool json = false;
};

// Returns what to print.
absl::StatusOr<std::string> Ops(const OpsOptions& options);

}  // namespace doppio::cli

#endif  // DOPPIO_CLI_OPS_H_
