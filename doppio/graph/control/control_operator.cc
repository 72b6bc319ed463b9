#include "doppio/graph/control/control_operator.h"

#include <unordered_set>

#include "absl/cleanup/cleanup.h"

namespace doppio {
namespace {

thread_local int running_loops = 0;
thread_local int64_t loop_iterations = 0;

std::vector<std::string> Joined(std::vector<std::string> first, std::span<const std::string> rest) {
  first.insert(first.end(), rest.begin(), rest.end());
  return first;
}

}  // namespace

Captures BlobsUsedBy(const std::shared_ptr<const NetDefinition>& net, Arguments& args) {
  absl::StatusOr<Captures> used = BlobsUsedBy(net, args.environment());
  args.Fail(used.status());
  return std::move(used).value_or(Captures());
}

void KeepNewNames(std::vector<std::string>& names, std::span<const std::string> known) {
  std::unordered_set<std::string> seen(known.begin(), known.end());
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
}

std::vector<std::string> AllInputs(const Arguments& args, const Captures& captures) {
  return Joined(Joined(args.definition().inputs, captures.reads), captures.optional_reads);
}

std::vector<std::string> AllOutputs(const Arguments& args, const Captures& captures) {
  return Joined(args.definition().outputs, captures.writes);
}

SubNet* ControlOperator::AddNet(Arguments& args, std::string_view role,
                                const std::shared_ptr<const NetDefinition>& net,
                                std::span<const std::string> outputs) {
  if (net == nullptr || !args.status().ok()) return nullptr;
  absl::StatusOr<SubNet> made = SubNet::Create(role, net, outputs, args.environment(), blobs_);
  args.Fail(made.status());
  return made.ok() ? &nets_.emplace_back(*std::move(made)) : nullptr;
}

absl::Status ControlOperator::Prepare(Context& /*context*/, Weights weights) {
  for (const auto& [input, blob] : imports_) {
    const bool is_fixed = weights[input] != nullptr && !blob->is_rewritten;
    blob->weight = is_fixed ? weights[input]->shared_from_this() : nullptr;
  }
  for (SubNet& net : nets_) net.UpdateWeights();
  return absl::OkStatus();
}

absl::Status ControlOperator::Run(Context& context, Inputs in, Outputs out) {
  // Letting go of the tensors lets their memory be used again.
  const absl::Cleanup release = [&] {
    for (auto& [name, blob] : blobs_) blob.tensor = {};
  };
  for (const auto& [input, blob] : imports_) {
    blob->tensor = in[input];
    blob->is_borrowed = true;
  }
  DOPPIO_RETURN_IF_ERROR(RunNets(context, in, out));
  for (const auto& [output, blob] : exports_) {
    if (!blob->tensor.defined()) continue;
    if (blob->is_borrowed) {
      DOPPIO_RETURN_IF_ERROR(out.Resize(output, blob->tensor.spec()));
      DOPPIO_RETURN_IF_ERROR(CopyElements(context, blob->tensor, out[output]));
    } else {
      out.Adopt(output, blob->tensor);
    }
  }
  return absl::OkStatus();
}

LoopGuard::LoopGuard(int64_t limit) : limit_(limit) {
  if (running_loops++ == 0) loop_iterations = 0;
}

LoopGuard::~LoopGuard() { --running_loops; }

absl::Status LoopGuard::CountIteration() const {
  if (++loop_iterations <= limit_) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted, "the loop has not ended after ", limit_,
               " iterations, which is the limit");
}

}  // namespace doppio
