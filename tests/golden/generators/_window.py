"""Random window arguments, for pooling and convolution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from harness import Draw

VALID, SAME, CAFFE_POOLING = 1, 2, 3


def spatial_rank(draw: Draw, name: str) -> int:
    """The rank that a name such as MaxPool3D asks for, or any."""
    return int(name[-2]) if name.endswith("D") else draw.choice([1, 2, 2, 2, 3])


def image_shape(batch: int, channels: int, spatial: Sequence[int], order: str | None) -> list[int]:
    return [batch, *spatial, channels] if order == "NHWC" else [batch, channels, *spatial]


def spelled(draw: Draw, name: str, values: Sequence[int]) -> dict[str, Any]:
    """`values` as the argument `name`, in one of the spellings that can express them."""
    sides = "tlbr" if name == "pad" else "hw"
    if len(values) != len(sides) or draw.chance(0.3):
        return {f"{name}s": list(values)}
    if len(set(values)) == 1 and draw.chance(0.8):
        return {name: values[0]}
    return {f"{name}_{side}": value for side, value in zip(sides, values)}


def per_axis(draw: Draw, rank: int, high: int) -> list[int]:
    return [draw.size(high)] * rank if draw.chance() else draw.shape(rank, high)


def draw_window(
    draw: Draw, rank: int, legacy_pads: Sequence[int] = (), dilate: bool = False
) -> tuple[dict[str, Any], list[int], list[int]]:
    """The arguments, the kernel's size, and the size of an image that it fits."""
    legacy_pad = draw.choice(legacy_pads) if legacy_pads and draw.chance(0.4) else None
    kernels = per_axis(draw, rank, 4 if rank < 3 else 2)
    strides = per_axis(draw, rank, 3)
    if legacy_pad == CAFFE_POOLING:  # Caffe2 reads past the image otherwise.
        strides = [min(pair) for pair in zip(strides, kernels)]
    arguments = {"legacy_pad": legacy_pad, **spelled(draw, "kernel", kernels)}
    if draw.chance(0.7):
        arguments.update(spelled(draw, "stride", strides))
    if legacy_pad not in (VALID, SAME) and draw.chance(0.7):
        arguments.update(spelled(draw, "pad", [draw.integer(0, k - 1) for k in kernels * 2]))
    dilations = [1] * rank
    if dilate and legacy_pad != SAME and draw.chance(0.3):
        dilations = per_axis(draw, rank, 2)
        arguments.update(spelled(draw, "dilation", dilations))
    room = draw.choice([2, 2, 5 if rank == 3 else 20])
    image = [(k - 1) * d + 1 + draw.integer(0, room) for k, d in zip(kernels, dilations)]
    return arguments, kernels, image
