from __future__ import annotations

from typing import Any

import numpy as np
from harness import Case, Draw, generator, single
from harness.draw import Array

from ._window import image_shape


def boxes(draw: Draw, count: int, size: float, rotated: bool = False, margin: float = 0) -> Array:
    """Boxes in a square of `size`, or up to `margin` outside it."""
    corner = draw.floats([count, 2], -margin, 0.7 * size)
    extent = draw.floats([count, 2], 0.02 * size, 0.5 * size + margin)
    if rotated:
        return np.hstack([corner + extent / 2, extent, draw.floats([count, 1], -90, 90)])
    return np.hstack([corner, corner + extent])


def indexed(draw: Draw, rois: Array, images: int) -> Array:
    index = np.sort(draw.integers([len(rois)], 0, images - 1, np.float32))
    return np.hstack([index[:, None], rois])


def image_info(draw: Draw, images: int) -> Array:
    return np.hstack([draw.floats([images, 2], 50, 100), draw.floats([images, 1], 0.6, 1.6)])


def decoding(draw: Draw) -> dict[str, Any]:
    bounds = draw.choice([(None, None), (-45, 135), (-180, 180)])
    return {
        "legacy_plus_one": draw.maybe(0),
        "angle_bound_on": draw.maybe(0, 0.3),
        "angle_bound_lo": bounds[0],
        "angle_bound_hi": bounds[1],
        "clip_angle_thresh": draw.maybe(draw.choice([-1.0, 50.0])),
    }


@generator("RoIAlign", "RoIAlignRotated", "RoIPool")
def pool_regions(draw: Draw, name: str) -> Case:
    aligns = name != "RoIPool"
    order = draw.choice([None, "NHWC"]) if aligns else None
    images, scale = draw.size(2), draw.choice([None, 0.25, 0.1])
    channels = draw.size(draw.choice([2, 2, 10, 150]))
    x = draw.floats(image_shape(images, channels, draw.shape(2, 8), order))
    size = 8 / (scale or 1)
    margin = draw.choice([0, size / 3, 10 * size])
    rois = boxes(draw, draw.size(3, empty=0.1), size, name == "RoIAlignRotated", margin)
    if not aligns or draw.chance(0.8):
        rois = indexed(draw, rois, images)
        if len(rois) and draw.chance(0.08):
            rois[-1, 0] = images
            return single(name, [x, rois], is_test=1, order=order).but(refused=True)
    arguments = {
        "order": order,
        "spatial_scale": scale,
        "pooled_h": draw.maybe(draw.size(3), 0.9),
        "pooled_w": draw.maybe(draw.size(4), 0.9),
    }
    if not aligns:
        outputs = draw.integer(1, 2)
        return single(name, [x, rois], outputs, is_test=int(outputs == 1), **arguments)
    ratio = draw.maybe(draw.integer(0, 3))
    return single(name, [x, rois], sampling_ratio=ratio, aligned=draw.maybe(1), **arguments)


@generator("BBoxTransform")
def transform(draw: Draw, name: str) -> Case:
    rotated, images, count = draw.chance(0.4), draw.size(3), draw.size(5, empty=0.1)
    rois = boxes(draw, count, 80, rotated)
    deltas = draw.floats([count, draw.size(3) * rois.shape[1]]) * np.float32(draw.choice([0.5, 4]))
    if images > 1 or draw.chance():
        rois = indexed(draw, rois, images)
    refused = draw.chance(0.08)
    return single(
        name,
        [rois, deltas, image_info(draw, images)],
        draw.integer(1, 2),
        rotated=int(rotated),
        weights=[1.0] if refused else draw.maybe(draw.floats([4], 1, 10)),
        apply_scale=draw.maybe(0),
        **decoding(draw),
    ).but(refused=refused)


@generator("GenerateProposals", "GenerateProposalsCPP")
def propose(draw: Draw, name: str) -> Case:
    images, count = draw.size(2), draw.size(3)
    grid = draw.shape(2, draw.choice([2, 3, 9]))
    anchors = boxes(draw, count, 70, rotated=draw.chance(0.3))
    scores = draw.floats([images, count, *grid], 0, 1)
    refused = draw.chance(0.08)
    deltas = draw.floats([images, anchors.size + refused, *grid], -0.6, 0.6)
    return single(
        name,
        [scores, deltas, image_info(draw, images), anchors],
        2,
        spatial_scale=draw.maybe(0.2),
        pre_nms_topN=draw.maybe(draw.integer(0, 40)),
        post_nms_topN=draw.maybe(draw.integer(0, 20)),
        nms_thresh=draw.maybe(draw.real(0.1, 0.8)),
        min_size=draw.choice([None, 1.0, 5.0]),
        **decoding(draw),
    ).but(refused=refused)


