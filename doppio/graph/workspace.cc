#include "doppio/graph/workspace.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "doppio/context/context_group.h"
#include "doppio/graph/aliases.h"
#include "doppio/graph/builtins.h"
#include "doppio/graph/compile.h"
#include "doppio/graph/diagnosis.h"
#include "doppio/graph/exceptions.h"
#include "doppio/graph/executor.h"
#include "doppio/graph/placement.h"

namespace doppio {

class Workspace::Impl {
 public:
  // Nobody writes to elements that are shared. `weight` is made on first need and keeps the packed
  // forms, until a feed or a net writes the blob.
  struct Blob {
    Tensor tensor;
    std::shared_ptr<Weight> weight;
  };

  struct Net {
    std::unique_ptr<Executor> executor;
    std::vector<std::string> written;

    // Its blobs, as they were found at this `Revision`.
    uint64_t revision = 0;
    std::vector<std::pair<int, Blob*>> weights;  // The inputs that it does not write.
    std::vector<Blob*> targets;
    std::vector<const Tensor*> inputs;
    std::vector<Tensor*> outputs;
  };

  explicit Impl(Options options) : options_(std::move(options)) {
    BuiltinOperators();  // A context only has the kernels that were there when it was made.
  }

  Blob* Find(const std::string& name) {
    const auto found = blobs_.find(name);
    if (found != blobs_.end()) return &found->second;
    return options_.parent ? options_.parent->impl_->Find(name) : nullptr;
  }

  Blob& FindOrCreate(const std::string& name) {
    if (Blob* blob = Find(name)) return *blob;
    ++revision_;
    return blobs_[name];
  }

  bool Remove(const std::string& name) {
    ++revision_;
    return blobs_.erase(name) > 0;
  }

  void CollectNames(std::set<std::string>& names) const {
    for (const auto& [name, blob] : blobs_) names.insert(name);
    if (options_.parent) options_.parent->impl_->CollectNames(names);
  }

  absl::StatusOr<Net> Instantiate(NetDefinition definition) {
    const Environment& environment = options_.environment;
    if (!contexts_) {
      DOPPIO_ASSIGN_OR_RETURN(
          contexts_, ContextGroup::Create(options_.device, {options_.threads, options_.precision},
                                          environment.log));
    }
    OpenDevices(definition, *contexts_);
    const auto shared = std::make_shared<const NetDefinition>(std::move(definition));
    Graph graph(shared, environment);
    WarnOfAliasesInDoubt(graph, shared->external_outputs, environment);
    for (Value* value : graph.initial_values()) {
      if (Find(value->name) != nullptr) graph.inputs.push_back(value);
    }
    DOPPIO_RETURN_IF_ERROR(CheckRunnable(graph));
    graph.inputs = graph.initial_values();  // The optional ones may exist by the time it runs.

    Net net = {.written = graph.written_names()};
    for (const std::string& name : net.written) graph.outputs.push_back(graph.Final(name));
    DOPPIO_ASSIGN_OR_RETURN(auto compiled, Compile(std::move(graph)));
    DOPPIO_ASSIGN_OR_RETURN(net.executor, Executor::Create(std::move(compiled), environment,
                                                           Executor::Results::kShared));
    FindBlobs(net);
    return net;
  }

  absl::Status Run(Net& net, const RunOptions& run) {
    if (net.revision != Revision()) FindBlobs(net);
    for (const Tensor* input : net.inputs) {
      if (input->device() != Device{}) {
        DOPPIO_RETURN_IF_ERROR(contexts_->Get(input->device()).status());
      }
    }
    for (const auto& [index, blob] : net.weights) {
      if (!blob->weight) blob->weight = std::make_shared<Weight>(blob->tensor);
      net.executor->SetInputWeight(index, blob->weight);
    }
    for (Blob* target : net.targets) target->weight.reset();
    const ThreadPool::Watch watch(contexts_->host().threads(), &run);
    return net.executor->RunOnBlobs(contexts_->host(), net.inputs, net.outputs);
  }

  Options& options() { return options_; }
  std::unordered_map<std::string, Net>& nets() { return nets_; }

