"""Feature preprocessing: buckets, curves, ids, vocabularies, merges and strings."""

from __future__ import annotations

import numpy as np
from harness import Case, Draw, generator, op, single
from harness.draw import Array

INDEX_CREATORS = {
    "IntIndexCreate": np.int32,
    "LongIndexCreate": np.int64,
    "StringIndexCreate": object,
}


def coarse(draw: Draw, shape: list[int]) -> Array:
    """Multiples of a half, so that values meet bounds and bounds repeat."""
    return (draw.floats(shape) * 2).round() / 2


def batch(draw: Draw, columns: int) -> Array:
    shape = [draw.size(empty=0.08), columns]
    values = coarse(draw, shape) if draw.chance() else draw.floats(shape, -3, 3)
    return draw.with_specials(values, draw.choice([0, 0.15]))


def sorted_runs(draw: Draw, lengths: Array) -> Array:
    return np.concatenate([np.sort(coarse(draw, [length])) for length in lengths])


@generator("Bucketize")
def bucketize(draw: Draw, name: str) -> Case:
    if draw.chance(0.05):
        return single(name, [batch(draw, 2)], boundaries=[1.0, 0.0]).but(refused=True)
    bounds = np.sort(coarse(draw, [draw.size(12)]))
    return single(name, [batch(draw, draw.size())], boundaries=draw.maybe(bounds, 0.95))


@generator("BatchBucketize")
def batch_bucketize(draw: Draw, name: str) -> Case:
    lengths = draw.integers([draw.size(3)], 0, 4)
    columns = draw.rng.permutation(4)[: lengths.size].astype(np.int32)
    return single(name, [batch(draw, 4), columns, sorted_runs(draw, lengths), lengths])


@generator("BatchBucketOneHot")
def bucket_one_hot(draw: Draw, name: str) -> Case:
    lengths = draw.integers([draw.size(3)], 1, 6)
    bounds = sorted_runs(draw, lengths)
    refused = draw.chance(0.1)
    return single(name, [batch(draw, lengths.size), lengths + refused, bounds]).but(refused=refused)


@generator("BatchOneHot")
def batch_one_hot(draw: Draw, name: str) -> Case:
    dtype = draw.choice([np.int32, np.int64])
    data = draw.integers([draw.size(empty=0.1), *draw.shape(rank=(0, 2), high=2)], -2, 2, dtype)
    lengths = draw.integers([int(np.prod(data.shape[1:]))], 0, 4)
    refused = draw.chance(0.1)
    values = draw.integers([lengths.sum() + refused], -2, 2, dtype)
    return single(name, [data, lengths, values]).but(refused=refused)


@generator("StumpFunc", "StumpFuncIndex")
def stump(draw: Draw, name: str) -> Case:
    arguments = {key: draw.maybe(draw.real(-2, 2), 0.8) for key in ("low_value", "high_value")}
    outputs = 2 if name.endswith("Index") else 1
    return single(name, [batch(draw, 3)], outputs, threshold=draw.maybe(0.5), **arguments)


@generator("BatchBoxCox")
def box_cox(draw: Draw, name: str) -> Case:
    dtype, columns = draw.choice([np.float32, np.float64]), draw.size(draw.choice([4, 40]))
    inputs = [batch(draw, columns), coarse(draw, [columns]) * 0.7, draw.floats([columns], 0, 3)]
    return single(name, [x.astype(dtype) for x in inputs], draw.choice([["y"], ["x0"]]))


@generator("PiecewiseLinearTransform")
def piecewise_linear(draw: Draw, name: str) -> Case:
    binary, pieces = draw.chance(), draw.size(5)
    x = batch(draw, draw.size(2 if binary else 3))
    curves = 1 if binary else x.shape[1]
    if binary and draw.chance(0.2):
        x = x.ravel()
    tables = {
        "bounds": sorted_runs(draw, np.full(curves, pieces + 1)),
        "slopes": draw.floats([curves * pieces]),
        "intercepts": draw.floats([curves * pieces]),
    }
    if draw.chance():
        return single(name, [x, *tables.values()], binary=binary)
    return single(name, [x], binary=binary, **tables)


