#include "doppio/graph/control/sub_net.h"

#include "absl/cleanup/cleanup.h"
#include "doppio/graph/compile.h"
#include "doppio/graph/dependencies.h"
#include "doppio/operators/from_proto.h"

namespace doppio {

std::shared_ptr<const NetDefinition> OptionalNet(Arguments& args, std::string_view name) {
  const Argument* argument = args.Raw(name, "net");
  if (argument == nullptr) return nullptr;
  if (argument->net) return argument->net;
  absl::StatusOr<NetDefinition> net =
      argument->s ? ParseNet(*argument->s) : Invalid("it holds no net");
  if (net.ok()) return std::make_shared<const NetDefinition>(*std::move(net));
  args.Fail(Annotate(net.status(), "argument ", Quote(name)));
  return nullptr;
}

std::shared_ptr<const NetDefinition> RequiredNet(Arguments& args, std::string_view name) {
  std::shared_ptr<const NetDefinition> net = OptionalNet(args, name);
  args.Require(net != nullptr, "it needs a net in the argument ", Quote(name));
  return net ? net : std::make_shared<const NetDefinition>();
}

absl::StatusOr<Captures> BlobsUsedBy(const std::shared_ptr<const NetDefinition>& net,
                                     const Environment& environment) {
  // Making a graph comes back here, through the capture finders, for each net within.
  thread_local int depth = 0;
  DOPPIO_REQUIRE(depth < environment.max_net_nesting, "nets are nested more than ",
                 environment.max_net_nesting, " deep, which is the limit");
  ++depth;
  const absl::Cleanup leave = [] { --depth; };

  const Graph graph(net, environment);
  for (const Node& node : graph.nodes) DOPPIO_RETURN_IF_ERROR(Annotate(node.defect, node));
  ValueMap<bool> is_required = MarkRequired(graph);
  Captures used = {.writes = graph.written_names()};
  for (const Value* value : graph.initial_values()) {
    (is_required[value] ? used.reads : used.optional_reads).push_back(value->name);
  }
  return used;
}

absl::StatusOr<SubNet> SubNet::Create(std::string_view role,
                                      const std::shared_ptr<const NetDefinition>& net,
                                      std::span<const std::string> outputs,
                                      const Environment& environment, InnerBlobs& blobs) {
  SubNet sub_net(role);
  Graph graph(net, environment);
  for (const std::string& name : outputs) {
    Value* value = graph.Final(name);
    if (value->producer == nullptr) continue;
    graph.outputs.push_back(value);
    sub_net.outputs_.emplace_back(&blobs[name])->is_rewritten = true;
  }
  graph.inputs = graph.initial_values();
  for (const Value* input : graph.inputs) {
    sub_net.input_tensors_.push_back(&sub_net.inputs_.emplace_back(&blobs[input->name])->tensor);
  }
  sub_net.results_.resize(graph.outputs.size());

  const absl::Status compiled = [&]() -> absl::Status {
    DOPPIO_ASSIGN_OR_RETURN(auto runnable, Compile(std::move(graph)));
    DOPPIO_ASSIGN_OR_RETURN(sub_net.executor_, Executor::Create(std::move(runnable), environment,
                                                                Executor::Results::kCarried));
    return absl::OkStatus();
  }();
  DOPPIO_RETURN_IF_ERROR(Annotate(compiled, "in its ", role));
  return sub_net;
}

void SubNet::UpdateWeights() {
  for (int i = 0; i < std::ssize(inputs_); ++i) executor_->SetInputWeight(i, inputs_[i]->weight);
}

absl::Status SubNet::Run(Context& context) {
  for (size_t i = 0; i < outputs_.size(); ++i) results_[i] = outputs_[i]->destination;
  DOPPIO_RETURN_IF_ERROR(
      Annotate(executor_->Run(context, input_tensors_, results_), "in its ", role_));
  for (size_t i = 0; i < outputs_.size(); ++i) {
    outputs_[i]->tensor = std::move(results_[i]);
    outputs_[i]->is_borrowed = false;
  }
  return absl::OkStatus();
}

}  // namespace doppio
