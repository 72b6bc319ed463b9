// What the operators that run sub-nets share.

#ifndef DOPPIO_GRAPH_CONTROL_CONTROL_OPERATOR_H_
#define DOPPIO_GRAPH_CONTROL_CONTROL_OPERATOR_H_

#include <cstdint>
#include <list>
#include <string>
#include <utility>
#include <vector>

#include "doppio/graph/control/sub_net.h"

namespace doppio {

// A sub-net may use a blob that does not hold anything yet.
inline constexpr DTypeSet kAnyBlob = kTensorTypes | DType::kObject | DType::kUndefined;

// The capture finder of `Op`, which has `static Captures FindCaptures(Arguments&)`.
template <typename Op>
absl::StatusOr<Captures> CapturesFor(const OperatorDefinition& definition,
                                     const Environment& environment) {
  Arguments args(definition, environment);
  Captures captures = Op::FindCaptures(args);
  DOPPIO_RETURN_IF_ERROR(args.status());
  return captures;
}

// `BlobsUsedBy`, with any error kept in `args`.
Captures BlobsUsedBy(const std::shared_ptr<const NetDefinition>& net, Arguments& args);

// Removes repeats, and the names that are in `known`.
void KeepNewNames(std::vector<std::string>& names, std::span<const std::string> known);

// The names of all of an operator's inputs, or outputs: the listed ones, then the captured ones.
std::vector<std::string> AllInputs(const Arguments& args, const Captures& captures);
std::vector<std::string> AllOutputs(const Arguments& args, const Captures& captures);

// Keeps the blobs that its sub-nets see. A run lends its inputs to those, calls `RunNets`, and
// hands some of them out.
class ControlOperator : public Operator {
 public:
  // What the outputs are is only known once the nets have run.
  absl::Status Reshape(InputSpecs /*in*/, OutputSpecs /*out*/) override { return absl::OkStatus(); }
  absl::Status Prepare(Context& context, Weights weights) override;
  absl::Status Run(Context& context, Inputs in, Outputs out) final;

 protected:
  virtual absl::Status RunNets(Context& context, Inputs in, Outputs out) = 0;

  // The rest is for constructors. What they return lives as long as the operator.
  InnerBlob& Blob(const std::string& name) { return blobs_[name]; }
  void Import(int input, const std::string& name) { imports_.emplace_back(input, &Blob(name)); }
  void Export(int output, const std::string& name) { exports_.emplace_back(output, &Blob(name)); }
  // Null after an error, which `args` keeps.
  SubNet* AddNet(Arguments& args, std::string_view role,
                 const std::shared_ptr<const NetDefinition>& net,
                 std::span<const std::string> outputs);

 private:
  InnerBlobs blobs_;
  std::list<SubNet> nets_;
  std::vector<std::pair<int, InnerBlob*>> imports_;
  std::vector<std::pair<int, InnerBlob*>> exports_;
};

// Lives for one run of a loop. Nested loops count against the outermost one's limit, since their
// own limits would multiply.
class LoopGuard {
 public:
  explicit LoopGuard(int64_t limit);
  LoopGuard(const LoopGuard&) = delete;
  LoopGuard& operator=(const LoopGuard&) = delete;
  ~LoopGuard();

  absl::Status CountIteration() const;

 private:
  int64_t limit_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_CONTROL_CONTROL_OPERATOR_H_
