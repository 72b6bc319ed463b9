// A net inside an operator.

#ifndef DOPPIO_GRAPH_CONTROL_SUB_NET_H_
#define DOPPIO_GRAPH_CONTROL_SUB_NET_H_

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "doppio/graph/executor.h"

namespace doppio {

// A blob as the sub-nets of one operator see it.
struct InnerBlob {
  Tensor tensor;
  bool is_borrowed = false;        // Its memory is that of one of the operator's inputs.
  bool is_rewritten = false;       // Something other than the operator's input may set it.
  std::shared_ptr<Weight> weight;  // Set if it stays the same from run to run.
  Tensor destination;              // If defined, a sub-net computes the blob into this.
};
using InnerBlobs = std::unordered_map<std::string, InnerBlob>;

// The net that the argument `name` holds, as a message or as text, or null.
std::shared_ptr<const NetDefinition> OptionalNet(Arguments& args, std::string_view name);
// The same, but an empty net stands in where there is an error.
std::shared_ptr<const NetDefinition> RequiredNet(Arguments& args, std::string_view name);

// The blobs that `net` takes from outside, and all that it writes. Refuses nesting that is too
// deep.
absl::StatusOr<Captures> BlobsUsedBy(const std::shared_ptr<const NetDefinition>& net,
                                     const Environment& environment);

// Finds its blobs once, so that a run neither looks anything up nor, once warm, allocates.
class SubNet {
 public:
  // Compiles what `outputs` and the side effects need. `role` names the net in errors.
  static absl::StatusOr<SubNet> Create(std::string_view role,
                                       const std::shared_ptr<const NetDefinition>& net,
                                       std::span<const std::string> outputs,
                                       const Environment& environment, InnerBlobs& blobs);

  // Takes note of which blobs are weights, so that they are packed only once.
  void UpdateWeights();

  absl::Status Run(Context& context);

 private:
  explicit SubNet(std::string_view role) : role_(role) {}

  std::string_view role_;
  std::unique_ptr<Executor> executor_;
  std::vector<const InnerBlob*> inputs_;
  std::vector<const Tensor*> input_tensors_;
  std::vector<InnerBlob*> outputs_;
  std::vector<Tensor> results_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_CONTROL_SUB_NET_H_
