"""Int8 operators. A case makes its Int8 blobs with other operators, and dequantizes the result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from harness import Case, Draw, generator, op, single

NHWC = "NHWC"
DNNLOWP = "DNNLOWP"
# Under that engine, these also mean their Int8 forms.
FLOAT_NAMES = {"Add", "AveragePool", "BatchMatMul", "Concat", "Conv", "ConvRelu", "FC", "MaxPool"}
FLOAT_NAMES |= {"ChannelShuffle", "ElementwiseLinear", "Gather", "GroupNorm", "Mul", "Relu"}
FLOAT_NAMES |= {"Sigmoid", "SpatialBN", "Sum", "SumRelu"}


def grid(draw: Draw, reach: float = 2) -> dict[str, Any]:
    """Arguments for 256 steps over about [-reach, reach]."""
    return {"Y_scale": reach / 128 * draw.real(0.7, 1.4), "Y_zero_point": draw.integer(60, 190)}


class Builder:
    """Collects the inputs of one Int8 operator."""

    def __init__(self, draw: Draw, engine: str | None = None) -> None:
        self.draw = draw
        self.engine = engine
        self.names: list[str] = []
        self.inputs: dict[str, Any] = {}
        self.operators: list[Any] = []
        self.init: list[Any] = []

    def _next_name(self) -> str:
        self.names.append(f"q{len(self.names)}")
        return self.names[-1]

    def plain(self, values: Any) -> None:
        self.inputs[self._next_name()] = values

    def activation(self, shape: Sequence[int], on: dict[str, Any] | None = None) -> dict[str, Any]:
        """Adds a fed Int8 blob, and returns its grid."""
        name, on = self._next_name(), on or grid(self.draw)
        self.inputs[f"{name}_real"] = self.draw.floats(shape)
        self.operators.append(op("Int8Quantize", [f"{name}_real"], [name], **on))
        return on

    def weights(
        self, shape: Sequence[int], outputs: int, x: dict[str, Any], float_bias: bool = False
    ) -> None:
        """Adds a filter and a bias for inputs on the grid `x`."""
        on = grid(self.draw, 1)
        # Without VNNI, DNNLOWP saturates 16-bit pairs unless the weights are small.
        low, high = (68, 188) if self.engine else (0, 255)
        values = self.draw.integers(shape, low, high, np.uint8).tobytes()
        name = self._next_name()
        self.init.append(op("Int8GivenTensorFill", [], [name], shape=shape, values=values, **on))
        if float_bias or (self.engine and self.draw.chance(0.3)):
            self.plain(self.draw.floats([outputs]))
            return
        bias = self.draw.integers([outputs], -5000, 5000)
        unit = x["Y_scale"] * on["Y_scale"]
        name = self._next_name()
        self.init.append(
            op("Int8GivenIntTensorFill", [], [name], shape=[outputs], values=bias, Y_scale=unit)
        )

    def case(self, name: str, step: float = 0, extra: Sequence[str] = (), **arguments: Any) -> Case:
        """Runs the operator. Its result may be off by one `step`."""
        floats = arguments.get("dequantize_output")
        outputs = ["y" if floats else "result", *extra]
        if self.engine and name[len("Int8") :] in FLOAT_NAMES and self.draw.chance(0.3):
            name = name[len("Int8") :]
        self.operators.append(op(name, self.names, outputs, engine=self.engine, **arguments))
        if not floats:
            self.operators.append(op("Int8Dequantize", ["result"], ["y"]))
        return Case(self.operators, self.inputs, outputs=["y"], init=self.init, slack=step * 1.01)

    def computed(self, name: str, reach: float, **arguments: Any) -> Case:
        on = grid(self.draw, reach)
        return self.case(name, on["Y_scale"], **on, **arguments)


def some_engine(draw: Draw, name: str) -> str | None:
    """DNNLOWP now and then, for the operators that both engines have."""
    only_default = name in ("Int8AddRelu", "Int8MaxPoolRelu", "Int8AveragePoolRelu")
    return None if only_default else draw.maybe(DNNLOWP, 0.3)


def channels(draw: Draw) -> int:
    return draw.integer(1, draw.choice([3, 3, 20, 70]))


def image(draw: Draw, depth: int, least: int = 1, order: str = NHWC, empty: float = 0) -> list[int]:
    batch, sides = draw.size(2, empty), [least + draw.integer(0, 3) for _ in range(2)]
    return [batch, *sides, depth] if order == NHWC else [batch, depth, *sides]


def some_order(draw: Draw, engine: str | None) -> str:
    return "NCHW" if engine and draw.chance(0.3) else NHWC


@generator("Int8Quantize", "Int8Dequantize", "Quantize", "Dequantize", "Int8DequantizeRowWise")
def round_trip(draw: Draw, name: str) -> Case:
    both_engines = name in ("Int8Quantize", "Int8Dequantize")
    engine = draw.maybe(DNNLOWP, 0.4) if both_engines else DNNLOWP
    shape = [*draw.shape((0, 2), empty=0.1), channels(draw)]
    x, on = draw.floats(shape, -3, 3), grid(draw)
    if draw.chance(0.3):
        x, on["Y_scale"] = np.round(x * 8) / 8, 0.25  # Halves.
    if name == "Quantize" and x.size and draw.chance():
        on = {}
    first = name if name.endswith("Quantize") else "Int8Quantize"
    second = "Int8Dequantize" if first == name else name
    operators = [op(first, ["x"], ["q"], engine=engine, **on)]
    return Case([*operators, op(second, ["q"], ["y"], engine=engine)], {"x": x}, outputs=["y"])


@generator("Int8GivenTensorFill")
def given_bytes(draw: Draw, name: str) -> Case:
    shape = draw.shape((0, 3))
    values = draw.integers(shape, 0, 255, np.uint8).tobytes()
    if draw.chance(0.1):
        case = Builder(draw).case(name, shape=shape, values=values + b"?", **grid(draw))
        return case.but(refused=True)
    return Builder(draw).case(name, shape=shape, values=values, **grid(draw))


@generator("Int8Conv", "Int8ConvRelu", "Int8ConvPackWeight")
def convolution(draw: Draw, name: str) -> Case:
    packs = name == "Int8ConvPackWeight"
    build = Builder(draw, DNNLOWP if packs else some_engine(draw, name))
    order = NHWC if packs else some_order(draw, build.engine)
    groups, inputs, outputs = draw.choice([1, 1, 2, 3]), channels(draw), channels(draw)
    if draw.chance(0.25):
        groups, inputs, outputs = channels(draw), 1, draw.choice([1, 1, 2])
    kernels = [draw.integer(1, 3) for _ in range(2)]
    window = {
        "order": order,
        "group": groups,
        "kernels": kernels,
        "strides": draw.maybe([draw.integer(1, 3) for _ in range(2)]),
        "dilations": draw.maybe([draw.integer(1, 2) for _ in range(2)], 0.2),
        "pads": draw.maybe([draw.integer(0, 2) for _ in range(4)]),
    }
    least = max(kernels) * 2 - 1 if window["dilations"] else max(kernels)
    wrong = draw.chance(0.05)
    x = build.activation(image(draw, groups * inputs + wrong, least, order, empty=0.05))
    shape = [*kernels, inputs] if order == NHWC else [inputs, *kernels]
    build.weights([groups * outputs, *shape], groups * outputs, x)
    if packs:
        build.init.append(op(name, ["q1"], ["packed"], engine=DNNLOWP, **window))
        build.names[1], name = "packed", "Int8Conv"
    reach = 2 + np.sqrt(np.prod(shape))
    followed_by = draw.maybe("Relu", 0.2) if build.engine else None
    return build.computed(name, reach, followed_by=followed_by, **window).but(refused=wrong)


@generator("Int8ConvTranspose")
def transposed_convolution(draw: Draw, name: str) -> Case:
    build = Builder(draw)
    inputs, outputs = channels(draw), channels(draw)
    kernels, strides = ([draw.integer(1, 4) for _ in range(2)] for _ in range(2))
    x = build.activation(image(draw, inputs, empty=0.05))
    build.weights([inputs, *kernels, outputs], outputs, x)
    return build.computed(
        name,
        2 + 2 * np.sqrt(inputs),
        order=NHWC,
        kernels=kernels,
        strides=strides,
        pads=draw.maybe([draw.integer(0, (kernel - 1) // 2) for kernel in kernels * 2]),
        adjs=draw.maybe([draw.integer(0, stride - 1) for stride in strides]),
    )


@generator("Int8FC", "Int8FCRelu", "Int8FCPackWeight", "Int8GivenIntTensorFill")
def fully_connected(draw: Draw, name: str) -> Case:
    dnnlowp_only = name in ("Int8FCRelu", "Int8FCPackWeight")
    build = Builder(draw, DNNLOWP if dnnlowp_only else draw.maybe(DNNLOWP, 0.3 * ("FC" in name)))
    shape = [draw.size(9, 0.05), *draw.shape((0, 2), 2), channels(draw)]
    axis = draw.integer(1, len(shape) - 1) if build.engine else 1
    depth, outputs = int(np.prod(shape[axis:])), channels(draw)
    floats = draw.maybe(1, 0.2) if build.engine else None
    # For a float result, Caffe2 gives an int32 bias the wrong scale.
    build.weights([outputs, depth], outputs, build.activation(shape), float_bias=bool(floats))
    if name == "Int8FCPackWeight":
        build.init.append(op(name, ["q1"], ["packed"], engine=DNNLOWP))
        build.names[1] = "packed"
    name = name if name == "Int8FCRelu" else "Int8FC"
    return build.computed(name, 2 + np.sqrt(depth), axis=axis, dequantize_output=floats)


@generator("Int8Add", "Int8AddRelu", "Int8Sum", "Int8SumRelu", "Int8Mul")
def arithmetic(draw: Draw, name: str) -> Case:
    build = Builder(draw, DNNLOWP if name == "Int8Mul" else some_engine(draw, name))
    shape = [*draw.shape((1, 2), 3, empty=0.05), channels(draw)]
    build.activation(shape)
    if build.engine and "Sum" not in name and draw.chance(0.4):
        build.activation(shape[1:])
        return build.computed(name, 3, broadcast=1)
    if name != "Int8Mul" and draw.chance(0.05):
        build.activation([*shape[:-1], shape[-1] + 2, 2])
        return build.computed(name, 3).but(refused=True)
    for _ in range(draw.integer(1, 3) if build.engine and "Sum" in name else 1):
        build.activation(shape)
    return build.computed(name, draw.choice([0.2, 3, 3, 30]))


@generator("Int8Relu", "Int8LeakyRelu", "Int8Sigmoid", "Int8Softmax")
def activation(draw: Draw, name: str) -> Case:
    build = Builder(draw, some_engine(draw, name) if name == "Int8Relu" else None)
    shape = draw.shape((1, 2), 3, empty=0 if name == "Int8Softmax" else 0.1)
    x = build.activation([*shape, channels(draw)])
    if name == "Int8Relu":
        return build.case(name, **x)
    if name == "Int8LeakyRelu":
        return build.computed(name, 2, alpha=draw.maybe(draw.real(0.01, 0.9)))
    return build.case(name, 1 / 256, Y_scale=1 / 256, Y_zero_point=0)


@generator("Int8MaxPool", "Int8MaxPoolRelu", "Int8AveragePool", "Int8AveragePoolRelu")
def pool(draw: Draw, name: str) -> Case:
    build = Builder(draw, some_engine(draw, name))
    kernels = [draw.integer(2, 4), draw.integer(1, 3)]
    window: dict[str, Any] = {"global_pooling": 1}
    if draw.chance(0.8):
        window = {
            "kernels": kernels,
            "strides": draw.maybe([draw.integer(1, 3) for _ in range(2)]),
            "pads": draw.maybe([draw.integer(0, kernel - 1) for kernel in kernels * 2]),
        }
        if not window["pads"]:
            # With 3, a window may miss the image, and DNNLOWP's average then divides 0 by 0.
            divides = build.engine and "Average" in name
            window["legacy_pad"] = draw.maybe(draw.integer(1, 2 if divides else 3))
    window["order"] = some_order(draw, build.engine)
    x = build.activation(image(draw, channels(draw), max(kernels), window["order"], empty=0.05))
    return build.case(name, **x, **window) if "Max" in name else build.computed(name, 1, **window)


@generator("Int8Concat")
def concat(draw: Draw, name: str) -> Case:
    build = Builder(draw, some_engine(draw, name))
    order = draw.maybe(draw.choice(["NCHW", NHWC]))
    axis = None if order else draw.maybe(draw.integer(0, 3), 0.8)
    along = {"NCHW": 1, NHWC: 3, None: int(bool(build.engine)) if axis is None else axis}[order]
    shape, on = draw.shape(4, 3), grid(draw)
    for _ in range(draw.integer(1, 3)):
        shape[along] = draw.size(3)
        build.activation(list(shape), None if build.engine else on)
    step = on["Y_scale"] if build.engine else 0
    return build.case(name, step, ["sizes"], order=order, axis=axis, **on)


@generator("Int8Reshape", "Int8Flatten", "Int8Transpose", "Int8Slice")
def move(draw: Draw, name: str) -> Case:
    build = Builder(draw)
    shape = draw.shape((2, 4))
    x = build.activation(shape)
    if draw.chance(0.05):
        x = {**x, "Y_zero_point": 1}
        arguments = {"shape": [-1], "starts": [0], "ends": [-1]}
        extra = ["old"] if name == "Int8Reshape" else []
        return build.case(name, 0, extra, **x, **arguments).but(refused=True)
    if name == "Int8Flatten":
        return build.case(name, axis=draw.maybe(draw.integer(0, len(shape))), **x)
    if name == "Int8Transpose":
        return build.case(name, axes=draw.maybe(draw.rng.permutation(len(shape))), **x)
    if name == "Int8Reshape":
        target = draw.choice([[-1], [0, -1], [-1, 1, shape[-1]]])
        if draw.chance():
            build.plain(np.array(target, np.int64))
            target = None
        return build.case(name, 0, ["old"], shape=target, **x).but(outputs=["y", "old"])
    axis = draw.integer(0, len(shape) - 1)
    starts, ends = np.zeros(len(shape), np.int32), np.full(len(shape), -1, np.int32)
    starts[axis] = draw.integer(0, shape[axis] - 1)
    ends[axis] = draw.integer(int(starts[axis]) + 1, shape[axis])
    if draw.chance(0.3):
        return build.case(name, dim=axis, start_idx=int(starts[axis]), end_idx=int(ends[axis]), **x)
    if draw.chance():
        return build.case(name, starts=starts, ends=ends, **x)
    build.plain(starts)
    build.plain(ends)
    return build.case(name, **x)


@generator("Int8ChannelShuffle")
def channel_shuffle(draw: Draw, name: str) -> Case:
    build = Builder(draw, some_engine(draw, name))
    groups, order = draw.integer(2, 5), some_order(draw, build.engine)
    x = build.activation(image(draw, groups * draw.integer(1, 9), order=order, empty=0.05))
    return build.case(name, order=order, group=groups, kernel=1, **x)


@generator("Int8ResizeNearest")
def resize(draw: Draw, name: str) -> Case:
    build = Builder(draw)
    shape = image(draw, draw.integer(1, 5))
    x = build.activation(shape)
    if draw.chance(0.3):
        return build.case(name, output_size=[side * draw.integer(1, 3) for side in shape[1:3]], **x)
    height, width = (draw.choice([1.0, 1.5, 2.0, 2.5, 3.0]) for _ in range(2))
    return build.case(name, order=draw.maybe(NHWC), height_scale=height, width_scale=width, **x)


@generator("Int8Gather")
def gather(draw: Draw, name: str) -> Case:
    build = Builder(draw, DNNLOWP)
    shape = draw.shape((1, 3))
    x = build.activation(shape)
    build.plain(draw.integers(draw.shape((1, 2)), 0, shape[0] - 1, draw.choice(["i4", "i8"])))
    return build.case(name, **x)


@generator("Int8RoIAlign")
def roi_align(draw: Draw, name: str) -> Case:
    build = Builder(draw)
    shape, count = image(draw, channels(draw), 2), draw.size(3, 0.05)
    build.activation(shape)
    corners = draw.floats([count, 2], -2, 8)
    batches = draw.integers([count, 1], 0, shape[0] - 1, np.float32)
    build.plain(np.hstack([batches, corners, corners + draw.floats([count, 2], 0.5, 8)]))
    return build.computed(
        name,
        2,
        order=draw.maybe(NHWC),
        spatial_scale=0.5,
        pooled_h=draw.integer(1, 3),
        pooled_w=draw.integer(1, 3),
        sampling_ratio=draw.maybe(draw.integer(0, 3)),
        aligned=draw.maybe(1),
    )


@generator("Int8BatchMatMul")
def batch_product(draw: Draw, name: str) -> Case:
    build = Builder(draw, DNNLOWP)
    batch, (rows, depth, columns) = draw.shape((0, 2), 2), draw.shape(3, 6)
    trans_a, trans_b = draw.chance(0.3), draw.chance(0.3)
    build.activation(batch + ([depth, rows] if trans_a else [rows, depth]))
    build.activation(batch + ([columns, depth] if trans_b else [depth, columns]))
    return build.computed(name, 8, trans_a=int(trans_a), trans_b=int(trans_b))


@generator("Int8ElementwiseLinear", "Int8GroupNorm", "Int8SpatialBN", "Int8SpatialBNRelu")
def scale_and_bias(draw: Draw, name: str) -> Case:
    build = Builder(draw, DNNLOWP)
    depth, order = 2 * draw.integer(1, 6), some_order(draw, DNNLOWP)
    linear = name == "Int8ElementwiseLinear"
    build.activation([draw.size(), depth] if linear else image(draw, depth, 2, order))
    for _ in range(4 if "BN" in name else 2):
        build.plain(draw.floats([depth], 0.5, 1.5))
    if linear:
        return build.computed(name, 5)
    return build.computed(name, 5, order=order, is_test=1, group=2 if "Group" in name else None)


@generator("ByteWeightDequant")
def byte_weights(draw: Draw, name: str) -> Case:
    shape = draw.shape()
    x = draw.integers([int(np.prod(shape))], 0, 255, np.uint8)
    if draw.chance(0.1):
        return single(name, [x], shape=[x.size + 1]).but(refused=True)
    low, high = draw.maybe(draw.real(-2, 0)), draw.maybe(draw.real(0, 2))
    return single(name, [x], shape=shape, min=low, max=high)


@generator("QuantDecode")
def decode(draw: Draw, name: str) -> Case:
    codebook, dtype = draw.floats([draw.integer(2, 9)]), draw.choice(["u1", "u2", "i4"])
    codes = [draw.integers(draw.shape(), 0, codebook.size - 1, dtype) for _ in range(draw.size(3))]
    wrong = draw.chance(0.1)
    if wrong:
        codes[0].flat[0] = codebook.size
    return single(name, [codebook, *codes], len(codes)).but(refused=wrong)
