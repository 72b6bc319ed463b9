"""Fills. Of the random ones, only shapes, bounds and certain outcomes can be compared."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from harness import Array, Case, Draw, generator, op, single

CODES = {
    np.float32: 1,
    np.int32: 2,
    object: 4,
    np.bool_: 5,
    np.int16: 9,
    np.int64: 10,
    np.float64: 13,
}
GIVEN_TYPES = {
    "GivenTensorDoubleFill": np.float64,
    "GivenTensorBoolFill": np.bool_,
    "GivenTensorInt16Fill": np.int16,
    "GivenTensorIntFill": np.int32,
    "GivenTensorInt64Fill": np.int64,
    "GivenTensorStringFill": object,
}


def shape_source(draw: Draw, shape: list[int]) -> tuple[list[Array], dict[str, Any]]:
    """Inputs and arguments that ask for `shape`, in one of the three ways."""
    if draw.chance(0.4):
        return [], {"shape": shape}
    split = draw.integer(0, len(shape))
    arguments: dict[str, Any] = {"extra_shape": shape[split:] or None}
    if split > 0 and draw.chance():
        return [np.array(shape[:split], np.int64)], {**arguments, "input_as_shape": 1}
    return [draw.array(shape[:split], draw.choice([np.float32, np.int32]))], arguments


def fill(draw: Draw, name: str, shape: list[int], /, **arguments: Any) -> Case:
    inputs, source = shape_source(draw, shape)
    if inputs and draw.chance(0.08):
        return single(name, inputs, shape=[2], **arguments).but(refused=True)
    return single(name, inputs, **source, **arguments)


def within(case: Case, low: float, high: float) -> Case:
    """Asks only whether each element lies within the bounds."""
    checks = [
        op("Cast", ["y0"], ["real"], to=1),
        op("Clip", ["real"], ["held"], min=float(low), max=float(high)),
        op("EQ", ["real", "held"], ["within"]),
    ]
    return case.but(operators=[*case.operators, *checks], outputs=["within"])


@generator("GivenTensorFill", *GIVEN_TYPES)
def given(draw: Draw, name: str) -> Case:
    dtype = GIVEN_TYPES.get(name) or draw.choice([np.float32] * 6 + list(CODES))
    code = CODES[dtype] if name == "GivenTensorFill" and dtype != np.float32 else None
    shape, extra = draw.shape((0, 3), 3, empty=0.1), draw.chance(0.1)
    case = fill(draw, name, shape, values=draw.array([math.prod(shape) + extra], dtype), dtype=code)
    return case.but(refused=case.refused or extra)


@generator("GivenTensorByteStringToUInt8Fill")
def given_bytes(draw: Draw, name: str) -> Case:
    shape = draw.shape((0, 3))
    return fill(draw, name, shape, values=[draw.integers(shape, 0, 255, np.uint8).tobytes()])


@generator("ConstantFill", "DiagonalFill")
def constant(draw: Draw, name: str) -> Case:
    codes = {**CODES, np.uint8: 6, np.int8: 7, np.uint16: 8}
    shape = draw.shape((0, 4), empty=0.1)
    if name == "DiagonalFill":
        del codes[object]
        shape = draw.shape(2, 6, empty=0.1) if draw.chance(0.7) else [draw.size(3)] * 3
    dtype = draw.choice(list(codes))
    code = codes[dtype] if dtype is object else draw.maybe(codes[dtype], 0.7)
    return fill(draw, name, shape, value=draw.maybe(draw.array([], dtype), 0.9), dtype=code)


@generator("ConstantFill")
def constant_from_input(draw: Draw, name: str) -> Case:
    dtype = draw.choice([np.float32, np.int32, np.int64, np.bool_])
    count = draw.choice([1] * 7 + [2])
    inputs = [draw.floats(draw.shape((0, 3), empty=0.1)), draw.array([count], dtype)]
    return single(name, inputs, dtype=CODES[dtype]).but(refused=count == 2)


@generator("Float16ConstantFill")
def constant_half(draw: Draw, name: str) -> Case:
    return single(name, [], shape=draw.shape((0, 3)), value=draw.maybe(draw.real(-9, 9), 0.8))


@generator("RangeFill")
def range_fill(draw: Draw, name: str) -> Case:
    return fill(draw, name, draw.shape((0, 3), empty=0.1))


@generator("Range")
def range_(draw: Draw, name: str) -> Case:
    dtype = draw.choice([np.float32, np.float64, np.int32, np.int64])
    unit = draw.choice([1, 0.1, 0.3]) if np.dtype(dtype).kind == "f" else 1
    start, step = draw.integer(-5, 5), draw.integer(-3, 4)
    stop = start + step * draw.integer(-1, 8) + draw.integer(-1, 1)
    numbers = draw.choice([[stop], [start, stop], [start, stop, step], [start, stop, step]])
    inputs = [np.full(draw.choice([[], [1]]), number * unit, dtype) for number in numbers]
    return single(name, inputs).but(refused=len(numbers) == 3 and step == 0)


@generator("UniformFill", "UniformIntFill")
def uniform(draw: Draw, name: str) -> Case:
    dtype = np.float32 if name == "UniformFill" else np.int32
    low = draw.integer(-5, 5)
    high, shape = low + draw.integer(-1, 6), draw.shape((1, 3), empty=0.1)
    if draw.chance(0.3):
        inputs = [draw.floats(shape), np.array(low, dtype), np.array([high], dtype)]
        return within(single(name, inputs), low, high)
    case = fill(draw, name, shape, min=dtype(low), max=dtype(high))
    return within(case, low, high).but(refused=case.refused or high <= low)


@generator("Float16UniformFill")
def uniform_half(draw: Draw, name: str) -> Case:
    low = float(draw.integer(-5, 5))
    making = op(name, [], ["half"], shape=draw.shape((1, 3)), min=low, max=low + 2)
    return within(Case([making, op("HalfToFloat", ["half"], ["y0"])], {}), low, low + 2)


@generator("GaussianFill")
def gaussian(draw: Draw, name: str) -> Case:
    mean, deviation = draw.real(-9, 9), draw.choice([0.0, 0.01, 0.5])
    case = fill(draw, name, draw.shape((0, 3), empty=0.1), mean=mean, std=deviation)
    return within(case, mean - 9 * deviation, mean + 9 * deviation)


@generator("XavierFill", "MSRAFill")
def weights(draw: Draw, name: str) -> Case:
    shape = draw.shape((2, 3))
    bound = math.sqrt(3.001 / math.prod(shape[1:])) if name == "XavierFill" else 20
    return within(fill(draw, name, shape), -bound, bound)


@generator("UniqueUniformFill")
def unique_uniform(draw: Draw, name: str) -> Case:
    """All values but one are avoided."""
    dtype, low = draw.choice([np.int32, np.int64]), draw.integer(-5, 5)
    choices = np.arange(low, low + draw.integer(2, 6), dtype=dtype)
    inputs = [draw.floats([1]), draw.rng.permutation(choices)[1:]]
    return single(name, inputs, min=low, max=choices[-1], dtype=CODES[dtype])


@generator("WeightedSample")
def weighted_sample(draw: Draw, name: str) -> Case:
    rows, width = draw.shape(2, empty=0.2)
    one_hot = np.arange(width) == draw.integers([rows, 1], 0, max(width - 1, 0))
    inputs = [one_hot * draw.floats([rows, 1], 0.5, 2), draw.floats([rows, width])]
    count = draw.integer(1, 2)
    return single(name, inputs[:count], count)


@generator("WeightedMultiSampling")
def multi_sampling(draw: Draw, name: str) -> Case:
    width = draw.size(6)
    totals = np.float32(draw.real(0.5, 2)) * (np.arange(width) >= draw.integer(0, width - 1))
    if draw.chance():
        return single(name, [totals, draw.floats(draw.shape((1, 2)))])
    return single(name, [totals], num_samples=draw.size())
