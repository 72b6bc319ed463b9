"""The extension, which doppio/python/*.cc define."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, final

from numpy.typing import NDArray

from doppio._int8 import Int8Tensor
from doppio._options import Options, Path, Subject

# A NumPy array, a DLPack tensor, an `Int8Tensor`, or whatever `numpy.asarray` takes.
_Input: TypeAlias = Any
_Name: TypeAlias = str | bytes
_Report: TypeAlias = tuple[str, str]  # As JSON, and as text.
_Target: TypeAlias = tuple[Path, Path | None, str | None]  # The path, the init's path, the format.

version: str

def operator_names() -> list[str]: ...
def has_operator(type: _Name, /) -> bool: ...
def load_plugin(path: Path, /) -> None:
    """Gives a plug-in's operators to the nets that are loaded from now on."""

def count_gpus() -> int: ...
def set_memory_limit(size: int, /) -> None:
    """Limits the bytes of all tensors of the process. 0 restores the default."""

@final
class Net:
    @property
    def name(self) -> str: ...
    @property
    def external_inputs(self) -> list[str]: ...
    @property
    def external_outputs(self) -> list[str]: ...
    @property
    def uses_databases(self) -> bool: ...
    def reads_and_writes(self) -> tuple[list[str], list[str]]: ...

def parse_net(content: bytes, /) -> Net: ...
def parse_operator(content: bytes, /) -> Net: ...

@final
class Definition:
    """Nets and weights, which the one `Model` that is made from them takes over."""

def read_model(path: Path, init_path: Path | None) -> Definition: ...
def parse_model(model: bytes, init: bytes, /) -> Definition: ...
def pair_nets(predict: Net, init: Net, /) -> Definition: ...
def restore_model(state: tuple[Any, ...], /) -> Definition: ...

@final
class KeptBlobs:
    """Copies of what was fed, for the requests that leave it out."""

    def has(self, name: _Name, /) -> bool: ...
    def keep(self, name: _Name, value: _Input, /) -> None: ...

class Model:
    def __init__(self, definition: Definition, options: Options) -> None: ...
    @property
    def inputs(self) -> list[str]:
        """The blobs that a caller is meant to feed."""

    @property
    def outputs(self) -> list[str]:
        """The blobs that a run returns unless it asks for others."""

    def __call__(self, /, *by_position: _Input, **by_name: _Input) -> Any:
        """Feeds arrays by position or by name. Returns the one output, or a tuple of all."""

    def run(
        self,
        inputs: Mapping[str, _Input] | Sequence[_Input],
        outputs: Iterable[str] | None = None,
        *,
        timeout: float | None = None,
    ) -> dict[str, Any]:
        """Feeds a dict or a list of arrays. Returns a dict of the blobs called `outputs`.

        Any blob of the net may be fed or asked for. Each result is a NumPy array, or an
        `Int8Tensor`. `timeout` is in seconds.
        """

    def _run_with_kept(
        self, kept: KeptBlobs, inputs: dict[str, _Input], outputs: Iterable[str] | None, /
    ) -> dict[str, Any]: ...
    def _state(self) -> tuple[Any, ...]: ...

@final
class Workspace:
    def __init__(self, parent: Workspace | None = None) -> None: ...
    def feed(self, name: _Name, value: _Input) -> None: ...
    def fetch(self, name: _Name, /) -> NDArray[Any] | Int8Tensor | str | None:
        """A copy of a tensor, the kind of an object, or None for an empty blob."""

    def create(self, name: _Name, reset: bool = False) -> None: ...
    def has(self, name: _Name, /) -> bool: ...
    def blobs(self) -> list[str]: ...
    def create_net(self, net: Net, overwrite: bool, options: Options, /) -> None: ...
    def run_net(self, name: _Name, /) -> None: ...
    def run_once(self, net: Net, options: Options, /) -> None: ...

def inspect(subject: Subject, /) -> _Report: ...
def check(subject: Subject, /) -> _Report: ...
def extract(subject: Subject, target: _Target, start: Iterable[str], /) -> _Report: ...
def convert(subject: Subject, target: _Target, optimize: bool, /) -> _Report: ...
def draw(subject: Subject, path: Path | None, format: str | None, optimized: bool) -> str: ...
def profile(subject: Subject, seconds: float, trace: Path | None) -> _Report: ...
def diff(
    subject: Subject,
    other: Path | None,
    other_init: Path | None,
    base: Options | None,
    tolerance: float | None,
) -> _Report: ...
