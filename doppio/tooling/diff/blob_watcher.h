// Seeing a net's blobs while it runs. Asking for a blob as an output would change what the passes
// may fuse, and so could hide the very difference that is looked for. Watching changes nothing.

#ifndef DOPPIO_TOOLING_DIFF_BLOB_WATCHER_H_
#define DOPPIO_TOOLING_DIFF_BLOB_WATCHER_H_

#include <compare>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "doppio/graph/model.h"
#include "doppio/graph/step.h"
#include "doppio/graph/step_observer.h"

namespace doppio::tooling {

// One of the values that a blob takes during a run.
struct BlobWrite {
  friend auto operator<=>(const BlobWrite&, const BlobWrite&) = default;

  int writer = 0;  // The operator's index.
  std::string name;
};

// For each write of the second net, the same of the first. Where the nets write a name equally
// often, its writes pair up in order, and otherwise only the last ones do.
std::map<BlobWrite, BlobWrite> PairWrites(const Model& first, const Model& second);

class BlobWatcher : public StepObserver {
 public:
  const absl::Status& status() const { return status_; }

  void BeforeRun() override { seen_.clear(); }
  void BeforeStep() override {}
  void AfterStep(const Step& step, std::span<Tensor* const> outputs) final;

 private:
  void See(const Step& step, const Value& value, const Tensor& tensor);
  virtual bool Wants(const BlobWrite& write, const TensorSpec& spec) = 0;
  // `blob` is a copy on the host, in the layout of the net as written.
  virtual void Take(const BlobWrite& write, const Node& step, Tensor blob) = 0;

  std::set<BlobWrite> seen_;
  absl::Status status_;
};

}  // namespace doppio::tooling

#endif  // DOPPIO_TOOLING_DIFF_BLOB_WATCHER_H_
