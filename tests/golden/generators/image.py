"""Operators that rearrange, pad, resize and convert images."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single

SCALES = [0.5, 1.0, 1.3, 1.5, 2.0, 2.0, 2.7, 3.0]


def image(draw: Draw, high: int = 5, empty: float = 0.1) -> np.ndarray:
    return draw.floats([draw.size(2, empty), *draw.shape(3, high)])


@generator("NCHW2NHWC", "NHWC2NCHW")
def switch_order(draw: Draw, name: str) -> Case:
    x = draw.floats(draw.shape((2, 5), high=draw.choice([3, 7]), empty=0.1))
    return single(name, [x]).but(refused=x.ndim < 3)


@generator("ChannelShuffle")
def channel_shuffle(draw: Draw, name: str) -> Case:
    order, groups = draw.choice(["NCHW", "NHWC", None]), draw.choice([1, 2, 3, 4, 8])
    refused = groups > 1 and draw.chance(0.1)
    shape = [draw.size(2, empty=0.1), *draw.shape((0, 3), high=2)]
    shape.insert(len(shape) if order == "NHWC" else 1, groups * draw.size(12) + refused)
    return single(name, [draw.floats(shape)], group=groups, order=order).but(refused=refused)


@generator("PadImage")
def pad_image(draw: Draw, name: str) -> Case:
    x, order = image(draw), draw.choice(["NCHW", "NHWC"])
    mode = draw.choice(["constant", "reflect", "edge", None])
    if draw.chance(0.1):
        return single(name, [x], pad=1, mode="wrap").but(refused=True)
    smallest = min(x.shape[2:] if order == "NCHW" else x.shape[1:3])
    pads = draw.integers([4], -(smallest // 3), smallest - 1 if mode == "reflect" else 3)
    sides = dict(zip(["pad_t", "pad_l", "pad_b", "pad_r"], pads))
    arguments = draw.choice([{"pad": abs(pads[0])}, {"pads": pads}, sides])
    return single(name, [x], order=order, mode=mode, value=draw.maybe(1.5), **arguments)


@generator("ResizeNearest", "UpsampleBilinear")
def resize(draw: Draw, name: str) -> Case:
    x = image(draw, high=draw.choice([3, 9]))
    order = draw.choice(["NCHW", "NHWC"]) if name == "ResizeNearest" else None
    scales = [draw.choice(SCALES), draw.choice(SCALES)]
    if draw.chance(0.1):
        return single(name, [x], height_scale=-1.0, width_scale=1.0).but(refused=True)
    if draw.chance(0.3):
        return single(name, [x, np.array(scales, np.float32)], order=order)
    return single(name, [x], order=order, height_scale=scales[0], width_scale=scales[1])


@generator("ResizeNearest3D")
def resize_3d(draw: Draw, name: str) -> Case:
    x = draw.floats(draw.shape(5, high=3))
    scale = draw.choice([1.0, 2.0])
    return single(name, [x], temporal_scale=scale, height_scale=2.0, width_scale=2.0)


@generator("UpsampleNearest")
def upsample_nearest(draw: Draw, name: str) -> Case:
    return single(name, [draw.floats(draw.shape((3, 4)))], scale=draw.maybe(draw.size(), 0.8))


@generator("IntegralImage")
def integral_image(draw: Draw, name: str) -> Case:
    return single(name, [image(draw)])


@generator("SpaceToBatch", "BatchToSpace")
def space_and_batch(draw: Draw, name: str) -> Case:
    block, pad = draw.size(3), draw.integer(0, 1)
    top = draw.maybe(draw.integer(0, 1), 0.3)
    images, channels, height, width = np.add(draw.shape(4, high=2), [0, 0, 2, 2])
    if name == "BatchToSpace":
        shape = [images * block * block, channels, height, width]
    else:
        rows = height * block - pad - (pad if top is None else top)
        shape = [images, channels, rows, width * block - 2 * pad]
    return single(name, [draw.floats(shape)], block_size=block, pad=pad, pad_t=top)


@generator("NormalizePlanarYUV")
def normalize_planar_yuv(draw: Draw, name: str) -> Case:
    x = image(draw)
    shape = [1, x.shape[1]]
    return single(name, [x, draw.floats(shape), draw.floats(shape, 0.5, 2)])


@generator("PackedInt8BGRANHWCToNCHWCStylizerPreprocess")
def stylizer_preprocess(draw: Draw, name: str) -> Case:
    channels = 3 if draw.chance(0.1) else 4
    x = draw.integers([draw.size(2), *draw.shape(2, high=7), channels], 0, 255, np.uint8)
    return single(name, [x, draw.floats([3], 90, 130)], noise_std=0.0).but(refused=channels == 3)


@generator("BRGNCHWCToPackedInt8BGRAStylizerDeprocess")
def stylizer_deprocess(draw: Draw, name: str) -> Case:
    channels = 4 if draw.chance(0.1) else 3
    x = draw.floats([draw.size(2), channels, *draw.shape(2, high=7)], -200, 200)
    inputs = [draw.with_specials(x, 0.05), draw.floats([3], 90, 130)]
    return single(name, inputs).but(refused=channels == 4)