@generator("Percentile", "BisectPercentile")
def percentile(draw: Draw, name: str) -> Case:
    lengths = draw.integers([draw.size(3)], 1, 5)
    x, samples = batch(draw, lengths.size), sorted_runs(draw, lengths)
    ranks = draw.floats([3, samples.size], 0, 1)
    if name == "Percentile":
        return single(name, [x, np.stack([samples, ranks[0]], axis=1), lengths])
    lists = {f"percentile_{key}": row for key, row in zip(("mapping", "lower", "upper"), ranks)}
    # For a NaN, Caffe2 may read past a feature's samples.
    return single(name, [np.nan_to_num(x)], percentile_raw=samples, lengths=lengths, **lists)


@generator("MakeTwoClass")
def two_class(draw: Draw, name: str) -> Case:
    return single(name, [draw.floats(draw.shape(rank=(0, 3), empty=0.1), 0, 1)])


@generator("IndexHash")
def index_hash(draw: Draw, name: str) -> Case:
    dtype = draw.choice([np.int32, np.int64])
    largest = draw.choice([300, np.iinfo(dtype).max])
    ids = draw.integers(draw.shape(rank=(0, 2), empty=0.1), -largest, largest, dtype)
    modulo = 0 if draw.chance(0.05) else draw.integer(1, largest)
    seed = draw.maybe(draw.integer(-(2**40), 2**40), 0.8)
    case = single(name, [ids], draw.choice([["y"], ["x0"]]), seed=seed, modulo=modulo)
    return case.but(refused=modulo == 0)


@generator("NGramFromCategorical")
def ngram(draw: Draw, name: str) -> Case:
    limits = draw.integers([draw.size(3)], 1, 3)
    columns, categories = draw.integers(limits.shape, 0, 2), draw.integers([limits.sum()], -2, 2)
    return single(
        name, [batch(draw, 3)], col_ids=columns, categorical_limits=limits, vals=categories
    )


@generator("KeySplit")
def key_split(draw: Draw, name: str) -> Case:
    limit = draw.size()
    keys = draw.integers(draw.shape(rank=(1, 2), empty=0.1), 0, limit - 1, np.int64)
    return single(name, [keys], limit, categorical_limit=limit)


@generator("DenseVectorToIdList")
def id_list(draw: Draw, name: str) -> Case:
    return single(name, [batch(draw, draw.size(6))], 2)


@generator("MergeIdLists")
def merge_id_lists(draw: Draw, name: str) -> Case:
    examples, dtype = draw.size(empty=0.1), draw.choice([np.int32, np.int64])
    inputs = []
    for _ in range(draw.size(3)):
        lengths = draw.integers([examples], 0, 3)
        inputs += [lengths, draw.integers([lengths.sum()], -3, 5, dtype)]
    return single(name, inputs, 2)


@generator(*INDEX_CREATORS, "IndexGet", "IndexLoad", "IndexFreeze", "IndexSize", "IndexStore")
def vocabulary(draw: Draw, name: str) -> Case:
    creator = name if name in INDEX_CREATORS else draw.choice(list(INDEX_CREATORS))
    dtype = INDEX_CREATORS[creator]
    inputs = {"keys": draw.array(draw.shape(rank=(0, 2), high=3, empty=0.1), dtype)}
    setup = [op(creator, [], ["index"], max_elements=draw.maybe(draw.integer(15, 20)))]
    if name == "IndexLoad" or draw.chance():
        inputs["known"] = draw.rng.permutation(np.unique(draw.array([5], dtype)))
        setup.append(op("IndexLoad", ["index", "known"], ["index"], skip_first_entry=draw.chance()))
    if name == "IndexFreeze" or draw.chance(0.3):
        setup.append(op("IndexFreeze", ["index"], ["index"]))
    uses = [
        op("IndexSize", ["index"], ["size_before"]),
        op("IndexGet", ["index", "keys"], ["ids"]),
        op("IndexSize", ["index"], ["size"]),
        op("IndexStore", ["index"], ["stored"]),
    ]
    outputs = [use.output[0] for use in uses]
    if "known" not in inputs and draw.chance():
        return Case(uses, inputs, outputs, init=setup)
    return Case(setup + uses, inputs, outputs)


