// `doppio bench`: times a model.

#ifndef DOPPIO_CLI_BENCH_H_
#define DOPPIO_CLI_BENCH_H_

#include <string>

#include "doppio/base/status.h"
#include "doppio/cli/request.h"

namespace doppio::cli {

struct BenchOptions {
  RequestOptions request;
  double seconds = 2;
  bool json = false;
};

// Returns what to print.
absl::StatusOr<std::string> Bench(const BenchOptions& options);

}  // namespace doppio::cli

#endif  // DOPPIO_CLI_BENCH_H_
