// What the programs that time a `Predictor` have in common.

#ifndef BENCHMARKS_MODEL_PROGRAM_H_
#define BENCHMARKS_MODEL_PROGRAM_H_

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#include "absl/flags/parse.h"
#include "absl/flags/usage.h"
#include "absl/strings/str_format.h"
#include "doppio/context/tensor_proto.h"
#include "doppio/graph/predictor.h"

namespace doppio::benchmarks {

// A folder with a model and its inputs.pb.
struct ModelFolder {
  static absl::StatusOr<ModelFolder> Open(const std::string& path, int threads) {
    DOPPIO_ASSIGN_OR_RETURN(Model model, Model::Load(path));
    DOPPIO_ASSIGN_OR_RETURN(Predictor predictor,
                            Predictor::Create(model, {.device = Device{}, .threads = threads}));
    DOPPIO_ASSIGN_OR_RETURN(auto inputs, ReadTensorsFile(path + "/inputs.pb"));
    return ModelFolder{std::move(model), std::move(predictor), std::move(inputs)};
  }

  Model model;
  Predictor predictor;
  std::vector<NamedTensor> inputs;
};

inline double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

// Parses the flags, calls `report` for each folder that is named, and returns the exit status.
inline int ReportOnFolders(int argc, char** argv, absl::Status (*report)(const std::string&)) {
  absl::SetProgramUsageMessage("[FLAG]... FOLDER...\nEach folder holds a model and inputs.pb.");
  const std::vector<char*> words = absl::ParseCommandLine(argc, argv);
  if (words.size() == 1) absl::FPrintF(stderr, "%s %s\n", argv[0], absl::ProgramUsageMessage());
  bool failed = words.size() == 1;
  for (const char* folder : std::span(words).subspan(1)) {
    if (const absl::Status status = report(folder); !status.ok()) {
      absl::FPrintF(stderr, "%s: %s\n", folder, status.message());
      failed = true;
    }
  }
  return failed ? 1 : 0;
}

}  // namespace doppio::benchmarks

#endif  // BENCHMARKS_MODEL_PROGRAM_H_