@generator("IndexGet")
def full_vocabulary(draw: Draw, name: str) -> Case:
    keys, capacity = np.arange(draw.size(), dtype=np.int32), draw.integer(2, 6)
    operators = [
        op("IntIndexCreate", [], ["index"], max_elements=capacity),
        op(name, ["index", "keys"], ["ids"]),
    ]
    return Case(operators, {"keys": keys}, refused=keys.size >= capacity)


@generator("CreateMap")
def empty_map(draw: Draw, name: str) -> Case:
    types = {key: draw.choice([None, 2, 10]) for key in ("key_dtype", "value_dtype")}
    return Case([op(name, [], ["map"], **types), op("MapToKeyValue", ["map"], ["k", "v"])], {})


@generator("KeyValueToMap", "MapToKeyValue")
def filled_map(draw: Draw, _: str) -> Case:
    shape = [draw.size(8)]
    inputs = {key: draw.array(shape, draw.choice([np.int32, np.int64])) for key in ("k", "v")}
    # The order of the pairs is not promised, so only their sums are compared.
    operators = [
        op("KeyValueToMap", ["k", "v"], ["map"]),
        op("MapToKeyValue", ["map"], ["keys", "values"]),
        op("ReduceSum", ["keys"], ["key_sum"]),
        op("ReduceSum", ["values"], ["value_sum"]),
    ]
    return Case(operators, inputs, ["key_sum", "value_sum"])


def feature_type(draw: Draw) -> type:
    return draw.choice([np.float32, np.float64, np.int32, np.int64, np.bool_, object])


@generator("MergeDenseFeatureTensors")
def merge_dense(draw: Draw, name: str) -> Case:
    shape = [draw.size(empty=0.1), draw.size()]
    inputs = [draw.array(shape, feature_type(draw)), draw.array(shape, np.bool_)]
    return single(name, inputs, 3, feature_ids=draw.integers(shape[1:], 0, 99))


@generator(
    *(
        f"Merge{source}{kind}FeatureTensors"
        for source in ("Single", "Multi")
        for kind in ("Scalar", "List", "Map")
    )
)
def merge_features(draw: Draw, name: str) -> Case:
    examples, groups = draw.size(3, empty=0.1), draw.size(3)
    is_multi, is_list = "Multi" in name, "Scalar" not in name
    types = [feature_type(draw) for _ in range(2 if "Map" in name else 1)]
    inputs = []
    for _ in range(groups):
        items = examples
        if is_multi:
            counts = draw.integers([examples], 0, 2)
            items = counts.sum()
            inputs += [counts, draw.array([items], np.int64)]
        if is_list:
            lengths = draw.integers([items], 0, 2)
            items = lengths.sum()
            inputs.append(lengths)
        inputs += [draw.array([items], dtype) for dtype in types]
        if not is_multi:
            inputs.append(draw.array([examples], np.bool_))
    ids = None if is_multi else draw.integers([groups], 0, 99)
    return single(name, inputs, 2 + is_list + len(types), feature_ids=ids)


@generator("StringEquals", "StringStartsWith", "StringEndsWith")
def string_test(draw: Draw, name: str) -> Case:
    key = {"StringEquals": "text", "StringStartsWith": "prefix", "StringEndsWith": "suffix"}[name]
    strings = draw.strings(draw.shape(rank=(1, 2), empty=0.1), b"ab", 3)
    return single(name, [strings], **{key: draw.choice([None, "a", "ab", "b"])})


@generator("StringPrefix", "StringSuffix")
def string_cut(draw: Draw, name: str) -> Case:
    strings = draw.strings(draw.shape(rank=(1, 2), empty=0.1), b"ab\xc3\xa9", 6)
    return single(name, [strings], length=draw.maybe(draw.integer(0, 5)))


@generator("StringJoin")
def string_join(draw: Draw, name: str) -> Case:
    dtype = draw.choice([np.int8, np.uint8, np.int16, np.uint16, *[feature_type(draw)] * 6])
    x = draw.array(draw.shape(rank=(1, 2), high=3), dtype)
    if x.dtype.kind == "f":
        x = draw.with_specials(x * 10.0 ** draw.integer(-9, 9))
    axis = draw.maybe(draw.integer(0, x.ndim - 1))
    return single(name, [x], axis=axis, delimiter=draw.choice([None, "", "--"]))
