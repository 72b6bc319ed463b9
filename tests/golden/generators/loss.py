"""Cases for the losses that Caffe2 runs on a CPU."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from caffe2.proto import hsm_pb2
from harness import Case, Draw, generator, single
from harness.draw import Array


def distributions(draw: Draw, shape: list[int]) -> Array:
    weights = draw.floats(shape, 0.01, 1)
    return np.asarray(weights / weights.sum(-1, keepdims=True))


@generator("AveragedLoss", "Perplexity")
def of_one_input(draw: Draw, name: str) -> Case:
    return single(name, [draw.floats([draw.size(20, empty=0.1)], 0.01, 1)])


@generator("BernoulliJSD")
def divergence(draw: Draw, name: str) -> Case:
    shape = draw.shape(empty=0.1)
    return single(name, [np.round(draw.floats(shape, 0, 1), 1) for _ in range(2)]).but(slack=1e-6)


@generator("CosineEmbeddingCriterion", "MarginRankingCriterion")
def hinge(draw: Draw, name: str) -> Case:
    shape = draw.shape((1, 2), empty=0.1)
    scores = [draw.floats(shape) for _ in range(1 + name.startswith("Margin"))]
    signs = draw.integers(shape, 0, 1) * 2 - 1
    return single(name, [*scores, signs], margin=draw.maybe(draw.real(0, 1)))


@generator("SigmoidCrossEntropyWithLogits", "WeightedSigmoidCrossEntropyWithLogits")
def logistic(draw: Draw, name: str) -> Case:
    shape = draw.shape((0, 3))
    inputs = [draw.floats(shape, *draw.choice([(-3, 3), (-200, 200)])), draw.floats(shape, 0, 1)]
    if name.startswith("Weighted"):
        return single(name, [*inputs, draw.floats(shape, 0, 2)])
    flags = {flag: draw.chance(0.4) for flag in ("log_D_trick", "unjoined_lr_loss")}
    return single(name, inputs, **flags).but(refused=all(flags.values()))


@generator("CrossEntropy")
def cross_entropy(draw: Draw, name: str) -> Case:
    shape = [draw.size(4, empty=0.1), draw.size(6)]
    return single(name, [np.round(distributions(draw, shape), 1), distributions(draw, shape)])


@generator("LabelCrossEntropy", "Accuracy", "MultiClassAccuracy")
def labelled(draw: Draw, name: str) -> Case:
    batch, classes = draw.size(6), draw.size(5)
    wrong = draw.chance(0.1)
    scores = np.round(distributions(draw, [batch, classes]), 1)
    inputs = [scores, draw.integers([batch], 0, classes - 1) + wrong * classes]
    top_k = draw.maybe(draw.size(3)) if name == "Accuracy" else None
    return single(name, inputs, 1 + name.startswith("Multi"), top_k=top_k).but(refused=wrong)


@generator("SoftmaxWithLoss")
def softmax_loss(draw: Draw, name: str) -> Case:
    batch, classes = draw.shape((1, 2), 3), draw.size(5)
    soft = draw.chance(0.4)
    shape = [*batch, classes]
    labels = distributions(draw, shape) if soft else draw.integers(batch, 0, classes - 1)
    weights = [draw.floats(batch, 0, 2)] if draw.chance() else []
    return single(
        name,
        [draw.floats(shape) * draw.choice([1, 1, 50]), labels, *weights],
        2,
        axis=len(batch),
        label_prob=soft,
        scale=draw.maybe(draw.real(0, 3)),
        average_by_batch_size=draw.maybe(1, 0.3),
    ).but(slack=1e-6)


@generator("SpatialSoftmaxWithLoss")
def spatial_softmax_loss(draw: Draw, name: str) -> Case:
    batch, classes, *pixels = shape = draw.shape(4, 3)
    labels = draw.integers([batch, *pixels], -1, classes - 1)
    weights = [draw.floats(labels.shape, 0, 2)] if draw.chance() else []
    return single(name, [draw.floats(shape), labels, *weights], 2, scale=draw.maybe(2.0))


@generator("PairWiseLoss", "LambdaRankNdcg")
def ranking(draw: Draw, name: str) -> Case:
    items = draw.size(12)
    lengths = draw.lengths(draw.size(3), items)
    inputs = [draw.floats([items]), draw.integers([items], 0, 3, np.float32)]
    if draw.chance(0.1):
        return single(name, [*inputs, lengths + 1], 1 + name.startswith("Lambda")).but(refused=True)
    if name == "PairWiseLoss":
        return single(name, [*inputs, lengths] if draw.chance() else inputs)
    flags = ("use_ndcg_as_loss", "use_exp_gain", "use_idcg_normalization")
    arguments = {flag: draw.choice([None, 0, 1]) for flag in flags}
    return single(name, [*inputs, lengths], 2, **arguments).but(slack=1e-5)


def grow(draw: Draw, node: hsm_pb2.NodeProto, depth: int, words: Iterator[int], row: int) -> int:
    """Fills `node` with a random tree whose weight rows start at `row`; returns where they end."""
    children = draw.integer(0, 2) if depth > 0 else 0
    node.word_ids.extend(itertools.islice(words, draw.integer(max(2 - children, 0), 3)))
    node.offset, node.name = row, f"node{row}"
    row += children + len(node.word_ids)
    for _ in range(children):
        row = grow(draw, node.children.add(), depth - 1, words, row)
    return row


def paths(node: hsm_pb2.NodeProto, above: list[dict[str, int]]) -> Iterator[hsm_pb2.PathProto]:
    branches = [*node.children, *node.word_ids]
    for target, branch in enumerate(branches):
        steps = [*above, {"index": node.offset, "length": len(branches), "target": target}]
        if isinstance(branch, int):
            yield hsm_pb2.PathProto(word_id=branch, path_nodes=steps)
        else:
            yield from paths(branch, steps)


@generator("HSoftmax", "HSoftmaxSearch")
def hierarchical(draw: Draw, name: str) -> Case:
    tree = hsm_pb2.TreeProto()
    rows = grow(draw, tree.root_node, draw.integer(0, 2), itertools.count(), 0)
    batch, features = draw.size(3), draw.size(3)
    wrong = draw.chance(0.1)
    weights = [draw.floats([rows, features + wrong]), draw.floats([rows])]
    inputs = [draw.floats([batch, features]), *weights]
    if name == "HSoftmaxSearch":
        arguments = {"beam": draw.maybe(draw.real(0.5, 4), 0.8), "topN": draw.maybe(draw.size(8))}
        case = single(name, inputs, 2, tree=tree.SerializeToString(), **arguments)
    else:
        hierarchy = hsm_pb2.HierarchyProto(size=rows, paths=paths(tree.root_node, []))
        labels = draw.integers([batch], 0, len(hierarchy.paths) - 1)
        case = single(name, [*inputs, labels], 2, hierarchy=hierarchy.SerializeToString())
    return case.but(refused=wrong, slack=1e-6)
