"""Operators that rename, reshape, join, cut and repeat tensors."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single

from ._moved_types import INDICES, NUMBERS, TYPES


def anything(draw: Draw, rank: int | tuple[int, int] = (1, 4)) -> np.ndarray:
    return draw.array(draw.shape(rank, empty=0.1), draw.choice(TYPES))


def resized(shape: tuple[int, ...], axis: int, size: int) -> list[int]:
    sizes = list(shape)
    sizes[axis] = size
    return sizes


@generator("Copy", "CopyFromCPUInput", "EnsureCPUOutput", "EnsureDense", "NegateGradient")
@generator("StopGradient", "Alias", "Size", "FlattenToVec", "MergeDim")
def unary(draw: Draw, name: str) -> Case:
    x = anything(draw, (1 if name == "EnsureDense" else 0, 4))
    return single(name, [x]).but(refused=x.ndim < {"FlattenToVec": 1, "MergeDim": 2}.get(name, 0))


@generator("AliasWithName")
def alias_with_name(draw: Draw, name: str) -> Case:
    case = single(name, [anything(draw, (0, 4))])
    if draw.chance(0.1):
        return case.but(refused=True)
    case.operators[0].arg.add(name="name", s=b"label")
    return case


@generator("CopyOnDeviceLike", "ResizeLike")
def like(draw: Draw, name: str) -> Case:
    x = anything(draw)
    if name == "ResizeLike" and draw.chance(0.1):
        return single(name, [x, draw.floats([x.size + 1])]).but(refused=True)
    return single(name, [x, draw.floats(draw.rng.permutation(x.shape))])


@generator("Shape")
def shape_of(draw: Draw, name: str) -> Case:
    x = anything(draw)
    if draw.chance(0.1):
        return single(name, [x], axes=[x.ndim]).but(refused=True)
    return single(name, [x], axes=draw.maybe(draw.integers([draw.size()], 0, x.ndim - 1)))


@generator("Reshape")
def reshape(draw: Draw, name: str) -> Case:
    x = anything(draw)
    if draw.chance(0.1):
        bad = draw.choice([[-1, -1], [x.size + 1], [-2, 1]])
        return single(name, [x], 2, shape=bad).but(refused=True)
    sizes = draw.rng.permutation([*x.shape, 1]).tolist() if x.size > 0 else [*x.shape, 1]
    sizes = [0 if draw.chance() and x.shape[i : i + 1] == (s,) else s for i, s in enumerate(sizes)]
    if draw.chance():
        sizes[draw.axis(len(sizes))] = -1
    outputs = [draw.choice(["x0", "y"]), "old"]
    if draw.chance():
        return single(name, [x, np.array(sizes, draw.choice(INDICES))], outputs)
    return single(name, [x], outputs, shape=sizes)


@generator("Flatten")
def flatten(draw: Draw, name: str) -> Case:
    x = anything(draw)
    axis = draw.integer(0, x.ndim + 1)
    return single(name, [x], axis=axis).but(refused=axis > x.ndim)


@generator("PrependDim")
def prepend_dim(draw: Draw, name: str) -> Case:
    x = anything(draw)
    size = draw.integer(1, 2)
    return single(name, [x], dim_size=size).but(refused=len(x) % size != 0)


@generator("ExpandDims", "Squeeze")
def unit_axes(draw: Draw, name: str) -> Case:
    shape = draw.shape((1, 5), empty=0.1)
    dims = draw.integers([draw.size(3)], 0, len(shape) - 1).tolist()
    if name == "Squeeze":
        shape = [1 if axis in dims else size for axis, size in enumerate(shape)]
    else:
        shape = [size for axis, size in enumerate(shape) if axis not in dims]
    x = draw.array(shape, draw.choice(TYPES))
    if draw.chance(0.1):
        return single(name, [x], dims=draw.choice([[-1], [9]])).but(refused=True)
    return single(name, [x], [draw.choice(["x0", "y"])], dims=dims)


def draw_axis(draw: Draw) -> tuple[np.ndarray, int, dict[str, object]]:
    """A tensor, an axis of it, and the arguments that name the axis."""
    if draw.chance(0.3):
        order = draw.choice(["NCHW", "NHWC", None])
        return anything(draw, 4), 3 if order == "NHWC" else 1, {"order": order}
    x = anything(draw)
    axis = draw.axis(x.ndim)
    return x, axis, {"axis": axis}


@generator("Concat", "DepthConcat")
def concat(draw: Draw, name: str) -> Case:
    x, axis, arguments = draw_axis(draw)
    count = draw.size()
    if draw.chance(0.25):
        parts = [draw.array(x.shape, x.dtype) for _ in range(count)]
        return single(name, parts, 2, axis=draw.axis(x.ndim + 1), add_axis=1)
    sizes = [draw.size(9, empty=0.1) for _ in range(count)]
    parts = [draw.array(resized(x.shape, axis, size), x.dtype) for size in sizes]
    if x.ndim > 1 and draw.chance(0.1):
        misfit = draw.array([size + 1 for size in x.shape], x.dtype)
        return single(name, [*parts, misfit], 2, **arguments).but(refused=True)
    return single(name, parts, 2, **arguments)


@generator("Split", "DepthSplit")
def split(draw: Draw, name: str) -> Case:
    x, axis, arguments = draw_axis(draw)
    count = draw.size(3)
    whole = draw.array(resized(x.shape, axis, count * draw.size(3)), x.dtype)
    sizes = draw.lengths(count, whole.shape[axis])
    kind = draw.integer(0, 8)
    if kind == 0:
        return single(name, [whole], count, split=sizes + 1, **arguments).but(refused=True)
    if kind < 3:
        return single(name, [whole], whole.shape[axis], axis=axis, add_axis=1)
    if kind < 5:
        return single(name, [whole, sizes], count, **arguments)
    return single(name, [whole], count, split=draw.maybe(sizes), **arguments)


@generator("SplitByLengths")
def split_by_lengths(draw: Draw, name: str) -> Case:
    x, axis, arguments = draw_axis(draw)
    count, total, scale = draw.size(3), draw.size(), draw.size(2)
    whole = draw.array(resized(x.shape, axis, total * scale), x.dtype)
    lengths = draw.lengths(count * draw.size(2), total)
    scales = draw.chance(0.8)
    case = single(name, [whole, lengths], count, use_scaling_lengths=scales, **arguments)
    return case.but(refused=scale > 1 and not scales)


@generator("Append")
def append(draw: Draw, name: str) -> Case:
    x = anything(draw)
    start = draw.floats([0]) if draw.chance(0.2) else x
    return single(name, [start, draw.array(resized(x.shape, 0, draw.size()), x.dtype)], ["x0"])


@generator("Transpose")
def transpose(draw: Draw, name: str) -> Case:
    shape = draw.shape((0, 6), high=3, empty=0.1) if draw.chance() else draw.shape((2, 3), high=19)
    x = draw.array(shape, draw.choice(NUMBERS))
    if draw.chance(0.1):
        return single(name, [x], axes=[0] * (x.ndim + 1)).but(refused=True)
    return single(name, [x], axes=draw.maybe(draw.rng.permutation(x.ndim), 0.8) if x.ndim else None)


@generator("Slice")
def slice_of(draw: Draw, name: str) -> Case:
    x = anything(draw)
    count = draw.integer(1, x.ndim)
    starts, ends = [0] * count, [draw.choice([-1, size, size + 2]) for size in x.shape[:count]]
    axis = draw.integer(0, count - 1)
    size = x.shape[axis]
    bounds = sorted(draw.integer(0, size) for _ in range(2))
    starts[axis], ends[axis] = (draw.choice([bound, bound - size - 1]) for bound in bounds)
    if size > 0 and draw.chance(0.1):
        starts[axis], ends[axis] = 1, 0
        return single(name, [x], starts=starts, ends=ends).but(refused=True)
    if draw.chance():
        return single(name, [x, *np.array([starts, ends], draw.choice(INDICES))])
    return single(name, [x], starts=starts, ends=ends)


@generator("Tile")
def tile(draw: Draw, name: str) -> Case:
    x = draw.array(draw.shape(empty=0.1), draw.choice([*NUMBERS, "uint8", "object"]))
    tiles, axis = draw.size(3, empty=0.1), draw.axis(x.ndim)
    if draw.chance(0.1):
        return single(name, [x], tiles=2, axis=x.ndim).but(refused=True)
    count = draw.size(3)
    # Given only int64 tiles, Caffe2 overwrites its axis with their upper half.
    dtype = "int32" if count == 2 else draw.choice(INDICES)
    inputs = [x, *np.array([[tiles], [axis]], dtype)][:count]
    axis_argument = axis if len(inputs) < 3 else None
    return single(name, inputs, tiles=tiles if len(inputs) < 2 else 7, axis=axis_argument)


@generator("NumpyTile")
def numpy_tile(draw: Draw, name: str) -> Case:
    x = anything(draw, (1, 3))
    refused = draw.chance(0.1)
    repeats = [draw.size(3, empty=0.05) for _ in range(x.ndim + refused)]
    return single(name, [x, np.array(repeats, np.int64)]).but(refused=refused)


@generator("Expand")
def expand(draw: Draw, name: str) -> Case:
    shape = draw.shape()
    sizes = [draw.choice([size, 1]) for size in shape[draw.integer(0, len(shape)) :]]
    x = draw.array(sizes, draw.choice(NUMBERS))
    if x.ndim > 0 and x.shape[-1] > 1 and draw.chance(0.3):
        return single(name, [x, np.array([x.shape[-1] + 1], np.int64)]).but(refused=True)
    wanted = [draw.choice([size, size, 1, -1]) for size in shape[draw.integer(0, 1) :]]
    return single(name, [x, np.array(wanted, np.int64)])
