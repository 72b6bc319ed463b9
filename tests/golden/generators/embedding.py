"""Bags of embeddings, quantized rows, and segments."""

from __future__ import annotations

import re

import numpy as np
from harness import Case, Draw, generator, op, single
from harness.draw import Array

REDUCERS = ("Sum", "Mean", "WeightedSum")


def index_type(draw: Draw) -> type:
    return draw.choice([np.int32, np.int64])


def some_lengths(draw: Draw) -> Array:
    return draw.integers([draw.size(4, empty=0.08)], 0, 4)


def row_width(draw: Draw, multiple: int = 1) -> int:
    """Mostly narrow, so that cases stay small, but sometimes many vectors and a tail."""
    return multiple * draw.size(draw.choice([4, 8, 40, 200]) // multiple or 1)


def row_shape(draw: Draw) -> list[int]:
    return [row_width(draw)] if draw.chance(0.7) else draw.shape(rank=(0, 3), high=3)


def code_bits(name: str) -> int:
    return int(re.findall(r"(\d)Bit", name)[0])


def fused_rows(draw: Draw, name: str, shape: list[int]) -> Array:
    bits = code_bits(name)
    scale_type = np.float16 if bits < 8 or "HalfScale" in name else np.float32
    codes = draw.integers([*shape, row_width(draw, 8 // bits) * bits // 8], 0, 255, np.uint8)
    scale_bias = (draw.floats([*shape, 2]) * [2.0**-bits, 1]).astype(scale_type)
    return np.concatenate([codes, scale_bias.view(np.uint8)], axis=-1)


def spoil(draw: Draw, values: Array, bad_values: list[int]) -> bool:
    """Sometimes puts a bad value in `values`, and says whether it did."""
    if values.size == 0 or not draw.chance(0.07):
        return False
    values[draw.integer(0, values.size - 1)] = draw.choice(bad_values)
    return True


@generator(
    *(f"SparseLengths{reducer}" for reducer in REDUCERS),
    *(f"SparseLengths{reducer}8BitsRowwise" for reducer in (*REDUCERS, "WeightedMean")),
    *(f"SparseLengths{reducer}Fused{bits}BitRowwise" for reducer in REDUCERS for bits in "248"),
    *(f"SparseLengths{reducer}{bits}BitRowwiseSparse" for reducer in REDUCERS for bits in "248"),
    "SparseLengthsPositionalWeightedSum",
)
def sparse_lengths(draw: Draw, name: str) -> Case:
    rows = names = draw.size(6)
    extra = []
    if "Bits" in name:
        table = draw.integers([rows, row_width(draw)], 0, 255, np.uint8)
        extra = [draw.floats([rows, 2])]
    elif "Bit" in name:
        table = fused_rows(draw, name, [rows])
    else:
        table = draw.floats([rows, *row_shape(draw)], dtype=draw.choice([np.float32, np.float16]))
    if name.endswith("Sparse"):
        unpruned = draw.chance(0.15)
        names += 0 if unpruned else 2
        extra = [np.zeros(1, np.int32) if unpruned else draw.integers([names], -1, rows - 1)]

    lengths = some_lengths(draw)
    indices = draw.integers([lengths.sum()], 0, names - 1, index_type(draw))
    weights = [draw.floats([5 if "Positional" in name else indices.size])] * ("Weighted" in name)
    refused = spoil(draw, indices, [-1, names])
    refused |= indices.size > 0 and spoil(draw, lengths, [-1, 20])
    return single(name, [table, *weights, indices, lengths, *extra]).but(refused=refused)


@generator("SparseLengthsSumSparseLookup")
def sparse_lookup(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw)
    indices = draw.integers([lengths.sum()], 0, 4, index_type(draw))
    weights = [draw.floats(indices.shape)] * draw.chance()
    return single(name, [indices, lengths, draw.integers([5], -1, 2), *weights], 2 + len(weights))


@generator(*(f"Lengths{reducer}" for reducer in (*REDUCERS, "Max")))
def lengths_reduction(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw)
    data = draw.with_specials(draw.floats([lengths.sum(), *row_shape(draw)]), draw.choice([0, 0.1]))
    weights = [draw.floats([len(data)])] * ("Weighted" in name)
    refused = spoil(draw, lengths, [20])
    return single(name, [data, *weights, lengths]).but(refused=refused)


@generator(
    *(
        f"{sparse}{order}Segment{reducer}"
        for sparse in ("", "Sparse")
        for order in ("Sorted", "Unsorted")
        for reducer in REDUCERS
    ),
    *(f"SortedSegmentRange{x}" for x in ("Sum", "Mean", "Max", "LogSumExp", "LogMeanExp")),
)
def segment_reduction(draw: Draw, name: str) -> Case:
    count = draw.size(7, empty=0.1)
    if "Unsorted" in name:
        ids, segments = draw.integers([count], 0, 3), draw.maybe(draw.integer(4, 6))
    else:
        steps = draw.integers([count], 0, 1)
        ids, segments = (steps.cumsum() - steps[:1].sum()).astype(np.int32), None
    rows = draw.size(5) if "Sparse" in name else count
    data = draw.with_specials(draw.floats([rows, *row_shape(draw)]), draw.choice([0, 0.1]))
    inputs = [data, *[draw.floats([count])] * ("Weighted" in name)]
    if "Sparse" in name:
        inputs.append(draw.integers([count], 0, rows - 1, index_type(draw)))
    refused = spoil(draw, ids, [-1])
    return single(name, [*inputs, ids], num_segments=segments).but(refused=refused)


def rows_to_quantize(draw: Draw, shape: list[int], dtype: type = np.float32) -> Array:
    """Rows of all sizes and offsets, constant ones among them."""
    spread = draw.choice([0, 1e-9, 1e-4, 1, 1, 1, 1, 300])
    rows = (draw.floats(shape) * spread + draw.choice([0, 0, 0.3, -20])).astype(dtype)
    # Which of -0 and 0 Caffe2 stores as a row's bias depends on their order. Both decode alike.
    return np.where(rows == 0, dtype(0), rows)


@generator(
    *(
        f"{source}ToFused{bits}Bit{fake}RowwiseQuantized"
        for source in ("Float", "Half")
        for bits in "24"
        for fake in ("", "Fake")
    ),
    *(
        f"{source}ToFused8BitRowwiseQuantized{scales}"
        for source in ("Float", "HalfFloat")
        for scales in ("", "HalfScaleBias")
    ),
)
def quantize(draw: Draw, name: str) -> Case:
    bits = code_bits(name)
    outer = draw.shape(rank=1 if "Fake" in name else (0, 2), high=3, empty=0.05)
    dtype = np.float16 if name.startswith("Half") else np.float32
    rows = rows_to_quantize(draw, [*outer, row_width(draw, 8 // bits)], dtype)
    # Caffe2's search does not end where its step is lost in rounding.
    can_search = bits < 8 and rows.size > 0 and np.ptp(rows, axis=-1).min() > 0.01
    return single(name, [rows], engine="GREEDY" if can_search and draw.chance(0.3) else "")


@generator(
    *(f"Fused{bits}BitRowwiseQuantizedTo{x}" for bits in "24" for x in ("Float", "Half")),
    *(
        f"Fused8BitRowwiseQuantized{scales}To{result}"
        for scales in ("", "HalfScaleBias")
        for result in ("Float", "HalfFloat")
    ),
)
def dequantize(draw: Draw, name: str) -> Case:
    return single(name, [fused_rows(draw, name, draw.shape(rank=(0, 2), high=3, empty=0.05))])


@generator("GatherFused8BitRowwise")
def gather_fused(draw: Draw, name: str) -> Case:
    indices = draw.integers([draw.size(empty=0.1)], 0, 2, index_type(draw))
    refused = spoil(draw, indices, [-1, 3])
    return single(name, [fused_rows(draw, name, [3]), indices]).but(refused=refused)


@generator("FloatToRowwiseQuantized8Bits")
def quantize_scaled(draw: Draw, name: str) -> Case:
    return single(name, [rows_to_quantize(draw, [draw.size(), *row_shape(draw)])], 2)


@generator("Rowwise8BitQuantizedToFloat")
def dequantize_scaled(draw: Draw, name: str) -> Case:
    codes = draw.integers([draw.size(empty=0.1), *row_shape(draw)], 0, 255, np.uint8)
    return single(name, [codes, draw.floats([len(codes), 2])])


@generator("FloatToFusedRandRowwiseQuantized", "FusedRandRowwiseQuantizedToFloat")
def stochastic_rows(draw: Draw, _: str) -> Case:
    bits = draw.choice([1, 2, 4, 8])
    operators = [
        op("FloatToFusedRandRowwiseQuantized", ["x"], ["rows"], bitwidth=bits, random=0),
        op("FusedRandRowwiseQuantizedToFloat", ["rows"], ["y"]),
    ]
    rows = rows_to_quantize(draw, [draw.size(), row_width(draw)])
    return Case(operators, {"x": rows}, ["rows", "y"])


@generator("LengthsRangeFill", "LengthsToSegmentIds", "LengthsToRanges")
def from_lengths(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw)
    if draw.chance(0.05):
        return single(name, [lengths[None]]).but(refused=True)
    return single(name, [lengths])


@generator("LengthsToOffsets")
def offsets(draw: Draw, name: str) -> Case:
    return single(name, [some_lengths(draw)], include_last_offset=draw.maybe(draw.integer(0, 1)))


@generator("LengthsToWeights")
def weights_of_lengths(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw).astype(index_type(draw))
    refused = spoil(draw, lengths, [-1])
    power = draw.choice([None, 0.0, 1.0, draw.real(-1, 2)])
    return single(name, [lengths], power=power).but(refused=refused)


@generator("LengthsToShape")
def shape_of_lengths(draw: Draw, name: str) -> Case:
    lengths = np.full(draw.integer(2, 5), draw.integer(0, 5), np.int32)
    refused = spoil(draw, lengths, [6])
    return single(name, [lengths]).but(refused=refused)


@generator("LengthsSplit")
def split_lengths(draw: Draw, name: str) -> Case:
    parts = [draw.integers([1], 1, 4)] * draw.chance()
    return single(name, [some_lengths(draw) * 3, *parts], n_split=draw.size())


@generator("SegmentIdsToLengths", "SegmentIdsToRanges")
def from_segment_ids(draw: Draw, name: str) -> Case:
    ids = np.sort(draw.integers([draw.size(6, empty=0.1)], 0, 4, index_type(draw)))
    return single(name, [ids, *[draw.floats([draw.integer(5, 7)])] * draw.chance()])


@generator("LengthsGather", "LengthsTile")
def move_items(draw: Draw, name: str) -> Case:
    lengths = draw.integers([draw.size()], 0, 3)
    rows = lengths.sum() if name == "LengthsGather" else lengths.size
    dtype = draw.choice([np.float32, np.int64, np.uint8, np.float16, object])
    inputs = [draw.array([rows, *draw.shape(rank=(0, 2), high=2)], dtype), lengths]
    if name == "LengthsGather":
        inputs.append(draw.integers([draw.size(empty=0.1)], 0, lengths.size - 1, index_type(draw)))
    return single(name, inputs)


@generator("LengthsPad")
def pad_segments(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw)
    dtype = draw.choice([np.float32, np.float64, np.int32, np.int64])
    data = draw.array([lengths.sum(), *draw.shape(rank=(0, 2), high=2)], dtype)
    target = draw.integer(3, 6)
    case = single(
        name, [data, lengths], target_length=target, padding_value=draw.maybe(draw.real(-3, 3))
    )
    return case.but(refused=bool((lengths > target).any()))


@generator("LengthsTopK")
def segment_top_k(draw: Draw, name: str) -> Case:
    lengths = some_lengths(draw) * 2
    return single(name, [draw.floats([lengths.sum()]).round(), lengths], 2, k=draw.size())


@generator("SegmentOneHot")
def segment_one_hot(draw: Draw, name: str) -> Case:
    lengths, size = some_lengths(draw), draw.size(6)
    indices = draw.integers([lengths.sum()], 0, size - 1, np.int64)
    return single(name, [lengths, indices, np.full(draw.choice([[], [1]]), size, np.int64)])


@generator("TTSparseLengthsSum")
def tensor_train(draw: Draw, name: str) -> Case:
    bases, widths, ranks = draw.shape(3, 3), draw.shape(3, 2), [1, *draw.shape(2, 3), 1]
    cores = [draw.floats([bases[k], ranks[k], widths[k], ranks[k + 1]]) for k in range(3)]
    lengths = some_lengths(draw)
    indices = draw.integers([lengths.sum()], 0, int(np.prod(bases)) - 1, np.int64)
    sizes = {"factor_i": bases, "factor_j": widths, "ranks": ranks, "emb_size": np.prod(widths)}
    return single(name, [*cores, indices, lengths], 4, **sizes)
