from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, op, single

from ._weights import with_constants


def sizes(draw: Draw, count: int, empty: float = 0) -> list[int]:
    return draw.shape(count, draw.choice([3, 4, 20, 150]), empty)


def factors(draw: Draw, size: int) -> list[int]:
    """A shape of one or two axes with `size` elements."""
    first = draw.choice([d for d in range(1, size + 1) if size % d == 0] or [1])
    return draw.choice([[size], [first, size // first]])


@generator("FC", "FCTransposed", "FbFCPacked", "FbGemmPack", "FbGemmPackTranspose")
def fully_connected(draw: Draw, name: str) -> Case:
    rows, inputs, outputs = sizes(draw, 3)
    batch, refused = factors(draw, 0 if draw.chance(0.05) else rows), draw.chance(0.08)
    halves = [factors(draw, outputs), factors(draw, inputs)]
    if "Transpose" in name:
        halves.reverse()
    x = draw.floats(batch + factors(draw, inputs + refused))
    if draw.chance(0.3):
        x = np.maximum(x, 0)  # As after a Relu, whose zeros may be skipped.
    blobs = {"x": x, "w": draw.floats(halves[0] + halves[1]), "b": draw.floats([outputs])}
    axis, axis_w = draw.choice([len(batch), len(batch) - x.ndim]), len(halves[0])
    if name.startswith("FC"):
        case = single(name, blobs, axis=axis, axis_w=axis_w)
    else:
        pack = op("FbGemmPack" if name == "FbFCPacked" else name, ["w"], ["packed"], axis_w=axis_w)
        case = Case([pack, op("FbFCPacked", ["x", "packed", "b"], ["y"], axis=axis)], blobs)
    return with_constants(draw, case).but(refused=refused)


@generator("MatMul")
def matrix_product(draw: Draw, name: str) -> Case:
    (rows, depth, columns), refused = sizes(draw, 3, empty=0.08), draw.chance(0.08)
    trans_a, trans_b = draw.integer(0, 1), draw.integer(0, 1)
    a = [factors(draw, rows), factors(draw, depth)][:: -1 if trans_a else 1]
    b = [factors(draw, depth + refused), factors(draw, columns)][:: -1 if trans_b else 1]
    inputs = [draw.floats(a[0] + a[1]), draw.floats(b[0] + b[1])]
    case = single(
        name, inputs, trans_a=trans_a, trans_b=trans_b, axis_a=len(a[0]), axis_b=len(b[0])
    )
    return with_constants(draw, case).but(refused=refused)


@generator("BatchMatMul")
def batched_product(draw: Draw, name: str) -> Case:
    (rows, depth, columns), refused = sizes(draw, 3, empty=0.08), draw.chance(0.08)
    batch, broadcast = draw.shape((0, 3), 3, empty=0.05), draw.integer(0, 1)
    trans_a, trans_b = draw.integer(0, 1), draw.integer(0, 1)

    def stack(matrix: list[int], transposed: int) -> list[int]:
        kept = batch[draw.integer(0, len(batch)) :]
        leading = [draw.choice([1, size, size]) for size in kept] if broadcast else batch
        return leading + matrix[:: -1 if transposed else 1]

    a, b = stack([rows, depth], trans_a), stack([depth + refused, columns], trans_b)
    if draw.chance(0.15):
        a = [depth]
    if draw.chance(0.15) and not trans_a:  # Caffe2 is wrong for a transposed batch by a vector.
        b = [depth + refused]
    inputs = [draw.floats(a), draw.floats(b)]
    case = single(name, inputs, trans_a=trans_a, trans_b=trans_b, broadcast=broadcast)
    return with_constants(draw, case).but(refused=refused)


@generator("DotProduct", "CosineSimilarity", "L1Distance", "SquaredL2Distance")
def row_pairs(draw: Draw, name: str) -> Case:
    shape = draw.choice([draw.shape((0, 3), empty=0.2), [draw.size(), draw.size(200)]])
    x, refused = draw.floats(shape), draw.chance(0.08)
    if draw.chance(0.2):
        x = draw.with_specials(x)
    return single(name, [x, draw.floats(shape + [2] * refused)]).but(refused=refused)


@generator("DotProductWithPadding")
def padded_rows(draw: Draw, name: str) -> Case:
    rows, refused = draw.size(empty=0.1), draw.chance(0.08)
    inputs = [draw.floats([rows, draw.size(9)]), draw.floats([rows + refused, draw.size(9)])]
    case = single(name, inputs, pad_value=draw.maybe(0.5), replicate=draw.maybe(1))
    return case.but(refused=refused)


@generator("ConcatBatchMatMulBatchGatherOp")
def interactions(draw: Draw, name: str) -> Case:
    count, shape = draw.size(4), [draw.size(3), draw.size(9)]
    indices = draw.integers([draw.size(6)], 0, count**2 - 1)
    refused = draw.chance(0.08)
    if refused:
        indices[0] = count**2
    return single(name, [indices] + [draw.floats(shape) for _ in range(count)]).but(refused=refused)


@generator("TT")
def tensor_train(draw: Draw, name: str) -> Case:
    count, refused = draw.size(3), draw.chance(0.08)
    inputs, outputs = np.array(draw.shape(count, 3)), np.array(draw.shape(count, 3))
    ranks = np.array([1, *draw.shape(count - 1, 3), 1])
    cores = draw.floats([(inputs * outputs * ranks[1:] * ranks[:-1]).sum() - refused])
    blobs = [draw.floats([draw.size(3), inputs.prod()]), draw.floats([outputs.prod()]), cores]
    case = single(name, blobs, inp_sizes=inputs, out_sizes=outputs, tt_ranks=ranks)
    return case.but(refused=refused)
