"""Element-wise operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from harness import Array, Case, Draw, generator, op, single

REALS = [np.float32, np.float64]
INTEGERS = [np.int32, np.int64]
NUMBERS = [np.float32, *REALS, *INTEGERS]
CASTABLE = [*NUMBERS, np.int8, np.uint8, np.int16, np.uint16, np.bool_]
COMPARISONS = ["EQ", "NE", "LT", "LE", "GT", "GE"]
BITWISE = ["BitwiseAnd", "BitwiseOr", "BitwiseXor"]

# Operators that take more than float32, or something else.
TYPES: dict[str, Sequence[Any]] = {
    **dict.fromkeys(["Add", "Sub", "Mul", "Div", "Sum", "SumInt"], NUMBERS),
    **dict.fromkeys(["Cube", "Negative", "Sign"], NUMBERS),
    **dict.fromkeys(["Sqrt", "Scale", "IsNaN", "ReplaceNaN", "Mean", "Mish"], REALS),
    **dict.fromkeys(["Not", "And", "Or", "Xor"], (np.bool_,)),
    **dict.fromkeys(COMPARISONS, (*NUMBERS, np.bool_)),
    **dict.fromkeys(BITWISE, (*INTEGERS, np.bool_)),
    "SumRelu": [*REALS, np.int32],
    "HalfToFloat": [np.float16],
    "Mod": INTEGERS,
}


def any_shape(draw: Draw) -> list[int]:
    """Mostly small, but sometimes several vectors long."""
    return [draw.integer(1, 70)] if draw.chance(0.3) else draw.shape((0, 4), 3, empty=0.1)


def any_type(draw: Draw, name: str) -> Any:
    return draw.choice(TYPES.get(name, [np.float32]))


def values(draw: Draw, shape: list[int], dtype: Any = np.float32) -> Array:
    """Real numbers come in several magnitudes, and sometimes with zeros, infinities and NaN."""
    if np.dtype(dtype).kind != "f":
        return draw.array(shape, dtype)
    size = draw.choice([1e-3, 1, 1, 4, 30])
    x = draw.floats(shape, -size, size, dtype)
    return draw.with_specials(x) if draw.chance(0.25) else x


def apply(draw: Draw, name: str, /, **arguments: Any) -> Case:
    """A case of an operator with one input."""
    return single(name, [values(draw, any_shape(draw), any_type(draw, name))], **arguments)


@generator(
    *"Abs Acos Asin Atan Cbrt Ceil Cos Cosh Cube Erf Exp Floor HalfToFloat IsNaN Log".split(),
    *"Log1p Negative Not Reciprocal Rsqrt Sign Sin Sinh Sqr Sqrt Tan".split(),
)
def function(draw: Draw, name: str) -> Case:
    if draw.chance(0.05):
        return single(name, [draw.strings([2])]).but(refused=True)
    return apply(draw, name)


@generator("Clip", "EnsureClipped")
def clip(draw: Draw, name: str) -> Case:
    return apply(draw, name, min=draw.maybe(draw.real(-1, 0.5)), max=draw.maybe(draw.real(0, 2)))


@generator("EnsureClipped")
def clip_rows(draw: Draw, name: str) -> Case:
    rows, width, count = draw.size(), draw.size(), draw.size(empty=0.2)
    refused = count > 0 and draw.chance(0.2)
    indices = draw.integers([count], 0, rows - 1, draw.choice(INTEGERS)) - (rows if refused else 0)
    inputs = [draw.floats([rows, width]), indices, draw.floats([count, width])]
    return single(name, inputs, ["x0"], min=-0.5, max=0.5).but(refused=refused)


@generator("Scale")
def scale(draw: Draw, name: str) -> Case:
    return apply(draw, name, scale=draw.maybe(draw.real(-3, 3), 0.8))


@generator("ReplaceNaN")
def replace_nan(draw: Draw, name: str) -> Case:
    x = draw.with_specials(values(draw, any_shape(draw), any_type(draw, name)), 0.6)
    return single(name, [x], value=draw.maybe(draw.real(-3, 3)))


@generator("Logit")
def logit(draw: Draw, name: str) -> Case:
    x = draw.with_specials(draw.floats(any_shape(draw), -0.1, 1.1), 0.1)
    margin = draw.choice([None, None, 1e-3, 0.2, 0.4, 0.5])
    return single(name, [x], eps=margin).but(refused=margin == 0.5)


@generator("Mod")
def mod(draw: Draw, name: str) -> Case:
    divisor = draw.integer(-5, 7)
    case = apply(draw, name, divisor=divisor, sign_follow_divisor=draw.maybe(draw.chance(0.8)))
    return case.but(refused=divisor == 0)


@generator("FloatToHalf")
def float_to_half(draw: Draw, name: str) -> Case:
    shape = any_shape(draw)
    x = values(draw, shape) * np.float32(draw.choice([1e-5, 1, 1e5]))
    clipped = draw.maybe(1)
    if clipped:  # Which bound Caffe2 gives for a NaN depends on its place.
        x = np.where(np.isnan(x), np.float32(0), x)
    return single(name, [x], clip=clipped).but(tolerance=0)


@generator("Cast")
def cast(draw: Draw, name: str) -> Case:
    dtype, shape = draw.choice(CASTABLE), any_shape(draw)
    if np.dtype(dtype).kind == "f":
        x = values(draw, shape, dtype) * dtype(draw.choice([1, 1, 1e3, 1e10]))
    else:
        x = draw.integers(shape, -(2**40), 2**40, np.int64) >> draw.choice([0, 24, 38])
    to = draw.choice([1, 2, 4, 5, 6, 7, 8, 9, 10, 13, "float", "INT64", 12, None])
    return single(name, [np.asarray(x, dtype)], to=to).but(refused=to == 12)


def broadcast_shapes(draw: Draw, numpy_rule: bool) -> tuple[list[int], list[int], dict[str, Any]]:
    shape = draw.shape((0, 4), empty=0.1)
    if shape and draw.chance(0.2):
        shape = [*shape[:2], draw.integer(5, 30)]
    if draw.chance():
        if not numpy_rule:
            return shape, shape, {}
        a, b = ([1 if draw.chance(0.3) else size for size in shape] for _ in range(2))
        short = draw.integer(0, len(shape))
        return (a[short:], b, {}) if draw.chance(0.3) else (a, b[short:], {})
    first = draw.integer(0, len(shape))
    if draw.chance(0.3):
        return shape, shape[first:], {"broadcast": 1}
    b = shape[first : draw.integer(first, len(shape))]
    if b and draw.chance(0.3):
        b[draw.choice([0, -1])] = 1
    if first < 4 and draw.chance(0.3):
        order = draw.choice(["NCHW", "NHWC"])
        return shape, b, {"broadcast": 1, "axis_str": order[first], "order": order}
    return shape, b, {"broadcast": 1, "axis": first}


@generator("Add", "Sub", "Mul", "Div", "Pow", "And", "Or", "Xor", *COMPARISONS, *BITWISE)
def binary(draw: Draw, name: str) -> Case:
    dtype = any_type(draw, name)
    if draw.chance(0.08):
        inputs = [draw.array([2, 3], dtype), draw.array([2], dtype)]
        return single(name, inputs, broadcast=draw.maybe(1)).but(refused=True)
    a_shape, b_shape, arguments = broadcast_shapes(draw, numpy_rule=name != "Pow")
    a, b = values(draw, a_shape, dtype), values(draw, b_shape, dtype)
    if name in COMPARISONS or (name == "Pow" and draw.chance()):
        b = np.asarray(np.rint(b), dtype)
    if name in COMPARISONS:
        a = np.asarray(np.rint(a), dtype)
    if name == "Div" and dtype in INTEGERS:
        b = np.where(b == 0, dtype(-1), b)
    in_place = name in ("Add", "Sub", "Mul", "Div") and "broadcast" in arguments and draw.chance()
    return single(name, [a, b], ["x0"] if in_place else 1, **arguments)


@generator("Pow")
def constant_power(draw: Draw, name: str) -> Case:
    exponent = draw.choice([2.0, 3.0, 0.5, -0.5, -1.0, 0.0, 1.0, 5.0, -2.0, draw.real(-3, 3), None])
    return apply(draw, name, exponent=exponent).but(refused=exponent is None)


@generator("Sum", "SumInt", "SumRelu", "Mean", "Max", "Min")
def fold(draw: Draw, name: str) -> Case:
    dtype, shape = any_type(draw, name), any_shape(draw)
    inputs = [values(draw, shape, dtype) for _ in range(draw.integer(1, 4))]
    if draw.chance(0.08):
        return single(name, [*inputs, draw.array([*shape, 2], dtype)]).but(refused=True)
    return single(name, inputs, draw.choice([["y"], ["x0"]]))


@generator("WeightedSum")
def weighted_sum(draw: Draw, name: str) -> Case:
    shape, inputs = any_shape(draw), []
    for _ in range(draw.integer(1, 3)):
        inputs += [values(draw, shape), draw.floats(draw.choice([[], [1]]))]
    if draw.chance(0.1):
        return single(name, inputs[:-1]).but(refused=True)
    return single(name, inputs, draw.choice([["y"], ["x0"]]))


@generator("Accumulate")
def accumulate(draw: Draw, name: str) -> Case:
    shape = draw.shape()
    step = op(name, ["x"], ["y"], gamma=draw.maybe(draw.real(-1, 1)))
    inputs = {"x": draw.floats(shape), "start": draw.floats(shape)}
    return Case([op("Copy", ["start"], ["y"]), *[step] * draw.integer(1, 2)], inputs)


@generator("ScaleBlobs")
def scale_blobs(draw: Draw, name: str) -> Case:
    inputs = [values(draw, draw.shape((0, 2), empty=0.1)) for _ in range(draw.integer(1, 3))]
    return single(name, inputs, len(inputs), scale=draw.maybe(draw.real(-2, 2), 0.8))


@generator("ClipTensorByScaling")
def clip_by_scaling(draw: Draw, name: str) -> Case:
    numbers = [draw.floats(draw.choice([[], [1]]), 0.1, 3) for _ in range(draw.integer(1, 2))]
    threshold = draw.maybe(draw.real(0.5, 2), 0.9)
    case = single(name, [draw.floats(any_shape(draw)), *numbers], threshold=threshold)
    return case.but(refused=threshold is None)


@generator("RowMul", "SquareRootDivide")
def by_row(draw: Draw, name: str) -> Case:
    x, refused = draw.floats(draw.shape((1, 3), empty=0.1)), draw.chance(0.1)
    dtype = np.float32 if name == "RowMul" else draw.choice([np.float32, *INTEGERS])
    return single(name, [x, draw.integers([len(x) + refused], 0, 5, dtype)]).but(refused=refused)


@generator("Where", "Conditional")
def where(draw: Draw, name: str) -> Case:
    by_rows = name == "Conditional" or draw.chance(0.4)
    dtype = draw.choice([*NUMBERS, np.bool_, object])
    shape = draw.shape((1, 3), empty=0.1) if by_rows else any_shape(draw)
    condition = draw.array(shape[:1] if by_rows else shape, np.bool_)
    refused = draw.chance(0.08)
    choices = [draw.array(shape, dtype), draw.array([*shape, 2] if refused else shape, dtype)]
    flag = 1 if by_rows and name == "Where" else None
    return single(name, [condition, *choices], broadcast_on_rows=flag).but(refused=refused)


@generator("IsMemberOf")
def is_member_of(draw: Draw, name: str) -> Case:
    dtype, code = draw.choice([(np.int32, 2), (np.int64, 10), (np.bool_, 5), (object, 4)])
    members = draw.array([draw.size(8)], dtype)
    return single(name, [draw.array(any_shape(draw), dtype)], value=members, dtype=draw.maybe(code))
