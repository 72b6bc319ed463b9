from __future__ import annotations

from typing import Any

import numpy as np
from harness import Case, Draw, generator, op, single

from ._weights import with_constants
from ._window import SAME, VALID, draw_window, image_shape, per_axis, spatial_rank, spelled

CONVS = ["Conv", "Conv1D", "Conv2D", "Conv3D", "ConvRelu"]


def layer(
    draw: Draw, name: str, x: list[int], weights: list[int], bias: list[int], **arguments: Any
) -> Case:
    shapes = [x, weights, bias] if draw.chance(0.8) else [x, weights]
    inputs = [draw.floats(shape, -1, 1) for shape in shapes]
    return with_constants(draw, single(name, inputs, **arguments))


@generator(*CONVS)
def any_window(draw: Draw, name: str) -> Case:
    rank, order = spatial_rank(draw, name), draw.choice([None, "NHWC"])
    arguments, kernel, image = draw_window(draw, rank, [VALID, SAME], dilate=True)
    groups, widest = draw.choice([1, 1, 2, 3]), draw.choice([2, 2, 20])
    inputs, outputs = draw.size(widest), groups * draw.size(widest)
    refused = draw.chance(0.08)
    x = image_shape(draw.size(2, empty=0.05), groups * inputs + refused, image, order)
    weights = image_shape(outputs, inputs, kernel, order)
    case = layer(draw, name, x, weights, [outputs], order=order, group=groups, **arguments)
    return case.but(refused=refused)


@generator("Conv", "Conv2D", "ConvRelu")
def layer_of_a_real_net(draw: Draw, name: str) -> Case:
    """Large enough for the specialised kernels: Winograd, depthwise, pointwise and stems."""
    kernel, stride = draw.choice([(1, 1), (1, 2), (3, 1), (3, 1), (3, 2), (5, 1), (5, 2), (7, 2)])
    groups, inputs, outputs = draw.choice(
        [
            (1, draw.integer(16, 80), draw.integer(16, 80)),
            (1, draw.integer(16, 80), draw.integer(16, 80)),
            (1, 3, draw.integer(16, 70)),
            (draw.integer(8, 100), 1, draw.choice([1, 1, 1, 2])),
            (draw.integer(2, 4), draw.integer(4, 24), draw.integer(4, 24)),
        ]
    )
    order = draw.choice([None, "NHWC"])
    image = [draw.integer(7, 36), draw.integer(7, 36)]
    return layer(
        draw,
        name,
        image_shape(draw.size(2), groups * inputs, image, order),
        image_shape(groups * outputs, inputs, [kernel, kernel], order),
        [groups * outputs],
        order=order,
        group=groups,
        kernel=kernel,
        stride=stride,
        pads=draw.choice([[kernel // 2] * 4] * 2 + [draw.integers([4], 0, kernel)]),
    )


@generator("ConvTranspose")
def transposed(draw: Draw, name: str) -> Case:
    kernel, strides = per_axis(draw, 2, 4), per_axis(draw, 2, 3)
    arguments = {**spelled(draw, "kernel", kernel), **spelled(draw, "stride", strides)}
    if draw.chance():
        arguments.update(spelled(draw, "adj", [draw.integer(0, s - 1) for s in strides]))
    if draw.chance(0.2):
        arguments["legacy_pad"] = draw.choice([VALID, SAME])
    elif draw.chance(0.7):
        arguments.update(spelled(draw, "pad", [draw.integer(0, (k - 1) // 2) for k in kernel * 2]))
    order, groups = draw.choice([None, "NHWC"]), draw.choice([1, 1, 2, 3])
    widest, refused = draw.choice([2, 2, 40]), draw.chance(0.08)
    inputs, outputs = groups * draw.size(widest), draw.size(widest)
    image = draw.shape(2, draw.choice([3, 14]))
    x = image_shape(draw.size(2, empty=0.05), inputs + refused, image, order)
    weights = image_shape(inputs, outputs, kernel, order)
    case = layer(draw, name, x, weights, [groups * outputs], order=order, group=groups, **arguments)
    return case.but(refused=refused)


@generator("LC", "LC1D", "LC2D", "LC3D")
def locally_connected(draw: Draw, name: str) -> Case:
    rank = spatial_rank(draw, name)
    order = draw.maybe("NHWC") if rank == 2 else None
    kernel, strides, image = (np.array(draw.shape(rank, 2)) for _ in range(3))
    dilations = draw.integers([rank], 1, 2)
    pads = draw.integers([2, rank], 0, 1) * draw.chance()
    output = list((image + pads.sum(axis=0) - 1) // strides + 1)
    image += (kernel - 1) * dilations
    inputs, outputs, refused = draw.size(2), draw.size(3), draw.chance(0.08)
    return layer(
        draw,
        name,
        image_shape(draw.size(3), inputs + refused, image, order),
        output + image_shape(outputs, inputs, kernel, order),
        [*output, outputs],
        order=order,
        kernels=kernel,
        strides=strides,
        dilations=dilations,
        pads=pads,
    ).but(refused=refused)


@generator("Im2Col", "Col2Im")
def patches(draw: Draw, name: str) -> Case:
    order = draw.maybe("NHWC")
    arguments = {"order": order, "kernel": draw.size(2), "pad": draw.maybe(1)}
    for key in ("kernel_h", "stride", "stride_w", "dilation", "dilation_h"):
        arguments[key] = draw.maybe(draw.size(2))
    image = [draw.integer(3, 5), draw.integer(3, 5)]
    operators = [op("Im2Col", ["x"], ["patches"], **arguments)]
    if name == "Col2Im":
        operators.append(op(name, ["patches", "x"], ["y"], **arguments))
    return Case(
        operators, {"x": draw.floats(image_shape(draw.size(2), draw.size(2), image, order))}
    )
