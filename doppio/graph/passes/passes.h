// The rewrites of a graph, in the order in which compile.cc applies them.
//
// All but `Prune` take a graph that can run. They may leave nodes that nothing needs. `uses`
// is what the `Prune` before the pass returned.

#ifndef DOPPIO_GRAPH_PASSES_PASSES_H_
#define DOPPIO_GRAPH_PASSES_PASSES_H_

#include <span>

#include "doppio/graph/graph.h"

namespace doppio {

// Removes every node that neither an output nor a side effect needs. Returns how often the rest
// read each value. Being an output counts once.
ValueMap<int> Prune(Graph& graph);
// Such a node stays: it could write any blob, so leaving it out could change the answer unseen.
bool IsUnknownControlFlow(const Node& node);

// Computes now what depends on constants alone.
absl::Status FoldConstants(Graph& graph, Context& context, const Environment& environment);

// Sets each value's `spec`, as far as it follows from `samples`: a tensor or null for each input.
// Fails where an operator refuses its arguments or these inputs.
absl::Status InferSpecs(Graph& graph, std::span<const Tensor* const> samples, Context& context,
                        const Environment& environment);

// Takes a RecurrentNetwork of LSTMs apart into one operator for each layer, which only the CPU
// runs, and fully connected layers over whole sequences. It has to precede any pass that lets one
// value stand in for another.
void FuseLstms(Graph& graph, const Environment& environment);

// Makes one operator, which only the CPU runs, of attention and the Transposes round it.
void FuseAttention(Graph& graph, ValueMap<int>& uses);

// Lets sums over bags of embeddings write straight into the Concat that reads them, as one operator
// that only the CPU runs.
void JoinBags(Graph& graph, ValueMap<int>& uses);

// Bypasses operators that only pass their input on, such as Dropout in test mode.
void RemoveIdentities(Graph& graph, ValueMap<int>& uses);
bool PassesInputOn(const Node& node);

// Turns convolutions and fully connected layers into their fused forms, and moves the convolutions
// and what follows them to channels-last. Transposes remain only at the borders.
void ChooseChannelsLast(Graph& graph, ValueMap<int>& uses);

// Convolves pointwise before an average instead of after it, where that leaves it fewer channels.
void ConvolveBeforePooling(Graph& graph, ValueMap<int>& uses);

// Folds batch norm, other per-channel scales and shifts, residual sums and clamps into the operator
// that computes their input.
void FuseEpilogues(Graph& graph, ValueMap<int>& uses);

// Folds a sum, a clamp and padding, in that order, into the InstanceNorm or GroupNorm before them,
// as one operator that only the CPU runs.
void FuseNorms(Graph& graph, ValueMap<int>& uses);

// Adds the other operand of an Int8 sum in the Int8 convolution that computes the first.
void FuseInt8Sums(Graph& graph, ValueMap<int>& uses);

// Averages before a pointwise convolution instead of after it, where that leaves it fewer pixels.
void PoolBeforeConvolving(Graph& graph, ValueMap<int>& uses);

// Makes one convolution of the pointwise convolutions that read one image.
void MergeSiblings(Graph& graph, ValueMap<int>& uses);

// Folds a per-channel map that follows no product into the pointwise convolution that reads it.
void FuseInputMaps(Graph& graph, ValueMap<int>& uses);

// Lets convolutions write straight into the result of the Concat that reads them.
void WriteIntoConcat(Graph& graph, ValueMap<int>& uses);

// Makes one operator of each chain of light convolutions and pools, or of small fully connected
// layers, to run a few rows at a time.
void FuseBands(Graph& graph, ValueMap<int>& uses);

// Makes one operator of each run of element-wise operators whose other results nothing else reads.
void FuseElementwiseChains(Graph& graph, ValueMap<int>& uses);

}  // namespace doppio

#endif  // DOPPIO_GRAPH_PASSES_PASSES_H_
