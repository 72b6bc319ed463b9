#include "doppio/graph/compile.h"

#include "doppio/graph/diagnosis.h"
#include "doppio/graph/passes/passes.h"

namespace doppio {
namespace {

struct Pass {
  void (*apply)(Graph&, ValueMap<int>& uses);
  bool only_on_cpu = false;
};

constexpr Pass kPasses[] = {
    {RemoveIdentities},
    {FuseAttention, /*only_on_cpu=*/true},
    {JoinBags, /*only_on_cpu=*/true},
    {ChooseChannelsLast},
    {ConvolveBeforePooling},
    {FuseEpilogues},
    {FuseNorms, /*only_on_cpu=*/true},
    {FuseInt8Sums},
    {PoolBeforeConvolving},
    {MergeSiblings, /*only_on_cpu=*/true},
    {FuseInputMaps},
    {WriteIntoConcat},
    {FuseElementwiseChains},
    {FuseBands, /*only_on_cpu=*/true},
};

}  // namespace

absl::StatusOr<std::shared_ptr<const Graph>> Compile(Graph graph) {
  Prune(graph);
  DOPPIO_RETURN_IF_ERROR(CheckRunnable(graph));
  return std::make_shared<const Graph>(std::move(graph));
}

absl::StatusOr<std::shared_ptr<const Graph>> CompileOptimized(
    Graph graph, std::span<const Tensor* const> samples, Context& context,
    const Environment& environment) {
  Prune(graph);
  DOPPIO_RETURN_IF_ERROR(CheckRunnable(graph));
  DOPPIO_RETURN_IF_ERROR(FoldConstants(graph, context, environment));
  DOPPIO_RETURN_IF_ERROR(InferSpecs(graph, samples, context, environment));
  const bool stays_on_cpu = context.group() == nullptr;
  if (stays_on_cpu) FuseLstms(graph, environment);
  for (const Pass& pass : kPasses) {
    if (pass.only_on_cpu && !stays_on_cpu) continue;
    ValueMap<int> uses = Prune(graph);
    pass.apply(graph, uses);
  }
  Prune(graph);
  return std::make_shared<const Graph>(std::move(graph));
}

}  // namespace doppio
