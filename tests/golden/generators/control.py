"""Branches, loops, scopes, checks, and saving and loading."""

import numpy as np
from harness import Case, Draw, generator, net, op, single

_TYPES = [
    np.float32,
    np.float64,
    np.float16,
    np.int8,
    np.uint8,
    np.int16,
    np.uint16,
    np.int32,
    np.int64,
    np.bool_,
    object,
]
_INT64 = 10  # As `dtype` spells it.


def _scrambled(draw: Draw, blobs: list[str], depth: int = 0) -> list:
    """A few operators that read and rewrite `blobs`, some of them inside a further If."""
    operators = []
    for _ in range(draw.integer(1, 3)):
        first, second, result = (draw.choice(blobs) for _ in range(3))
        if depth < 2 and draw.chance(0.2):
            operators.append(_branch(draw, blobs, depth + 1))
        elif draw.chance():
            operators.append(op("Sub", [first, second], ["local"]))
            operators.append(op("Tanh", ["local"], [result]))
        else:
            operators.append(op(draw.choice(["Negative", "Sigmoid", "Copy"]), [first], ["local"]))
            operators.append(op("Copy", ["local"], [result]))
    return operators


def _branch(draw: Draw, blobs: list[str], depth: int = 0):
    listed = [blob for blob in blobs if draw.chance()]
    then_net, else_net = (
        net(_scrambled(draw, blobs, depth), name=f"branch{draw.integer(0, 10**9)}")
        for _ in range(2)
    )
    condition = draw.choice(["p", "q"])
    return op("If", [condition, *listed], listed, then_net=then_net, else_net=draw.maybe(else_net))


def _scramble_inputs(draw: Draw) -> dict:
    shape = draw.shape((0, 2), 3, empty=0.1)
    flags = {name: draw.array(draw.choice([[], [1]]), np.bool_) for name in "pq"}
    return {name: draw.floats(shape) for name in "abc"} | flags


def _observed(operators: list, inputs: dict, blobs: list[str]) -> Case:
    """A case whose outputs are copies of `blobs`, whether or not the operators touch them."""
    copies = [op("Copy", [blob], [f"final_{blob}"]) for blob in blobs]
    return Case([*operators, *copies], inputs, [copy.output[0] for copy in copies])


@generator("If")
def branch(draw: Draw, _: str) -> Case:
    case = _observed([_branch(draw, list("abc"))], _scramble_inputs(draw), list("abc"))
    if draw.chance(0.1):
        flags = {name: np.array([True, True]) for name in "pq"}
        return case.but(inputs=case.inputs | flags, refused=True)
    return case


@generator("While")
def loop(draw: Draw, name: str) -> Case:
    test = op("LT", ["i", "n"], ["go"])
    body = [*_scrambled(draw, list("abc"), 1), op("Add", ["i", "one"], ["i"])]
    body += [op("Concat", ["trail", "i"], ["longer", "sizes"], axis=0)]
    body += [op("Copy", ["longer"], ["trail"])]
    test_net = draw.maybe(net([test], name="test"))
    body_net = net(body if test_net else [*body, test], name="body")
    return _observed(
        [test, op(name, ["go"], draw.choice([[], ["a"]]), loop_net=body_net, cond_net=test_net)],
        _scramble_inputs(draw)
        | {"i": np.array([0]), "n": np.array([draw.integer(0, 4)]), "trail": np.array([7])},
        [*"abc", "trail"],
    ).but(init=[op("ConstantFill", [], ["one"], shape=[1], value=1, dtype=_INT64)])


@generator("Do", "CreateScope", "HasScope")
def scoped(draw: Draw, _: str) -> Case:
    inner = [str(name) for name in draw.rng.permutation(list("abc"))]  # Not the outer meanings.
    written = draw.choice([["a"], ["b", "c"], []])
    do = op(
        "Do",
        [*"abc", "scope"],
        [*written, "scope"],
        net=net(_scrambled(draw, inner, 2), name="inner"),
        inner_blobs=inner,
        outer_blobs_idx=[0, 1, 2],
        reuse_workspace=draw.maybe(True),
    )
    operators = [op("CreateScope", [], ["scope"]), *[do] * draw.choice([0, 1, 1, 2])]
    operators.append(op("HasScope", ["scope"], ["has"]))
    shape = draw.shape((0, 2), 3, empty=0.1)
    inputs = {name: draw.floats(shape) for name in [*"abc", "local"]}
    return _observed(operators, inputs, [*inputs, "has"])


