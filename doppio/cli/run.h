// `doppio run`: runs a model once.

#ifndef DOPPIO_CLI_RUN_H_
#define DOPPIO_CLI_RUN_H_

#include <cstdint>
#include <string>

#include "doppio/base/status.h"
#include "doppio/cli/request.h"

namespace doppio::cli {

struct RunOptions {
  RequestOptions request;
  std::string save;
  std::string labels;
  int top = 5;
  bool json = false;
};

// Returns what to print.
absl::StatusOr<std::string> Run(const RunOptions& options);

}  // namespace doppio::cli

#endif  // DOPPIO_CLI_RUN_H_
