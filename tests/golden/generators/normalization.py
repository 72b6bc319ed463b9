"""Cases for the normalization operators."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single
from harness.draw import Array


def image(
    draw: Draw, channels: int, spatial: int | tuple[int, int] = (1, 3), empty: float = 0
) -> tuple[Array, str | None]:
    """A batch of images, now and then wider than a vector, and its `order`."""
    pixels = draw.shape(spatial, high=draw.choice([3, 3, 7]))
    order = draw.choice([None, "NCHW", "NHWC", "NHWC"])
    rest = [*pixels, channels] if order == "NHWC" else [channels, *pixels]
    return draw.floats([draw.size(3, empty), *rest]), order


def channel_count(draw: Draw) -> int:
    return draw.size(draw.choice([4, 4, 40]))


def vectors(draw: Draw, count: int, size: int) -> list[Array]:
    return [draw.floats([size]) for _ in range(count)]


@generator("SpatialBN")
def batch_norm_inference(draw: Draw, name: str) -> Case:
    channels = channel_count(draw)
    x, order = image(draw, channels, (0, 3), empty=0.1)
    wrong = draw.chance(0.1)
    inputs = [x, *vectors(draw, 3, channels), draw.floats([channels + wrong], 0.1, 3)]
    epsilon = draw.maybe(draw.real(1e-4, 0.1))
    case = single(name, inputs, [draw.choice(["y", "x0"])], is_test=1, order=order, epsilon=epsilon)
    return case.but(refused=wrong)


@generator("SpatialBN")
def batch_norm_training(draw: Draw, name: str) -> Case:
    channels = channel_count(draw)
    x, order = image(draw, channels, empty=0.1)
    inputs = [x, *vectors(draw, 3, channels), draw.floats([channels], 0.1, 3)]
    batches = draw.maybe(draw.integer(2, 3), 0.3)
    if batches:
        inputs += [draw.floats([channels]), draw.floats([channels], 8, 20)]
    outputs = ["y", "x3", "x4", "mean", "inv_std"]
    momentum = draw.maybe(draw.real(0, 1))
    return single(
        name,
        inputs,
        outputs,
        is_test=0,
        order=order,
        epsilon=0.01,
        momentum=momentum,
        num_batches=batches,
    )


@generator("AffineChannel")
def affine_channel(draw: Draw, name: str) -> Case:
    channels = channel_count(draw)
    x, order = image(draw, channels, (0, 3))
    wrong = draw.chance(0.1)
    inputs = [draw.with_specials(x, 0.05), *vectors(draw, 2, channels + wrong)]
    return single(name, inputs, [draw.choice(["y", "x0"])], order=order).but(refused=wrong)


@generator("ElementwiseLinear")
def elementwise_linear(draw: Draw, name: str) -> Case:
    x = draw.floats(draw.shape((2, 4), empty=0.1))
    axis = draw.maybe(draw.axis(x.ndim))
    wrong = draw.chance(0.1)
    size = int(np.prod(x.shape[1 if axis is None else axis :])) + wrong
    return single(name, [x, *vectors(draw, 2, size)], axis=axis).but(refused=wrong)


@generator("LRN")
def local_response(draw: Draw, name: str) -> Case:
    x, order = image(draw, channel_count(draw), 2, empty=0.1)
    size = draw.choice([0, 1, 2, 3, 3, 4, 5, 5, 5, 9])
    return single(
        name,
        [x],
        draw.integer(1, 2),
        size=size,
        alpha=draw.choice([1e-4, 0.5, 3.0]),
        beta=draw.choice([0.75, 0.5, 1.0, draw.real(-1, 2), None]),
        bias=draw.maybe(draw.real(0.5, 3)),
        order=order,
    ).but(refused=size == 0)


@generator("GroupNorm", "InstanceNorm")
def group_norm(draw: Draw, name: str) -> Case:
    grouped = name == "GroupNorm"
    groups = draw.choice([1, 2, 3, 4, 32])
    channels = groups * draw.size(3)
    x, order = image(draw, channels)
    wrong = draw.chance(0.1)
    return single(
        name,
        [x, *vectors(draw, 2, channels + wrong)],
        draw.choice([1, 3]) if grouped else draw.integer(1, 3),
        group=groups if grouped and groups != 32 else None,
        order=order,
        # With few elements in a group, a small epsilon magnifies Caffe2's rounding errors.
        epsilon=None if x[0].size >= 12 * channels else draw.real(0.01, 0.5),
    ).but(refused=wrong)


@generator("LayerNorm", "RMSNorm")
def layer_norm(draw: Draw, name: str) -> Case:
    dtype = draw.choice([np.float32, np.float32, np.float64])
    shape = [draw.size(3, 0.1), *draw.shape((0, 2), 3), draw.integer(3, draw.choice([5, 70]))]
    axis = draw.maybe(draw.axis(len(shape)))
    features = shape[1 if axis is None else axis :]
    wrong = draw.chance(0.1)
    affine = name == "RMSNorm" or wrong or draw.chance()
    inputs = [draw.floats(shape, dtype=dtype)]
    if affine:
        inputs += [draw.floats([*features, 1 + wrong], dtype=dtype) for _ in range(2)]
    epsilon = draw.maybe(draw.real(1e-3, 0.5))
    if name == "RMSNorm":
        case = single(name, inputs, 2, axis=axis, eps=epsilon)
    else:
        case = single(name, inputs, 3, axis=axis, epsilon=epsilon, elementwise_affine=affine)
    return case.but(refused=wrong)


@generator("Normalize", "NormalizeL1")
def normalize(draw: Draw, name: str) -> Case:
    x = draw.floats(draw.shape((1, 3), draw.choice([4, 20]), empty=0.1))
    if draw.chance(0.1):
        return single(name, [x], axis=x.ndim).but(refused=True)
    if name == "Normalize":
        x *= draw.choice([1, 1, 1, 0, 1e-13])
    return single(name, [x], axis=draw.maybe(draw.axis(x.ndim)))


@generator("BatchMoments", "ChannelStats")
def channel_statistics(draw: Draw, name: str) -> Case:
    x, order = image(draw, channel_count(draw), (0, 3))
    return single(name, [x], 2, order=order)