@generator("ONNXWhile")
def onnx_loop(draw: Draw, name: str) -> Case:
    shape = [1, *draw.shape((0, 2), 3)]
    scans = draw.choice([[], ["next"], ["next", "step", "was"]])
    body = [
        op("Mul", ["state", "w"], ["product"]),
        op("Tanh", ["product"], ["next"]),
        op("LT", ["i", "limit"], ["more"]),
        op("ExpandDims", ["i"], ["step"], dims=[0]),
        op("Copy", ["going"], ["was"]),
    ]
    has_trip_count = draw.chance(0.7)
    loop = op(
        name,
        ["n", "first", "x", "v", "last"],
        ["y", "v2", "last2", *(f"all_{scan}" for scan in scans)],
        body=net(
            body,
            ["i", "going", "state", "w", "limit"],
            ["more", "next", "w", "limit", *scans],
            name="body",
        ),
        has_trip_count=has_trip_count,
        has_cond=not has_trip_count or draw.chance(),
        disable_scopes=draw.maybe(True, 0.2),
    )
    inputs = {"n": np.array(draw.integer(0, 4)), "first": np.array(draw.chance(0.8))}
    inputs |= {"x": draw.floats(shape), "v": draw.floats(shape), "last": draw.integer(0, 3)}
    return Case([loop], inputs)


@generator("IsEmpty", "HasElements")
def presence(draw: Draw, name: str) -> Case:
    count = 1 if name == "IsEmpty" else draw.integer(1, 3)
    shapes = [draw.shape((0, 3), 2, empty=0.6) for _ in range(count)]
    return single(name, [draw.array(shape, draw.choice(_TYPES)) for shape in shapes])


@generator("Free")
def free(draw: Draw, name: str) -> Case:
    x = draw.array(draw.shape((0, 2), empty=0.2), draw.choice(_TYPES))
    operators = [op("Copy", ["x"], ["t"]), op("Shape", ["t"], ["size"]), op(name, ["t"], ["t"])]
    if draw.chance(0.2):
        return Case([*operators, op("Shape", ["t"], ["size"])], {"x": x}, refused=True)
    return Case([*operators, op("Copy", ["x"], ["t"])], {"x": x}, ["t", "size"])


@generator("Assert", "EnforceFinite", "NanCheck", "Print")
def check(draw: Draw, name: str) -> Case:
    shape = draw.shape((0, 2), empty=0.1)
    if name == "Assert":
        x = draw.integers(shape, 0, 9, draw.choice([np.bool_, np.int32, np.int64]))
        passes = x.all()
    else:
        dtype = np.float32 if name == "NanCheck" else draw.choice([np.float32, np.float64])
        x = draw.with_specials(draw.floats(shape, dtype=dtype), 0.1)
        passes = name == "Print" or np.isfinite(x).all()
    operators = [op(name, ["x"], ["x"] if name == "NanCheck" else []), op("Copy", ["x"], ["y"])]
    return Case(operators, {"x": x}, refused=not passes)


@generator("Save", "Load")
def round_trip(draw: Draw, _: str) -> Case:
    names = ["scope/a", "scope/b", "c"]
    inputs = {n: draw.array(draw.shape((0, 2), 3, empty=0.2), draw.choice(_TYPES)) for n in names}
    file = {"db": f"round-trip-{draw.integer(0, 10**9)}.minidb", "db_type": "minidb"}
    saving, loading, outputs = draw.choice(
        [
            ({"strip_prefix": "pe/"}, {}, ["a", "b"]),
            ({"blob_name_overrides": list("xyz")}, {}, ["z", "x"]),
            ({}, {"strip_prefix": "/", "add_prefix": "new_"}, ["new_b", "new_c"]),
            ({}, {"source_blob_names": ["c", "scope/a"]}, ["x", "y"]),
            ({"strip_prefix": "pe/"}, {"allow_incomplete": True}, ["a", "scope/b"]),
            ({}, {"load_all": True, "add_prefix": "new_"}, ["new_c", "new_scope/a"]),
            ({}, {}, ["absent"]),
        ]
    )
    save = op("Save", names, [], chunk_size=draw.maybe(draw.integer(1, 4)), **file, **saving)
    load = op("Load", [], [] if "load_all" in loading else outputs, **file, **loading)
    return Case([save, load], inputs, outputs, refused=outputs == ["absent"])
