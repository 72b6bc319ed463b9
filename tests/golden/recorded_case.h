// The recorded runs of the original Caffe2. README.md describes the files.

#ifndef TESTS_GOLDEN_RECORDED_CASE_H_
#define TESTS_GOLDEN_RECORDED_CASE_H_

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "doppio/base/status.h"
#include "doppio/context/tensor.h"
#include "doppio/operators/definition.h"

namespace doppio::golden {

struct RecordedCase {
  std::string family;
  std::string type;  // Of the operator under test.
  std::string name;
  NetDefinition net;  // Its external outputs are those to compare.
  NetDefinition init;
  std::vector<NamedTensor> inputs;
  std::vector<NamedTensor> outputs;
  bool refused = false;
  double tolerance = 0;
  double slack = 0;
};

absl::StatusOr<std::vector<RecordedCase>> ReadRecordedCases();

// Says how `got` differs from `want`, by the rule in README.md.
absl::Status Compare(std::span<const NamedTensor> got, std::span<const NamedTensor> want,
                     double tolerance, double slack);

// Visits the operators of sub-nets too.
void ForEachOperator(const NetDefinition& net,
                     const std::function<void(const OperatorDefinition&)>& visit);

}  // namespace doppio::golden

#endif  // TESTS_GOLDEN_RECORDED_CASE_H_
