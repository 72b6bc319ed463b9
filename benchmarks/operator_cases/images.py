"""Convolution, pooling, image norms, resizing and detection."""

from __future__ import annotations

from typing import Any

import numpy as np
from generators._window import spatial_rank
from generators.detection import boxes, indexed
from harness import Array, Case, single

from .registry import BOTH, NCHW, NHWC, Setting, timed

_STRIDE = 16  # Of a detector's feature map, in pixels.


@timed("Conv1D Conv2D Conv3D", BOTH)
def convolution(s: Setting) -> Case:
    rank = spatial_rank(s.draw, s.name)
    weights = s.draw.floats(s.laid_out(s.channels, s.channels, [3] * rank))
    inputs = [s.image(rank), weights, s.draw.floats([s.channels])]
    return single(s.name, inputs, kernels=[3] * rank, pads=[1, 1] * rank, order=s.variant)


@timed("Conv", BOTH)
def pointwise_convolution(s: Setting) -> Case:
    weights = s.draw.floats(s.laid_out(s.channels, s.channels, [1, 1]))
    return single(s.name, [s.image(), weights], kernel=1, order=s.variant)


@timed("Conv", ("depthwise",))
def depthwise_convolution(s: Setting) -> Case:
    weights = s.draw.floats([s.channels, 1, 3, 3])
    return single(s.name, [s.image(), weights], kernel=3, pad=1, group=s.channels)


@timed("ConvTranspose", BOTH)
def transposed_convolution(s: Setting) -> Case:
    weights = s.draw.floats(s.laid_out(s.channels, s.channels // 2, [4, 4]))
    return single(s.name, [s.image(), weights], kernel=4, stride=2, pad=1, order=s.variant)


@timed("AveragePool1D AveragePool2D AveragePool3D MaxPool1D MaxPool2D MaxPool3D", BOTH)
def pool(s: Setting) -> Case:
    rank = spatial_rank(s.draw, s.name)
    return single(s.name, [s.image(rank)], kernels=[3] * rank, strides=[2] * rank, order=s.variant)


@timed("AveragePool MaxPool", BOTH)
def global_pool(s: Setting) -> Case:
    return single(s.name, [s.image()], global_pooling=1, order=s.variant)


@timed("AffineChannel GroupNorm InstanceNorm PRelu SpatialBN", BOTH)
def per_channel(s: Setting) -> Case:
    count = {"PRelu": 1, "SpatialBN": 4}.get(s.name, 2)
    vectors = [s.draw.floats([s.channels], 0.5, 2) for _ in range(count)]
    group = 4 if s.name == "GroupNorm" else None
    return single(s.name, [s.image(), *vectors], order=s.variant, is_test=1, group=group)


@timed("LRN ChannelShuffle PadImage ResizeNearest", BOTH)
@timed("UpsampleBilinear UpsampleNearest NCHW2NHWC", (NCHW,))
@timed("NHWC2NCHW", (NHWC,))
def one_image(s: Setting) -> Case:
    doubled = {"height_scale": 2.0, "width_scale": 2.0}
    arguments: dict[str, dict[str, Any]] = {
        "LRN": {"size": 5, "alpha": 1e-4, "beta": 0.75},
        "ChannelShuffle": {"group": 4},
        "PadImage": {"pad": 2, "mode": "reflect"},
        "ResizeNearest": doubled,
        "UpsampleBilinear": doubled,
    }
    return single(s.name, [s.image()], order=s.variant, **arguments.get(s.name, {}))


@timed("NormalizePlanarYUV")
def normalize_planes(s: Setting) -> Case:
    return single(s.name, [s.image(), *s.draw.floats([2, 1, s.channels], 0.5, 2)])


@timed("PackedInt8BGRANHWCToNCHWCStylizerPreprocess")
def stylizer_input(s: Setting) -> Case:
    pixels = s.draw.integers([1, 4 * s.side, 4 * s.side, 4], 0, 255, np.uint8)
    return single(s.name, [pixels, s.draw.floats([3], 90, 130)])


@timed("BRGNCHWCToPackedInt8BGRAStylizerDeprocess")
def stylizer_output(s: Setting) -> Case:
    planes = s.draw.floats([1, 3, 4 * s.side, 4 * s.side], -150, 150)
    return single(s.name, [planes, s.draw.floats([3], 90, 130)])


def regions(s: Setting, count: int) -> Array:
    return indexed(s.draw, boxes(s.draw, count, _STRIDE * s.side), 1)


def _image_info(s: Setting) -> Array:
    return np.array([[_STRIDE * s.side, _STRIDE * s.side, 1]], np.float32)


@timed("RoIAlign", BOTH)
@timed("RoIPool", (NCHW,))
def pool_regions(s: Setting) -> Case:
    return single(
        s.name,
        [s.image(), regions(s, s.pick(2, 100))],
        order=s.variant,
        spatial_scale=1 / _STRIDE,
        pooled_h=7,
        pooled_w=7,
        sampling_ratio=2,
        is_test=1,
    )


@timed("BBoxTransform")
def decode_boxes(s: Setting) -> Case:
    deltas = s.draw.floats([s.rows, 4 * s.pick(2, 81)], -0.5, 0.5)
    return single(s.name, [regions(s, s.rows), deltas, _image_info(s)], weights=[1.0] * 4)


@timed("GenerateProposals")
def propose(s: Setting) -> Case:
    anchors = boxes(s.draw, s.pick(3, 15), 200)
    scores = s.draw.floats([1, len(anchors), s.side, s.side], 0, 1)
    deltas = s.draw.floats([1, anchors.size, s.side, s.side], -0.5, 0.5)
    return single(s.name, [scores, deltas, _image_info(s), anchors], 2)


@timed("BoxWithNMSLimit")
def suppress(s: Setting) -> Case:
    classes = s.pick(2, 81)
    scores = s.draw.floats([s.rows, classes], 0, 1) ** 16
    return single(s.name, [scores, boxes(s.draw, scores.size, 800).reshape(s.rows, -1)], 3)


@timed("CollectRpnProposals CollectAndDistributeFpnRpnProposals")
def collect(s: Setting) -> Case:
    levels = [regions(s, 4 * s.rows) for _ in range(5)]
    scores = [s.draw.floats([len(level)], 0, 1) for level in levels]
    return single(s.name, levels + scores, 6 if "Distribute" in s.name else 1)


@timed("DistributeFpnProposals")
def distribute(s: Setting) -> Case:
    return single(s.name, [regions(s, 4 * s.rows)], 5)


@timed("HeatmapMaxKeypoint")
def keypoints(s: Setting) -> Case:
    maps = s.draw.floats([s.pick(1, 4), s.pick(2, 17), s.side, s.side])
    return single(s.name, [maps, boxes(s.draw, len(maps), 800)], should_output_softmax=1)
