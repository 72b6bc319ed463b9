// What the subcommands that run a model have in common.

#ifndef DOPPIO_CLI_REQUEST_H_
#define DOPPIO_CLI_REQUEST_H_

#include <string>
#include <vector>

#include "doppio/base/status.h"
#include "doppio/cli/inputs.h"
#include "doppio/graph/model.h"
#include "doppio/graph/predictor.h"

namespace doppio::cli {

struct RequestOptions {
  std::string model;
  std::string init;
  Environment environment;
  PredictorOptions predictor;
  InputOptions inputs;
  std::vector<std::string> outputs;
  bool shows_steps = false;
};

// A model that has run once, and can run again on the same inputs.
struct Request {
  static absl::StatusOr<Request> Run(const RequestOptions& options);

  Predictor predictor;
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
  double seconds = 0;  // To load the model and run it, but not to read the inputs.
};

}  // namespace doppio::cli

#endif  // DOPPIO_CLI_REQUEST_H_
