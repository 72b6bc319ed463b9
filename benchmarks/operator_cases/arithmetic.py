"""Element-wise operators, activations, fills, products, reductions and norms of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import Case, single

from .registry import NARROW, Setting, timed

_ARGUMENTS: dict[str, dict[str, Any]] = {
    "Clip": {"min": 0.0, "max": 1.0},
    "Dropout": {"is_test": 1},
    "LeakyRelu": {"alpha": 0.1},
    "Scale": {"scale": 0.3},
}
_INT32 = 2  # As `Cast` spells it.


@timed("Abs Atan Ceil Clip Cos Erf Exp FloatToHalf Floor IsNaN Negative ReplaceNaN Scale Sign Sin")
@timed("Sqr Tan Dropout Elu Gelu HardSigmoid LeakyRelu Relu Selu Sigmoid Softplus Softsign Swish")
@timed("Tanh ThresholdedRelu")
def unary(s: Setting) -> Case:
    return single(s.name, [s.matrix()], **_ARGUMENTS.get(s.name, {}))


@timed("Acos Asin Log Logit Reciprocal Rsqrt Sqrt")
def unary_of_fractions(s: Setting) -> Case:
    return single(s.name, [s.matrix(0.01, 0.99)])


@timed("Cast", ("to_int", "to_float"))
def cast(s: Setting) -> Case:
    if s.variant == "to_int":
        return single(s.name, [s.matrix()], to=_INT32)
    return single(s.name, [s.matrix(0, 255).astype(np.uint8)])


@timed("HalfToFloat")
def half(s: Setting) -> Case:
    return single(s.name, [s.matrix().astype(np.float16)])


@timed("Add Div EQ GE GT LE LT Mul NE Sub", ("same", "row", "column"))
@timed("Max Mean Min Sum DotProduct CosineSimilarity", ("same",))
def binary(s: Setting) -> Case:
    a, b = s.matrix(), s.matrix(1, 2)
    return single(s.name, [a, {"same": b, "row": b[0], "column": b[:, :1]}[s.variant]])


@timed("And Not Or Xor")
def logical(s: Setting) -> Case:
    return single(s.name, [s.matrix() > 0 for _ in range(1 if s.name == "Not" else 2)])


@timed("Pow", ("square", "tensor"))
def power(s: Setting) -> Case:
    if s.variant == "square":
        return single(s.name, [s.matrix()], exponent=2.0)
    return single(s.name, [s.matrix(0.1, 2), s.matrix()])


@timed("Mod")
def remainder(s: Setting) -> Case:
    return single(s.name, [s.matrix(0, 1e6).astype(np.int64)], divisor=1009)


@timed("WeightedSum")
def weighted_sum(s: Setting) -> Case:
    return single(s.name, [s.matrix(), s.draw.floats([1]), s.matrix(), s.draw.floats([1])])


@timed("Where")
def where(s: Setting) -> Case:
    return single(s.name, [s.matrix() > 0, s.matrix(), s.matrix()])


@timed("ConstantFill GaussianFill MSRAFill UniformFill XavierFill")
def fill(s: Setting) -> Case:
    return single(s.name, [], shape=[s.rows, s.columns])


@timed("GivenTensorFill GivenTensorDoubleFill GivenTensorBoolFill GivenTensorIntFill")
@timed("GivenTensorInt64Fill GivenTensorStringFill GivenTensorByteStringToUInt8Fill")
def given(s: Setting) -> Case:
    bits = s.draw.integers([s.rows * 16], 0, 1, np.uint8)
    values = {
        "GivenTensorFill": bits.astype(float),
        "GivenTensorDoubleFill": bits.astype(float),
        "GivenTensorStringFill": s.draw.strings(bits.shape),
        "GivenTensorByteStringToUInt8Fill": [bits.tobytes()],
    }
    return single(s.name, [], shape=bits.shape, values=values.get(s.name, bits))


@timed("Range")
def count_up(s: Setting) -> Case:
    return single(s.name, [np.array(s.rows * s.columns, np.int64)])


@timed("FC FCTransposed MatMul", ("batch", "vector"))
def product(s: Setting) -> Case:
    x = s.matrix()[: 1 if s.variant == "vector" else None]
    inputs = [x, s.draw.floats([s.columns, s.columns])]
    return single(s.name, inputs if s.name == "MatMul" else [*inputs, x[0]])


@timed("BatchMatMul", ("plain", "transposed"))
def batch_product(s: Setting) -> Case:
    shape = s.pick([2, 8, 8], [12, 128, 128])
    inputs = [s.draw.floats(shape), s.draw.floats(shape)]
    return single(s.name, inputs, trans_b=int(s.variant == "transposed"))


@timed("ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceSum", ("rows", "columns", *NARROW))
def reduce_axis(s: Setting) -> Case:
    x = s.matrix()
    return single(s.name, [x], axes=[int(s.variant != "columns")])


@timed("ArgMax ArgMin Normalize NormalizeL1", ("rows", "columns", *NARROW))
@timed("LayerNorm Softmax", ("rows", *NARROW))
def along_axis(s: Setting) -> Case:
    x = s.matrix()
    return single(s.name, [x], 3 if s.name == "LayerNorm" else 1, axis=int(s.variant != "columns"))


@timed("LayerNorm", ("sixteen",))
def short_layer_norm(s: Setting) -> Case:
    x = s.draw.floats([s.pick(16, 4096), 16])
    return single(s.name, [x, x[0], x[1]], 3, elementwise_affine=1)


@timed("ReduceBackMax ReduceBackMean ReduceBackSum ReduceFrontMax ReduceFrontMean ReduceFrontSum")
def reduce_end(s: Setting) -> Case:
    return single(s.name, [s.matrix()])


@timed("TopK")
def top_k(s: Setting) -> Case:
    return single(s.name, [s.matrix()], 2, k=5)


@timed("ElementwiseLinear")
def linear(s: Setting) -> Case:
    x = s.matrix()
    return single(s.name, [x, x[0], x[1]])
