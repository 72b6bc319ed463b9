"""Cases for the reduction operators."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single
from harness.draw import Array

NUMBERS = [np.float32, np.float32, np.float64, np.int32, np.int64]
REALS = [np.float32, np.float64]


def tensor(draw: Draw, dtype: type = np.float32, rank: tuple[int, int] = (1, 4)) -> Array:
    """An array that now and then is empty, or has an axis longer than a vector."""
    shape = draw.shape(rank, empty=0.1)
    if shape and draw.chance(0.3):
        shape[draw.axis(len(shape))] = draw.integer(15, 80)
    return draw.array(shape, dtype)


def with_ties(draw: Draw, x: Array) -> Array:
    return np.round(x) if draw.chance() else x


@generator("ReduceSum", "ReduceMax", "ReduceMin", "ReduceMean", "ReduceL1", "ReduceL2", "Moments")
def over_axes(draw: Draw, name: str) -> Case:
    any_type = name in ("ReduceSum", "ReduceMax", "ReduceMin")
    x = tensor(draw, draw.choice(NUMBERS) if any_type else np.float32, (0, 5))
    outputs = 2 if name == "Moments" else 1
    if draw.chance(0.1):
        return single(name, [x], outputs, axes=[x.ndim]).but(refused=True)
    # No axis comes twice: Caffe2 then leaves part of its output unwritten.
    axes = list(draw.rng.permutation(x.ndim)[: draw.integer(0, x.ndim)])
    if name != "Moments":
        axes = [axis - x.ndim * draw.chance() for axis in axes]
    keep = draw.choice([None, 0, 1])
    return single(name, [x], outputs, axes=axes or None, keepdims=keep)


@generator(*(f"Reduce{end}{how}" for end in ("Front", "Back") for how in ("Sum", "Mean", "Max")))
def over_end(draw: Draw, name: str) -> Case:
    x = tensor(draw, np.float32 if name.endswith("Max") else draw.choice(NUMBERS))
    if draw.chance(0.6) or x.size == 0:
        count = draw.maybe(draw.integer(0, x.ndim + 1), 0.7)
        return single(name, [x], num_reduce_dim=count).but(refused=count == x.ndim + 1)
    size = x.shape[0 if "Front" in name else -1]
    least = 0 if x.dtype.kind == "f" and draw.chance(0.3) else 1
    lengths = draw.integers([x.size // size], least, size)
    if draw.chance(0.1):
        return single(name, [x, lengths + size + 1]).but(refused=True)
    return single(name, [x, lengths])


@generator("ReduceFrontWeightedSum")
def weighted_front(draw: Draw, name: str) -> Case:
    x = tensor(draw)
    count = draw.integer(1, x.ndim)
    return single(name, [x, draw.floats(x.shape[:count])], num_reduce_dim=count)


@generator("SumElements", "SumSqrElements", "SumElementsInt", "LpNorm", "Summarize")
def over_all(draw: Draw, name: str) -> Case:
    dtype = {"SumElementsInt": np.int32, "SumSqrElements": draw.choice(REALS)}.get(name, np.float32)
    p = draw.choice([None, 1, 2, 3]) if name == "LpNorm" else None
    x, average = tensor(draw, dtype), draw.maybe(1)
    needs_elements = name == "Summarize" or (name == "LpNorm" and average == 1)
    refused = p == 3 or (needs_elements and x.size == 0)
    return single(name, [x], average=average, p=p).but(refused=refused)


@generator("ReduceTailSum", "RowwiseMax", "ColwiseMax")
def over_fixed_axes(draw: Draw, name: str) -> Case:
    rank = (1, 4) if name == "ReduceTailSum" else (3, 3)
    return single(name, [draw.floats(draw.shape(rank, draw.choice([4, 4, 20])))])


@generator("SumReduceLike")
def sum_like(draw: Draw, name: str) -> Case:
    dtype = draw.choice(REALS)
    a = tensor(draw, dtype)
    first = draw.integer(0, a.ndim - 1)
    like = list(a.shape[first : draw.integer(first, a.ndim)])
    if like and draw.chance(0.3):
        like[draw.choice([0, -1])] = 1
    inputs = [a, np.zeros(like, dtype)]
    if first + len(like) == a.ndim and draw.chance():
        return single(name, inputs)
    if draw.chance(0.3):
        order = draw.choice(["NCHW", "NHWC"])
        return single(name, inputs, axis_str=order[first], order=order)
    return single(name, inputs, axis=first)


@generator("ArgMax", "ArgMin")
def arg_extreme(draw: Draw, name: str) -> Case:
    x = with_ties(draw, tensor(draw, draw.choice(NUMBERS)))
    if x.dtype.kind == "f" and draw.chance(0.4):
        x = draw.with_specials(x)
    axis = draw.maybe(draw.integer(-1, x.ndim), 0.7)
    keep = draw.choice([None, 0, 1])
    return single(name, [x], axis=axis, keepdims=keep).but(refused=axis == x.ndim)


@generator("TopK")
def top_k(draw: Draw, name: str) -> Case:
    x = with_ties(draw, tensor(draw, rank=(1, 3)))
    axis = draw.maybe(draw.integer(0, x.ndim - 1))
    k = draw.integer(0, 7)
    outputs = draw.integer(2, 3)
    if draw.chance(0.3):
        return single(name, [x, np.array([k], np.int64)], outputs, axis=axis).but(refused=k == 0)
    return single(name, [x], outputs, k=k, axis=axis).but(refused=k == 0)


@generator("FlexibleTopK")
def flexible_top_k(draw: Draw, name: str) -> Case:
    x = with_ties(draw, draw.floats([*draw.shape((0, 2)), draw.size(draw.choice([4, 30]))]))
    k = draw.integers([*x.shape[:-1], 1], 1, x.shape[-1], np.int64)
    wrong = draw.chance(0.1)
    return single(name, [x, k + wrong * x.shape[-1]], 2).but(refused=wrong)


def samples(draw: Draw) -> list[Array]:
    dtype = draw.choice(REALS)
    return [draw.floats(draw.shape((1, 2), 6), dtype=dtype) for _ in range(draw.size(3))]


@generator("Histogram")
def histogram(draw: Draw, name: str) -> Case:
    edges = np.unique(with_ties(draw, draw.floats([draw.size(6)])))
    inputs = [with_ties(draw, draw.with_specials(x, 0.1)) for x in samples(draw)]
    return single(name, inputs, bin_edges=edges).but(refused=edges.size < 2)


@generator("SelfBinningHistogram")
def self_binning(draw: Draw, name: str) -> Case:
    return single(
        name,
        samples(draw),
        2,
        num_bins=draw.size(6),
        bin_spacing=draw.choice([None, "linear", "logarithmic"]),
        logspace_start=draw.maybe(0.1),
        abs=draw.maybe(1),
    )


@generator("AccumulateHistogram")
def accumulate_histogram(draw: Draw, name: str) -> Case:
    return single(
        name,
        [with_ties(draw, tensor(draw))],
        2,
        lower_bound=draw.maybe(-1.0),
        upper_bound=draw.maybe(draw.real(0.5, 2)),
        num_buckets=draw.maybe(draw.size(6), 0.8),
    ).but(outputs=["y0"])  # The other output grows with every replay.


@generator("Quantile")
def quantile(draw: Draw, name: str) -> Case:
    return single(
        name,
        [with_ties(draw, x) for x in samples(draw)],
        quantile=draw.choice([0.0, 1.0, 0.5, draw.real(0, 1), draw.real(0, 1)]),
        abs=draw.maybe(0),
        tol=draw.maybe(draw.real(0.01, 0.3)),
    )
