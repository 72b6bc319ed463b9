"""Int8 operators. The init net makes their Int8 inputs."""

from __future__ import annotations

from typing import Any

import numpy as np
from generators.quantized import Builder
from harness import Case, op, single

from .images import regions
from .registry import NHWC, Setting, timed

_GRID: dict[str, Any] = {"Y_scale": 1 / 64, "Y_zero_point": 128}


def _with_images(s: Setting, count: int = 1) -> Builder:
    build = Builder(s.draw)
    for _ in range(count):
        build.activation([1, s.side, s.side, s.channels], _GRID)
    return build


def _case(s: Setting, build: Builder, outputs: int = 1, **arguments: Any) -> Case:
    names = [f"y{index}" for index in range(outputs)]
    operator = op(s.name, build.names, names, **{**_GRID, "order": NHWC, **arguments})
    return Case([operator], build.inputs, init=[*build.init, *build.operators])


@timed("Int8Quantize")
def quantize(s: Setting) -> Case:
    return single(s.name, [s.matrix()], **_GRID)


@timed("Int8GivenTensorFill Int8GivenIntTensorFill")
def given(s: Setting) -> Case:
    values = s.draw.integers([s.rows * 16], 0, 255, np.uint8)
    packed = values.tobytes() if s.name == "Int8GivenTensorFill" else values
    return _case(s, Builder(s.draw), shape=values.shape, values=packed)


@timed("Int8AveragePool Int8AveragePoolRelu Int8MaxPool Int8MaxPoolRelu")
def pool(s: Setting) -> Case:
    return _case(s, _with_images(s), kernel=3, stride=2)


@timed("Int8ChannelShuffle Int8Dequantize Int8Flatten Int8LeakyRelu Int8Relu Int8Reshape")
@timed("Int8ResizeNearest Int8Slice Int8Transpose")
def one_image(s: Setting) -> Case:
    arguments: dict[str, dict[str, Any]] = {
        "Int8ChannelShuffle": {"group": 4, "kernel": 1},
        "Int8Reshape": {"shape": [-1, 8]},
        "Int8ResizeNearest": {"height_scale": 2.0, "width_scale": 2.0},
        "Int8Slice": {"starts": [0, 0, 0, 0], "ends": [-1, -1, -1, s.channels // 2]},
        "Int8Transpose": {"axes": [0, 3, 1, 2]},
    }
    outputs = 2 if s.name == "Int8Reshape" else 1
    return _case(s, _with_images(s), outputs, **arguments.get(s.name, {}))


@timed("Int8Sigmoid Int8Softmax")
def probabilities(s: Setting) -> Case:
    build = Builder(s.draw)
    build.activation([s.rows, s.columns], _GRID)
    return _case(s, build, Y_scale=1 / 256, Y_zero_point=0)


@timed("Int8Add Int8AddRelu Int8Concat Int8Sum Int8SumRelu")
def two_images(s: Setting) -> Case:
    return _case(s, _with_images(s, 2))


@timed("Int8Conv Int8ConvRelu", ("dense", "depthwise"))
@timed("Int8ConvTranspose", ("dense",))
def convolution(s: Setting) -> Case:
    build, groups = _with_images(s), s.channels if s.variant == "depthwise" else 1
    build.weights([s.channels, 3, 3, s.channels // groups], s.channels, _GRID)
    return _case(s, build, kernel=3, pad=1, group=groups, Y_scale=0.5)


@timed("Int8FC")
def fully_connected(s: Setting) -> Case:
    build = Builder(s.draw)
    build.activation([s.rows, s.columns], _GRID)
    build.weights([s.columns, s.columns], s.columns, _GRID)
    return _case(s, build, Y_scale=0.5)


@timed("Int8RoIAlign")
def pool_regions(s: Setting) -> Case:
    build = _with_images(s)
    build.plain(regions(s, s.pick(2, 100)))
    return _case(s, build, spatial_scale=1 / 16, pooled_h=7, pooled_w=7, sampling_ratio=2)
