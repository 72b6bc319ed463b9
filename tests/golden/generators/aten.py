"""The PyTorch functions that the ATen operator supports."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single

from ._moved_types import INDICES, NUMBERS


def call(function: str, inputs: list[np.ndarray], outputs: int = 1, **arguments: object) -> Case:
    return single("ATen", inputs, outputs, operator=function, **arguments)


def function_of(name: str) -> str:
    """Each function is recorded like an operator of its own, as ATen_FUNCTION."""
    return name.removeprefix("ATen_")


def narrowed(draw: Draw, shape: list[int]) -> list[int]:
    """A shape that broadcasts to `shape`."""
    return [draw.choice([size, size, 1]) for size in shape[draw.integer(0, 1) :]]


@generator("ATen_max", "ATen_min")
def extreme(draw: Draw, name: str) -> Case:
    x = draw.array(draw.shape(), draw.choice(NUMBERS))
    x = draw.with_specials(x, 0.1) if x.dtype.kind == "f" else x
    if draw.chance(0.2):
        return call(function_of(name), [x])
    keepdim = draw.maybe(draw.chance())
    return call(function_of(name), [x], draw.size(2), dim=draw.axis(x.ndim), keepdim=keepdim)


@generator("ATen_cumsum", "ATen_unsqueeze", "ATen_nonzero")
def unary(draw: Draw, name: str) -> Case:
    x = draw.array(draw.shape((0, 3), empty=0.1), draw.choice([*NUMBERS, "bool", "uint8"]))
    axes = x.ndim + 1 if name == "ATen_unsqueeze" else max(x.ndim, 1)
    if draw.chance(0.1):
        return call(function_of(name), [x], dim=axes).but(refused=True)
    return call(function_of(name), [x], dim=None if name == "ATen_nonzero" else draw.axis(axes))


@generator("ATen_where")
def where(draw: Draw, _: str) -> Case:
    shape, dtype = draw.shape(empty=0.1), draw.choice(NUMBERS)
    condition = draw.array(narrowed(draw, shape), bool).astype(draw.choice(["bool", "uint8"]))
    return call("where", [condition, *(draw.array(narrowed(draw, shape), dtype) for _ in "ab")])


@generator("ATen_index")
def index(draw: Draw, _: str) -> Case:
    x = draw.array(draw.shape(), draw.choice(NUMBERS))
    axes, shape = draw.size(x.ndim), draw.shape((1, 2), high=3)
    if draw.chance(0.1):
        return call("index", [x, np.array([len(x)])]).but(refused=True)
    if draw.chance(0.4):
        rest = [draw.integers([1], 0, size - 1, np.int64) for size in x.shape[axes:][:1]]
        return call("index", [x, draw.array(x.shape[:axes], bool), *rest[: draw.integer(0, 1)]])
    indices = [draw.integers(narrowed(draw, shape), -n, n - 1, np.int64) for n in x.shape[:axes]]
    return call("index", [x, *indices])


@generator("ATen_layer_norm")
def layer_norm(draw: Draw, _: str) -> Case:
    shape = [*draw.shape((0, 1)), draw.integer(3, 9)]
    x = draw.floats([*draw.shape((0, 2), high=3), *shape])
    inputs = [x, draw.floats(shape), draw.floats(shape)]
    return call("layer_norm", inputs, normalized_shape=shape, eps=0.01, cudnn_enable=1)


@generator("ATen_group_norm")
def group_norm(draw: Draw, _: str) -> Case:
    groups = draw.size(3)
    channels = groups * draw.integer(2, 3)
    x = draw.floats([draw.size(2), channels, *draw.shape((0, 2), high=3)])
    inputs = [x, draw.floats([channels]), draw.floats([channels])]
    return call("group_norm", inputs, num_groups=groups, eps=0.01, cudnn_enabled=1)


@generator("ATen_embedding_bag")
def embedding_bag(draw: Draw, _: str) -> Case:
    table, dtype = draw.floats(draw.shape(2, high=5)), draw.choice(INDICES)
    indices = draw.integers([draw.size(8)], 0, len(table) - 1, dtype)
    offsets = np.cumsum([0, *draw.lengths(draw.size(), len(indices))]).astype(dtype)
    arguments = {"scale_grad_by_freq": 0, "sparse": 0}
    if draw.chance(0.3):
        inputs = [table, indices, offsets, draw.floats(indices.shape)]
        last = draw.chance()
        return call("embedding_bag", inputs, 4, mode=0, include_last_offset=last, **arguments)
    inputs = [table, indices, offsets[:-1]]
    return call("embedding_bag", inputs, 4, mode=draw.integer(0, 2), **arguments)


@generator("ATen_grid_sampler")
def grid_sampler(draw: Draw, _: str) -> Case:
    axes, batch = draw.choice([2, 2, 3]), draw.size(2)
    x = draw.floats([batch, draw.size(2), *draw.shape(axes)])
    grid = draw.floats([batch, *draw.shape(axes, high=3), axes], *draw.choice([(-1, 1), (-4, 4)]))
    return call(
        "grid_sampler",
        [x, grid],
        interpolation_mode=draw.integer(0, 2 if axes == 2 else 1),
        padding_mode=draw.integer(0, 2),
        align_corners=draw.chance(),
    )
