// Named blobs, and nets that run over them as in Caffe2.

#ifndef DOPPIO_GRAPH_WORKSPACE_H_
#define DOPPIO_GRAPH_WORKSPACE_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "doppio/base/status.h"
#include "doppio/context/context.h"
#include "doppio/context/run_options.h"
#include "doppio/context/tensor.h"
#include "doppio/operators/definition.h"
#include "doppio/operators/environment.h"

namespace doppio {

// Every operator runs as written, and every blob that it writes stays until it is written again.
// Any blob may be fetched or replaced between runs. One thread uses a workspace, and those that
// share its blobs, at a time. A run that fails may have updated blobs in place, or have emptied
// one whose size depends on the data. `Predictor` is the faster way to serve a whole model.
class Workspace {
 public:
  struct Options {
    Environment environment;
    int threads = 0;  // 0 means one for each CPU that the process may use.
    // Its blobs are read and written through this workspace too. It outlives this one.
    Workspace* parent = nullptr;
    std::optional<Device> device;  // Overrides the nets' device options.
    Precision precision = Precision::kFp32;
  };

  Workspace() : Workspace(Options()) {}
  explicit Workspace(Options options);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  // Replaces that of the options, for the nets that exist too.
  void set_environment(Environment environment);

  // Stores a copy of `tensor`, on its device. A blob that a net writes stays where it was computed.
  absl::Status FeedBlob(const std::string& name, const Tensor& tensor);
  // Returns a copy on the host.
  absl::StatusOr<Tensor> FetchBlob(const std::string& name) const;
  // Makes a blob that holds nothing, unless it exists.
  void CreateBlob(const std::string& name);
  bool HasBlob(const std::string& name) const;
  // Removes a blob of this workspace, not of its parent, and says whether there was one.
  bool RemoveBlob(const std::string& name);
  std::vector<std::string> Blobs() const;  // Sorted.

  // Keeps `net` under its name. The blobs that it reads must exist.
  absl::Status CreateNet(NetDefinition net, bool overwrite = false);
  absl::Status RunNet(const std::string& name, const RunOptions& run = {});
  absl::Status RunNetOnce(NetDefinition net, const RunOptions& run = {});
  absl::Status RunOperatorOnce(OperatorDefinition definition, const RunOptions& run = {});

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace doppio

#endif  // DOPPIO_GRAPH_WORKSPACE_H_
