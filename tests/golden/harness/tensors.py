"""Arrays as `TensorProto`s, and when two of them match."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from caffe2.proto.caffe2_pb2 import TensorProto

from .draw import Array

Tensors = Mapping[str, Array]

_STORAGE = {
    "float32": (TensorProto.FLOAT, "float_data"),
    "float64": (TensorProto.DOUBLE, "double_data"),
    "float16": (TensorProto.FLOAT16, "int32_data"),
    "int8": (TensorProto.INT8, "int32_data"),
    "uint8": (TensorProto.UINT8, "int32_data"),
    "int16": (TensorProto.INT16, "int32_data"),
    "uint16": (TensorProto.UINT16, "int32_data"),
    "int32": (TensorProto.INT32, "int32_data"),
    "int64": (TensorProto.INT64, "int64_data"),
    "bool": (TensorProto.BOOL, "int32_data"),
    "object": (TensorProto.STRING, "string_data"),
}
_DTYPES = {code: (np.dtype(name), field) for name, (code, field) in _STORAGE.items()}


def _encode(name: str, array: Array) -> TensorProto:
    code, field = _STORAGE["object" if array.dtype.kind in "SU" else array.dtype.name]
    flat = array.ravel()
    if code == TensorProto.STRING:
        values = [word.encode() if isinstance(word, str) else bytes(word) for word in flat]
    elif code in (TensorProto.FLOAT16, TensorProto.BOOL):
        values = flat.view(f"u{flat.itemsize}").tolist()
    else:
        values = flat.tolist()
    return TensorProto(name=name, dims=array.shape, data_type=code, **{field: values})


def _decode(tensor: TensorProto) -> Array:
    dtype, field = _DTYPES[tensor.data_type]
    if packed := tensor.byte_data or tensor.raw_data:
        flat = np.frombuffer(packed, dtype)
    elif dtype == np.float16:
        flat = np.array(tensor.int32_data).astype(np.uint16).view(dtype)
    else:
        flat = np.array(list(getattr(tensor, field)), dtype)
    return flat.reshape(tuple(tensor.dims))


def encode(tensors: Tensors) -> list[TensorProto]:
    return [_encode(name, array) for name, array in tensors.items()]


def decode(protos: Iterable[TensorProto]) -> Tensors:
    return {tensor.name: _decode(tensor) for tensor in protos}


def _matches(got: Array, want: Array, tolerance: float, slack: float) -> Array:
    if want.dtype.kind in "iu" and slack:
        return np.asarray(np.abs(got.astype(float) - want.astype(float)) <= slack)
    if want.dtype.kind != "f":
        return np.asarray(got == want)
    got, want = got.astype(float), want.astype(float)
    finite = np.isfinite(want)
    with np.errstate(all="ignore"):
        typical = np.sqrt(np.square(want[finite]).sum() / max(finite.sum(), 1))
        bound = tolerance * np.maximum(np.abs(want), typical) + 1e-7 + slack
        close = finite & (np.abs(got - want) <= bound)
    return np.asarray(close | (got == want) | (np.isnan(got) & np.isnan(want)))


def difference(got: Tensors, want: Tensors, tolerance: float, slack: float) -> str | None:
    """The first way in which `got` is not `want`, by the rule in ../README.md."""
    for name, wanted in want.items():
        if (actual := got.get(name)) is None:
            return f"{name} is missing"
        if (actual.dtype, actual.shape) != (wanted.dtype, wanted.shape):
            return f"{name} is {actual.dtype}{actual.shape}, not {wanted.dtype}{wanted.shape}"
        wrong = np.argwhere(~_matches(actual, wanted, tolerance, slack))
        if len(wrong):
            at = tuple(wrong[0])
            count = f"{len(wrong)} of {wanted.size} differ"
            return f"{name}{list(at)} is {actual[at]!r}, not {wanted[at]!r} ({count})"
    return None
