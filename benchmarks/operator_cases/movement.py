"""Shapes, indexing and padded sequences."""

from __future__ import annotations

from typing import Any

import numpy as np
from harness import Case, single

from .registry import BOTH, NARROW, Setting, timed


@timed("Alias Copy CopyFromCPUInput EnsureCPUOutput ExpandDims Flatten FlattenToVec")
@timed("IsEmpty Reshape Shape Size Split Squeeze StopGradient Tile")
def one_tensor(s: Setting) -> Case:
    arguments: dict[str, dict[str, Any]] = {
        "ExpandDims": {"dims": [0]},
        "Reshape": {"shape": [-1, 8]},
        "Split": {"axis": 2},
        "Squeeze": {"dims": [0]},
        "Tile": {"axis": 2, "tiles": 2},
    }
    outputs = 2 if s.name in ("Reshape", "Split") else 1
    return single(s.name, [s.matrix()[None]], outputs, **arguments.get(s.name, {}))


@timed("AliasWithName")
def named_alias(s: Setting) -> Case:
    case = single(s.name, [s.matrix()])
    case.operators[0].arg.add(name="name", s=b"alias")  # As a keyword it would name the operator.
    return case


@timed("Reshape StopGradient", ("in_place",))
def in_place(s: Setting) -> Case:
    outputs = ["x0", "old_shape"] if s.name == "Reshape" else ["x0"]
    return single(s.name, [s.matrix()], outputs, shape=[-1, 8])


@timed("ResizeLike")
def resize_like(s: Setting) -> Case:
    return single(s.name, [s.matrix(), s.matrix().T])


@timed("Concat", BOTH)
def concat(s: Setting) -> Case:
    return single(s.name, [s.image(), s.image()], 2, order=s.variant)


@timed("Concat", NARROW)
def concat_narrow(s: Setting) -> Case:
    return single(s.name, [s.matrix() for _ in range(2)], 2, axis=1)


@timed("Expand")
def expand(s: Setting) -> Case:
    return single(s.name, [s.matrix()[:, :1], np.array([s.rows, s.columns], np.int64)])


@timed("NumpyTile")
def tile(s: Setting) -> Case:
    return single(s.name, [s.matrix(), np.array([2, 2], np.int64)])


@timed("Slice", ("wide", *NARROW))
def cut(s: Setting) -> Case:
    x = s.matrix()
    return single(s.name, [x], starts=[0, 1], ends=[-1, -1])


@timed("Transpose", ("matrix", "heads", "quads"))
def transpose(s: Setting) -> Case:
    if s.variant == "matrix":
        return single(s.name, [s.matrix()])
    x = s.matrix().reshape(s.rows, -1, 4 if s.variant == "quads" else s.pick(8, 64))
    return single(s.name, [x], axes=[1, 0, 2])


@timed("Gather BatchPermutation", ("wide", *NARROW))
def gather(s: Setting) -> Case:
    x = s.matrix()
    return single(s.name, [x, s.draw.rng.permutation(len(x)).astype(np.int32)])


@timed("BatchGather")
def gather_columns(s: Setting) -> Case:
    return single(s.name, [s.matrix(), s.draw.integers([s.columns // 2], 0, s.columns - 1)])


@timed("BooleanMask", ("rows", "elements"))
def mask(s: Setting) -> Case:
    x = s.matrix() if s.variant == "rows" else s.matrix().ravel()
    return single(s.name, [x, s.draw.floats([len(x)]) > 0])


@timed("GatherRanges")
def gather_ranges(s: Setting) -> Case:
    x = s.matrix().ravel()
    starts = s.draw.integers([s.rows, 8], 0, x.size - 8)
    return single(s.name, [x, np.stack([starts, s.draw.integers(starts.shape, 0, 8)], -1)], 2)


@timed("OneHot")
def one_hot(s: Setting) -> Case:
    indices = s.draw.integers([s.rows], 0, s.columns - 1, np.int64)
    return single(s.name, [indices, np.array(s.columns, np.int64)])


@timed("ScatterAssign")
def scatter(s: Setting) -> Case:
    rows = s.draw.integers([s.rows // 4], 0, s.rows - 1)
    return single(s.name, [s.matrix(), rows, s.matrix()[rows]], ["x0"])


@timed("SparseToDense")
def to_dense(s: Setting) -> Case:
    indices = s.draw.integers([s.rows], 0, s.rows - 1)
    return single(s.name, [indices, s.matrix()], output_first_dim=s.rows)


@timed("SparseToDenseMask")
def to_dense_mask(s: Setting) -> Case:
    ids = s.draw.integers([8 * s.rows], 0, 63, np.int64)
    inputs = [ids, s.draw.floats(ids.shape), s.draw.floats([]), s.draw.lengths(s.rows, ids.size)]
    return single(s.name, inputs, mask=list(range(0, 64, 2)))


@timed("PackSegments")
def pack(s: Setting) -> Case:
    return single(s.name, [s.draw.lengths(s.pick(2, 16), s.rows), s.matrix()])


@timed("UnpackSegments")
def unpack(s: Setting) -> Case:
    lengths = s.draw.lengths(s.pick(2, 16), s.rows)
    return single(s.name, [lengths, s.draw.floats([len(lengths), lengths.max(), s.columns])])


@timed("ReversePackedSegs VariableLengthSequencePadding")
def padded(s: Setting) -> Case:
    x = s.matrix().reshape(s.pick(2, 16), -1, s.columns)
    lengths = s.draw.integers([x.shape[1]], 1, len(x))
    return single(s.name, [x, lengths], ["y" if s.name == "ReversePackedSegs" else "x0"])


@timed("SequenceMask")
def mask_sequences(s: Setting) -> Case:
    lengths = s.draw.integers([s.rows], 0, s.columns)
    return single(s.name, [s.matrix(), lengths], mode="sequence", axis=1)