 private:
  // Grows whenever a name may come to mean another blob.
  uint64_t Revision() const {
    return revision_ + (options_.parent ? options_.parent->impl_->Revision() : 0);
  }

  void FindBlobs(Net& net) {
    net.targets.clear();
    net.outputs.clear();
    for (const std::string& name : net.written) {
      net.outputs.push_back(&net.targets.emplace_back(&FindOrCreate(name))->tensor);
    }
    net.weights.clear();
    net.inputs.clear();
    const std::unordered_set<const Blob*> targets(net.targets.begin(), net.targets.end());
    for (const Value* input : net.executor->graph().inputs) {
      Blob* found = Find(input->name);
      Blob* blob = found ? found : &nothing_;
      if (!targets.contains(blob)) net.weights.emplace_back(std::ssize(net.inputs), blob);
      net.inputs.push_back(&blob->tensor);
    }
    net.revision = Revision();
  }

  Options options_;
  std::unique_ptr<ContextGroup> contexts_;
  std::unordered_map<std::string, Blob> blobs_;
  uint64_t revision_ = 0;
  std::unordered_map<std::string, Net> nets_;
  Blob nothing_;
};

Workspace::Workspace(Options options) : impl_(std::make_unique<Impl>(std::move(options))) {}
Workspace::~Workspace() = default;

void Workspace::set_environment(Environment environment) {
  impl_->options().environment = std::move(environment);
}

absl::Status Workspace::FeedBlob(const std::string& name, const Tensor& tensor) {
  return WithoutExceptions([&] {
    DOPPIO_ASSIGN_OR_RETURN(Tensor copy, tensor.Clone());
    impl_->FindOrCreate(name) = {.tensor = std::move(copy)};
    return absl::OkStatus();
  });
}

absl::StatusOr<Tensor> Workspace::FetchBlob(const std::string& name) const {
  const Impl::Blob* blob = impl_->Find(name);
  if (blob == nullptr) return Error(absl::StatusCode::kNotFound, "there is no blob ", Quote(name));
  DOPPIO_REQUIRE(blob->tensor.defined(), "blob ", Quote(name), " holds nothing");
  return WithoutExceptions([&] { return blob->tensor.CopyTo(Device{}); });
}

void Workspace::CreateBlob(const std::string& name) { impl_->FindOrCreate(name); }
bool Workspace::HasBlob(const std::string& name) const { return impl_->Find(name) != nullptr; }
bool Workspace::RemoveBlob(const std::string& name) { return impl_->Remove(name); }

std::vector<std::string> Workspace::Blobs() const {
  std::set<std::string> names;
  impl_->CollectNames(names);
  return {names.begin(), names.end()};
}

absl::Status Workspace::CreateNet(NetDefinition net, bool overwrite) {
  return WithoutExceptions([&] {
    const std::string name = net.name;
    DOPPIO_REQUIRE(overwrite || !impl_->nets().contains(name), "there is a net ", Quote(name),
                   " already");
    DOPPIO_ASSIGN_OR_RETURN(Impl::Net made, impl_->Instantiate(std::move(net)));
    impl_->nets()[name] = std::move(made);
    return absl::OkStatus();
  });
}

absl::Status Workspace::RunNet(const std::string& name, const RunOptions& run) {
  const auto net = impl_->nets().find(name);
  if (net == impl_->nets().end()) {
    return Error(absl::StatusCode::kNotFound, "there is no net ", Quote(name));
  }
  return WithoutExceptions([&] { return impl_->Run(net->second, run); });
}

absl::Status Workspace::RunNetOnce(NetDefinition net, const RunOptions& run) {
  return WithoutExceptions([&] {
    DOPPIO_ASSIGN_OR_RETURN(Impl::Net made, impl_->Instantiate(std::move(net)));
    return impl_->Run(made, run);
  });
}

absl::Status Workspace::RunOperatorOnce(OperatorDefinition definition, const RunOptions& run) {
  return RunNetOnce({.operators = {std::move(definition)}}, run);
}

}  // namespace doppio
