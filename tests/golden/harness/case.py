"""A case, and the registry of the functions that draw them."""

from __future__ import annotations

import dataclasses
import importlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from caffe2.proto.caffe2_pb2 import NetDef as Net
from caffe2.proto.caffe2_pb2 import OperatorDef as Operator
from caffe2.python import core

from .draw import Array, Draw


@dataclasses.dataclass
class Case:
    operators: Sequence[Operator]
    inputs: Mapping[str, Array]
    outputs: Sequence[str] = ()  # By default the last operator's.
    init: Sequence[Operator] = ()
    tolerance: float = 1e-4
    slack: float = 0
    refused: bool = False

    def __post_init__(self) -> None:
        self.inputs = {name: np.asarray(value) for name, value in self.inputs.items()}
        self.outputs = list(dict.fromkeys(self.outputs or self.operators[-1].output))

    def but(self, **fields: Any) -> Case:
        """A copy with other fields: `case.but(tolerance=1e-3)`."""
        return dataclasses.replace(self, **fields)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim > 0:
        value = list(value.flat)
    if isinstance(value, (list, tuple)):
        return [_plain(element) for element in value]
    return value.item() if isinstance(value, (np.generic, np.ndarray)) else value


def op(kind: str, inputs: Sequence[str], outputs: Sequence[str], /, **arguments: Any) -> Operator:
    """An operator. An argument is a number, a string, a list or a `net`; None leaves it out."""
    plain = {name: _plain(value) for name, value in arguments.items()}
    return core.CreateOperator(kind, inputs, outputs, **plain)


def net(
    operators: Sequence[Operator],
    inputs: Sequence[str] = (),
    outputs: Sequence[str] = (),
    name: str | None = None,
) -> Net:
    """A net, with its external inputs and outputs."""
    return Net(name=name, op=operators, external_input=inputs, external_output=outputs)


def single(
    kind: str,
    inputs: Sequence[Array] | Mapping[str, Array],
    outputs: int | Sequence[str] = 1,
    /,
    **arguments: Any,
) -> Case:
    """A case of one operator. Blobs without names are called x0, x1, ... and y0, y1, ..."""
    if not isinstance(inputs, Mapping):
        inputs = {f"x{index}": value for index, value in enumerate(inputs)}
    if isinstance(outputs, int):
        outputs = [f"y{index}" for index in range(outputs)]
    return Case([op(kind, list(inputs), outputs, **arguments)], inputs)


Generator = Callable[[Draw, str], Case]
_generators: dict[str, dict[str, list[Generator]]] = defaultdict(lambda: defaultdict(list))


def generator(*operators: str) -> Callable[[Generator], Generator]:
    """Registers a function that draws one case for whichever of `operators` it is given."""

    def register(function: Generator) -> Generator:
        for name in operators:
            _generators[function.__module__][name].append(function)
        return function

    return register


def load_family(family: str) -> Mapping[str, Sequence[Generator]]:
    return _generators[importlib.import_module(f"generators.{family}").__name__]


def draw_cases(
    operator: str, generators: Sequence[Generator], seed: int, count: int
) -> Iterator[tuple[str, Case]]:
    """Named cases, from each generator in turn. A case depends on nothing but its name."""
    for index in range(count):
        draw = Draw([seed, zlib.crc32(operator.encode()), index])
        yield f"{operator}-{seed}-{index}", generators[index % len(generators)](draw, operator)
