"""Embedding tables, lengths and feature transforms."""

from __future__ import annotations

import re

import numpy as np
from harness import Array, Case, op, single

from .registry import Setting, timed

_PIECES = 8  # Buckets or linear pieces for each feature.


def _table(s: Setting) -> Array:
    return s.draw.floats(s.pick([64, 16], [4096, 64]))


def _with_table(s: Setting, inputs: dict[str, Array]) -> Case:
    """A case whose first input is a table, quantized as the operator's name asks."""
    bits = re.search(r"Fused\dBitRowwise", s.name)
    quantize = f"FloatTo{bits[0]}Quantized" if bits else "Copy"
    return Case(
        [op(s.name, ["table", *inputs], ["y"])],
        {"floats": _table(s), **inputs},
        init=[op(quantize, ["floats"], ["table"])],
    )


def _lengths(s: Setting) -> Array:
    return s.draw.lengths(s.rows, s.rows * s.pick(4, 20))


@timed("FloatToFused4BitRowwiseQuantized FloatToFused8BitRowwiseQuantized")
def quantize_rows(s: Setting) -> Case:
    return single(s.name, [_table(s)])


@timed("Fused4BitRowwiseQuantizedToFloat Fused8BitRowwiseQuantizedToFloat")
def dequantize_rows(s: Setting) -> Case:
    return _with_table(s, {})


@timed("SparseLengthsMean SparseLengthsMeanFused4BitRowwise SparseLengthsMeanFused8BitRowwise")
@timed("SparseLengthsSum SparseLengthsSumFused4BitRowwise SparseLengthsSumFused8BitRowwise")
@timed("SparseLengthsWeightedSum SparseLengthsWeightedSumFused4BitRowwise")
@timed("SparseLengthsWeightedSumFused8BitRowwise")
def bags(s: Setting) -> Case:
    lengths = _lengths(s)
    indices = s.draw.integers([lengths.sum()], 0, len(_table(s)) - 1, np.int64)
    weights = {"weights": s.draw.floats(indices.shape)} if "Weighted" in s.name else {}
    return _with_table(s, {**weights, "indices": indices, "lengths": lengths})


@timed("LengthsMean LengthsSum")
def reduce_segments(s: Setting) -> Case:
    rows = _table(s)
    return single(s.name, [rows, s.draw.lengths(s.rows, len(rows))])


@timed("LengthsRangeFill LengthsToRanges LengthsToSegmentIds")
def convert_lengths(s: Setting) -> Case:
    return single(s.name, [_lengths(s)])


def _features(s: Setting) -> Array:
    return s.draw.floats([s.rows, s.pick(4, 64)], 0, _PIECES)


def _steps(features: Array, count: int) -> Array:
    return np.tile(np.arange(count, dtype=features.dtype), features.shape[1])


@timed("BatchBoxCox")
def box_cox(s: Setting) -> Case:
    x = _features(s)
    return single(s.name, [x, x[0] / _PIECES, x[1]])


@timed("BatchBucketOneHot BatchOneHot")
def one_hot(s: Setting) -> Case:
    x = _features(s).astype(np.float32 if "Bucket" in s.name else np.int64)
    return single(s.name, [x, np.full(x.shape[1], _PIECES, np.int32), _steps(x, _PIECES)])


@timed("Bucketize")
def bucketize(s: Setting) -> Case:
    return single(s.name, [_features(s)], boundaries=np.arange(_PIECES, dtype=float))


@timed("IndexHash")
def index_hash(s: Setting) -> Case:
    return single(s.name, [(_features(s) * 1e9).astype(np.int64)], modulo=100003)


@timed("PiecewiseLinearTransform")
def piecewise_linear(s: Setting) -> Case:
    x = _features(s)
    slopes, intercepts = s.draw.floats([2, x.shape[1] * _PIECES])
    return single(s.name, [x], bounds=_steps(x, _PIECES + 1), slopes=slopes, intercepts=intercepts)
