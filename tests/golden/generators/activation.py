"""Activation functions."""

from __future__ import annotations

from harness import Case, Draw, generator, single

from .elementwise import any_shape, apply, values


@generator("Relu", "Sigmoid", "Tanh", "Swish", "Mish", "Softplus", "Softsign")
def plain(draw: Draw, name: str) -> Case:
    return apply(draw, name)


@generator("Elu", "LeakyRelu", "ThresholdedRelu")
def with_alpha(draw: Draw, name: str) -> Case:
    return apply(draw, name, alpha=draw.maybe(draw.real(-0.5, 1.5), 0.7))


@generator("Selu")
def selu(draw: Draw, name: str) -> Case:
    scale = draw.maybe(draw.real(0.9, 1.5))
    case = apply(draw, name, alpha=draw.maybe(draw.real(0.5, 1.5)), scale=scale)
    return case.but(refused=scale is not None and scale <= 1)


@generator("ReluN")
def relu_n(draw: Draw, name: str) -> Case:
    cap = draw.choice([None, None, 0.5, 1.0, 3.0, 0.0])
    return apply(draw, name, n=cap).but(refused=cap == 0)


@generator("HardSigmoid")
def hard_sigmoid(draw: Draw, name: str) -> Case:
    return apply(draw, name, alpha=draw.maybe(draw.real(-1, 1)), beta=draw.maybe(draw.real(0, 1)))


@generator("Gelu")
def gelu(draw: Draw, name: str) -> Case:
    return apply(draw, name, fast_gelu=draw.maybe(draw.chance(0.8)))


@generator("PRelu")
def prelu(draw: Draw, name: str) -> Case:
    order, shape = draw.choice([None, "NCHW", "NHWC"]), draw.shape((2, 5), 3, empty=0.1)
    channels = shape[-1 if order == "NHWC" else 1]
    slopes = draw.choice([1, 1, *[channels] * 6, channels + 2])
    case = single(name, [values(draw, shape), draw.floats([slopes])], order=order)
    return case.but(refused=slopes == channels + 2)


@generator("Glu")
def glu(draw: Draw, name: str) -> Case:
    shape = draw.shape((1, 3), empty=0.1)
    axis = draw.maybe(draw.integer(0, len(shape) - 1))
    odd = draw.chance(0.1)
    shape[-1 if axis is None else axis] = 2 * draw.size(9) + odd
    return single(name, [draw.floats(shape, -5, 5)], dim=axis).but(refused=odd)


@generator("Dropout")
def dropout(draw: Draw, name: str) -> Case:
    x = values(draw, any_shape(draw))
    if draw.chance(0.2):  # Training, with nothing to drop.
        return single(name, [x], 2, is_test=0, ratio=0.0)
    outputs = draw.choice([["y"], ["x0"], ["y", "mask"]])
    ratio = draw.choice([None, None, 0.0, 0.3, 0.9, 1.0])
    case = single(name, [x], outputs, is_test=1, ratio=ratio)
    return case.but(outputs=outputs[:1], refused=ratio == 1)


@generator("Softmax")
def softmax(draw: Draw, name: str) -> Case:
    shape = draw.shape((2, 4), empty=0.1) if draw.chance() else [draw.size(20), draw.size(20)]
    size = draw.choice([1, 10, 300])
    axis = len(shape) if draw.chance(0.08) else draw.maybe(draw.axis(len(shape)))
    case = single(name, [draw.floats(shape, -size, size)], axis=axis)
    return case.but(refused=axis == len(shape))
