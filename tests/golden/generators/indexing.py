"""Gathers, scatters, masks, partitions and searches."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, single

from ._moved_types import INDICES, NUMBERS, TYPES


def table(draw: Draw, rows: int, types: list[str] = TYPES) -> np.ndarray:
    return draw.array([rows, *draw.shape((0, 2), high=3)], draw.choice(types))


def indices_into(draw: Draw, size: int, shape: list[int], low: int = 0) -> np.ndarray:
    return draw.integers(shape, low, size - 1, draw.choice(INDICES))


@generator("Gather", "BatchGather")
def gather(draw: Draw, name: str) -> Case:
    data = draw.array(draw.shape((2, 4), empty=0.1), draw.choice(TYPES))
    axis = 1 if name == "BatchGather" else draw.choice([0, draw.axis(data.ndim)])
    wrap = None if name == "BatchGather" else draw.maybe(draw.chance())
    arguments = {"axis": axis, "wrap_indices": wrap} if name == "Gather" else {}
    size = max(data.shape[axis], 1)
    if data.size > 0 and draw.chance(0.1):
        bad = np.array([draw.choice([size, -size - 1])])
        return single(name, [data, bad], **arguments).but(refused=True)
    shape = draw.shape((0, 2), high=3, empty=0.1)
    if axis > 0 and draw.chance(0.3):
        shape = [*data.shape[:axis], *shape]
        arguments["match_outer"] = 1
    wraps = axis == 0 if wrap is None else wrap
    return single(name, [data, indices_into(draw, size, shape, -size * wraps)], **arguments)


@generator("BooleanMask")
def boolean_mask(draw: Draw, name: str) -> Case:
    data = table(draw, draw.size(9, empty=0.1))
    refused = draw.chance(0.1)
    mask = draw.array([len(data) + refused], bool)
    return single(name, [data, mask], draw.size(2)).but(refused=refused)


@generator("BooleanMaskLengths")
def boolean_mask_lengths(draw: Draw, name: str) -> Case:
    mask = draw.array([draw.size(12)], bool)
    refused = draw.chance(0.1)
    lengths = draw.lengths(draw.size(), len(mask) + refused).astype(draw.choice(INDICES))
    return single(name, [lengths, mask]).but(refused=refused)


@generator("BooleanUnmask")
def boolean_unmask(draw: Draw, name: str) -> Case:
    count, dtype = draw.size(3), draw.choice(TYPES)
    owners = draw.integers([draw.size(9)], 0, count - 1)
    inputs = []
    for index in range(count):
        overlap = (owners < index) & draw.array(owners.shape, bool)
        inputs += [(owners == index) | overlap, draw.array([(owners == index).sum()], dtype)]
    return single(name, inputs)


@generator("RemoveDataBlocks")
def remove_data_blocks(draw: Draw, name: str) -> Case:
    data = table(draw, draw.size(7))
    if draw.chance(0.1):
        return single(name, [data, np.array([len(data)])]).but(refused=True)
    return single(name, [data, indices_into(draw, len(data), [draw.size(empty=0.2)])])


@generator("GatherRanges")
def gather_ranges(draw: Draw, name: str) -> Case:
    data = draw.array([8], draw.choice(TYPES))
    if draw.chance(0.1):
        return single(name, [data, np.array([[[7, 2]]])], 2).but(refused=True)
    ranges = indices_into(draw, 5, [draw.size(3, empty=0.1), draw.size(3), 2])
    return single(name, [data, ranges], 2)


@generator("GatherRangesToDense")
def gather_ranges_to_dense(draw: Draw, name: str) -> Case:
    lengths = draw.shape((1, 3))
    ranges = indices_into(draw, 5, [draw.size(), len(lengths), 2])
    ranges[..., 1] = np.where(draw.floats(ranges.shape[:2]) < 1, lengths, ranges[..., 1])
    inputs = [draw.array([8], draw.choice(TYPES[:-1])), ranges, draw.rng.permutation(8)]
    return single(name, inputs[: draw.integer(2, 3)], len(lengths), lengths=lengths)


@generator("ScatterAssign")
def scatter_assign(draw: Draw, name: str) -> Case:
    data = table(draw, draw.size(6), [*NUMBERS, "float16", "uint8"])
    indices = indices_into(draw, len(data), draw.shape((1, 2), high=3, empty=0.1))
    slices = draw.array([indices.size, *data.shape[1:]], data.dtype)
    if indices.size > 0 and draw.chance(0.1):
        return single(name, [data, indices + len(data), slices], ["x0"]).but(refused=True)
    return single(name, [data, indices, draw.choice([slices, slices.ravel()])], ["x0"])


@generator("CopyRowsToTensor")
def copy_rows_to_tensor(draw: Draw, name: str) -> Case:
    data = draw.array(draw.shape(2), draw.choice(NUMBERS))
    indices = draw.integers([draw.size()], 0, len(data) - 1, np.int64)
    return single(name, [data, indices, draw.array(data.shape[1:], data.dtype)], ["x0"])


@generator("Scatter")
def scatter(draw: Draw, name: str) -> Case:
    data = draw.array(draw.shape((1, 3)), draw.choice(TYPES))
    axis = draw.integer(0, data.ndim - 1)
    # Caffe2 keeps to its definition only while at most one other axis is narrower than the data's.
    shape = [draw.size(size) if data.ndim < 3 else size for size in data.shape]
    shape[axis] = draw.size(data.shape[axis])
    indices = indices_into(draw, data.shape[axis], shape)
    spare = data.ndim < 3 and draw.chance(0.3)
    updates = draw.array([size + spare for size in shape], data.dtype)
    if draw.chance(0.1):
        return single(name, [data, indices - 9, updates], ["x0"], axis=axis).but(refused=True)
    return single(name, [data, indices, updates], ["x0"], axis=axis)


@generator("ScatterWeightedSum")
def scatter_weighted_sum(draw: Draw, name: str) -> Case:
    data = table(draw, draw.size(), ["float32", "float64"])
    indices = indices_into(draw, len(data), [draw.size()])
    inputs = [data, draw.floats([1]), indices]
    for _ in range(draw.size(2)):
        inputs += [draw.array([len(indices), *data.shape[1:]], data.dtype), draw.floats([])]
    return single(name, inputs, ["x0"])


@generator("OneHot")
def one_hot(draw: Draw, name: str) -> Case:
    size = np.full(draw.choice([[], [1]]), draw.size(9), np.int64)
    indices = draw.integers([draw.size(6)], 0, size.item() - 1, np.int64)
    if draw.chance(0.1):
        return single(name, [indices + size, size]).but(refused=True)
    return single(name, [indices, size])


@generator("SparseToDense")
def sparse_to_dense(draw: Draw, name: str) -> Case:
    shape = [draw.size(6, empty=0.1), *draw.shape((0, 1), high=19)]
    values = draw.array(shape, draw.choice(["float32", *INDICES]))
    indices = indices_into(draw, 5, [len(values)])
    if len(values) > 0 and draw.chance(0.1):
        return single(name, [indices + 6, values], output_first_dim=6).but(refused=True)
    if draw.chance(0.3):
        return single(name, [indices, values, draw.floats([7, 1])])
    return single(name, [indices, values], output_first_dim=draw.maybe(6))


@generator("SparseToDenseMask")
def sparse_to_dense_mask(draw: Draw, name: str) -> Case:
    ids = np.array([0, 3, 4, 9, 200000, 2000000000])
    mask = draw.rng.permutation(ids)[: draw.size()]
    values = table(draw, draw.size(8, empty=0.1))
    indices = draw.rng.choice([*ids, -1], len(values)).astype(draw.choice(INDICES))
    inputs = [indices, values, draw.array(values.shape[1:], values.dtype)]
    if draw.chance(0.7):
        inputs.append(draw.lengths(draw.size(3), len(values)))
    if draw.chance(0.2):
        return single(name, inputs, mask=mask, max_skipped_indices=1).but(refused=-1 in indices)
    presence = draw.chance()
    return single(name, inputs, 1 + presence, mask=mask, return_presence_mask=presence)


@generator("BatchSparseToDense", "BatchDenseToSparse")
def sparse_matrix(draw: Draw, name: str) -> Case:
    dense = draw.floats(draw.shape(2))
    columns = draw.integers([draw.size(8, empty=0.1)], 0, dense.shape[1] - 1, np.int64)
    inputs = [draw.lengths(len(dense), len(columns)).astype(draw.choice(INDICES)), columns]
    if name == "BatchDenseToSparse":
        return single(name, [*inputs, dense])
    inputs.append(draw.floats(columns.shape))
    if draw.chance():
        return single(name, [*inputs, dense], default_value=1.5)
    return single(name, inputs, dense_last_dim=dense.shape[1])


@generator("Partition", "LengthsPartition")
def partition(draw: Draw, name: str) -> Case:
    rank = draw.size(2) if name == "Partition" else 1
    keys = draw.array(draw.shape(rank, empty=0.1), draw.choice(INDICES))
    inputs = [keys] if name == "Partition" else [draw.lengths(draw.size(), keys.size), keys]
    for _ in range(draw.integer(0, 2)):
        inputs.append(draw.array([*keys.shape, *draw.shape((0, 1))], draw.choice(TYPES)))
    return single(name, inputs, len(inputs) * draw.size(3), pack_first_input=draw.chance())


@generator("GatherByKey")
def gather_by_key(draw: Draw, name: str) -> Case:
    keys = draw.array([draw.size(9)], draw.choice(INDICES))
    count, row, dtype = draw.size(3), draw.shape((0, 2)), draw.choice(TYPES)
    shards = [draw.array([(keys % count == i).sum(), *row], dtype) for i in range(count)]
    return single(name, [keys, *shards])


@generator("Find")
def find(draw: Draw, name: str) -> Case:
    dtype = draw.choice(INDICES)
    inputs = [draw.array([draw.size(20, 0.1)], dtype), draw.array(draw.shape((1, 2), 6), dtype)]
    return single(name, inputs, missing_value=draw.maybe(-7))


@generator("FindDuplicateElements")
def find_duplicates(draw: Draw, name: str) -> Case:
    data = draw.array([draw.size(20, empty=0.1)], draw.choice([*NUMBERS, "object"]))
    return single(name, [draw.with_specials(data.round()) if data.dtype.kind == "f" else data])


@generator("Unique")
def unique(draw: Draw, name: str) -> Case:
    return single(name, [draw.array([draw.size(20, 0.1)], draw.choice(INDICES))], draw.size(2))