@generator("BoxWithNMSLimit")
def suppress(draw: Draw, name: str) -> Case:
    count, classes = draw.size(draw.choice([4, 6, 60]), empty=0.1), draw.integer(2, 4)
    rotated, shared, background = draw.chance(0.3), draw.chance(0.2), draw.chance(0.7)
    columns = 1 if shared else classes - (not background)
    each = boxes(draw, count * columns, 40, rotated)
    inputs = [draw.floats([count, classes], 0, 1), each.reshape(count, columns * each.shape[1])]
    refused = draw.chance(0.08)
    if refused or draw.chance():
        splits = draw.lengths(draw.size(3), count + refused)
        inputs.append(splits.astype(draw.choice([np.float32, np.int32])))
    return single(
        name,
        inputs,
        draw.choice([3, 4, 6]),
        rotated=int(rotated),
        cls_agnostic_bbox_reg=int(shared),
        input_boxes_include_bg_cls=int(background),
        output_classes_include_bg_cls=draw.maybe(0, 0.3),
        legacy_plus_one=draw.maybe(0),
        score_thresh=draw.maybe(draw.real(0, 1)),
        nms=draw.maybe(draw.real(0.02, 0.5)),
        detections_per_im=draw.maybe(draw.integer(0, 8)),
        soft_nms_enabled=draw.maybe(1, 0.4),
        soft_nms_method=draw.maybe("gaussian"),
        soft_nms_sigma=draw.maybe(0.1),
        soft_nms_min_score_thres=draw.maybe(0.3),
    ).but(refused=refused)


@generator("CollectRpnProposals", "DistributeFpnProposals", "CollectAndDistributeFpnRpnProposals")
def pyramid(draw: Draw, name: str) -> Case:
    def regions() -> Array:
        return indexed(draw, boxes(draw, draw.size(4, empty=0.2), draw.choice([300, 1500])), 2)

    def level_arguments(prefix: str, levels: int, default: int) -> dict[str, int]:
        if levels == default:
            return {}
        lowest = draw.integer(1, 4)
        return {f"{prefix}_min_level": lowest, f"{prefix}_max_level": lowest + levels - 1}

    inputs, outputs, arguments = [regions()], 0, {}
    if "Collect" in name:
        rois = [regions() for _ in range(draw.size(5))]
        inputs = rois + [draw.floats([len(level)], 0, 1).round(1) for level in rois]
        outputs += 1
        arguments.update(
            level_arguments("rpn", len(rois), 5), rpn_post_nms_topN=draw.maybe(draw.integer(0, 6))
        )
    if "Distribute" in name:
        levels = draw.size(4)
        outputs += levels + 1
        arguments.update(
            level_arguments("roi", levels, 4),
            roi_canonical_scale=draw.maybe(100),
            roi_canonical_level=draw.maybe(3),
            legacy_plus_one=draw.maybe(0),
        )
    refused = draw.chance(0.08)
    return single(name, inputs, outputs + refused, **arguments).but(refused=refused)


@generator("BatchPermutation")
def permute(draw: Draw, name: str) -> Case:
    x = draw.floats(draw.shape(empty=0.1))
    indices = draw.rng.permutation(len(x)).astype(np.int32)
    refused = x.size > 0 and draw.chance(0.1)
    return single(name, [x, indices + np.int32(refused)]).but(refused=refused)


@generator("HeatmapMaxKeypoint")
def keypoints(draw: Draw, name: str) -> Case:
    count, size, refused = draw.size(2, empty=0.1), draw.integer(2, 7), draw.chance(0.08)
    maps = draw.floats([count, draw.size(3), size, size + refused])
    inputs = [maps, boxes(draw, count, draw.choice([3, 100]))]
    return single(name, inputs, should_output_softmax=draw.maybe(1)).but(refused=refused)


@generator("RMACRegions")
def rmac(draw: Draw, name: str) -> Case:
    x = np.zeros([draw.size(2, empty=0.1), 1, *draw.shape(2, draw.choice([6, 40]))], np.float32)
    return single(name, [x], scales=draw.maybe(draw.size(5)), overlap=draw.maybe(draw.real(0, 1)))
