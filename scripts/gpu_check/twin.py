"""Builds one net twice over: as Caffe2 operators, and as the PyTorch calls of a user."""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import fx
from torch.nn import functional


def _varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number % 128 + 128]) + _varint(number >> 7)


def _field(number: int, value: int | float | str | bytes) -> bytes:
    """A field in protobuf's encoding, so that the check needs no generated code."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _operator(kind: str, inputs: Sequence[str], outputs: Sequence[str], **arguments: Any) -> bytes:
    """An entry of `NetDef.op`. An argument of bytes is an array of floats."""
    fields = [_field(1, name) for name in inputs] + [_field(2, name) for name in outputs]
    for name, value in arguments.items():
        number = {float: 2, int: 3, bytes: 5, list: 6}[type(value)]
        values = value if isinstance(value, list) else [value]
        fields.append(_field(5, _field(1, name) + b"".join(_field(number, v) for v in values)))
    return _field(2, b"".join([*fields, _field(4, kind)]))


class Blob(NamedTuple):
    name: str
    value: Any  # A torch.fx.Proxy.
    width: int  # Its channels or features.


class Twin:
    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self.inputs: dict[str, Any] = {}
        self._init_net: list[bytes] = []
        self._predict_net: list[bytes] = []
        self._weights = torch.nn.Module()
        self._graph = fx.Graph()
        self._tracer = fx.proxy.GraphAppendingTracer(self._graph)

    def finish(self, output: Blob, folder: Path) -> Any:
        """Writes the Caffe2 model and its inputs, and returns the PyTorch module."""
        (folder / "init_net.pb").write_bytes(b"".join(self._init_net))
        (folder / "predict_net.pb").write_bytes(
            b"".join(self._predict_net) + _field(8, output.name)
        )
        for name, array in self.inputs.items():
            np.save(folder / f"{name}.npy", array)
        self._graph.output(output.value.node)
        module = fx.GraphModule(self._weights, self._graph)
        module.graph.eliminate_dead_code()
        module.recompile()
        return module

    def input(self, array: Any, width: int = 0) -> Blob:
        """All inputs come before the first operator."""
        name = f"x{len(self.inputs)}"
        self.inputs[name] = array
        return Blob(name, fx.Proxy(self._graph.placeholder(name), self._tracer), width)

    def weight(self, *shape: int, mean: float = 0, spread: float = 0.1) -> Blob:
        name = f"w{len(self._init_net)}"
        array = mean + spread * (2 * self.random.random(shape, np.float32) - 1)
        fill = _operator("GivenTensorFill", [], [name], shape=list(shape), values=array.tobytes())
        self._init_net.append(fill)
        self._weights.register_parameter(name, torch.nn.Parameter(torch.from_numpy(array), False))
        return Blob(name, fx.Proxy(self._graph.get_attr(name), self._tracer), shape[-1])

    def op(
        self, kind: str, inputs: Sequence[Blob], value: Any, width: int = 0, **args: Any
    ) -> Blob:
        """Adds the operator that computes `value`. Its width is by default its first input's."""
        name = f"y{len(self._predict_net)}"
        spares = {"Concat": 1, "Reshape": 1, "LayerNorm": 2}.get(kind, 0)
        outputs = [name] + [f"{name}_{index}" for index in range(spares)]
        self._predict_net.append(_operator(kind, [x.name for x in inputs], outputs, **args))
        return Blob(name, value, width or inputs[0].width)

    def conv_bn(
        self, x: Blob, width: int, kernel: int = 1, stride: int = 1, group: int = 1
    ) -> Blob:
        shape = (width, x.width // group, kernel, kernel)
        w = self.weight(*shape, spread=math.sqrt(3 / math.prod(shape[1:])))
        value = functional.conv2d(x.value, w.value, None, stride, kernel // 2, 1, group)
        window = {"kernel": kernel, "stride": stride, "pad": kernel // 2, "group": group}
        x = self.op("Conv", [x, w], value, width, **window)
        scale, bias, mean, variance = (self.weight(width, mean=m) for m in (1, 0, 0, 1))
        value = functional.batch_norm(x.value, mean.value, variance.value, scale.value, bias.value)
        return self.op("SpatialBN", [x, scale, bias, mean, variance], value, is_test=1)

    def linear(self, x: Blob, width: int) -> Blob:
        w, b = self.weight(width, x.width, spread=math.sqrt(3 / x.width)), self.weight(width)
        return self.op(
            "FC", [x, w, b], functional.linear(x.value, w.value, b.value), width, axis=-1
        )

    def layer_norm(self, x: Blob) -> Blob:
        scale, bias = self.weight(x.width, mean=1), self.weight(x.width)
        value = functional.layer_norm(x.value, (x.width,), scale.value, bias.value)
        return self.op("LayerNorm", [x, scale, bias], value, axis=-1, elementwise_affine=1)

    def relu(self, x: Blob) -> Blob:
        return self.op("Relu", [x], functional.relu(x.value))

    def add(self, a: Blob, b: Blob) -> Blob:
        return self.op("Add", [a, b], a.value + b.value)

    def reshape(self, x: Blob, *shape: int) -> Blob:
        return self.op("Reshape", [x], x.value.reshape(shape), shape[-1], shape=list(shape))

    def transpose(self, x: Blob, *axes: int) -> Blob:
        return self.op("Transpose", [x], x.value.permute(axes), axes=list(axes))
