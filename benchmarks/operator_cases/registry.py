"""The sizes that are timed, and the functions that make a case of an operator for them."""

from __future__ import annotations

import dataclasses
import zlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from harness import Array, Case, Draw

T = TypeVar("T")
NCHW, NHWC = "NCHW", "NHWC"
BOTH = (NCHW, NHWC)
_NARROW_COLUMNS = {"3_wide": 3, "4_wide": 4}
NARROW = tuple(_NARROW_COLUMNS)


@dataclasses.dataclass
class Setting:
    name: str  # Of the operator.
    variant: str  # A layout, or whatever else its function tells apart.
    is_large: bool
    draw: Draw

    def pick(self, small: T, large: T) -> T:
        return large if self.is_large else small

    @property
    def rows(self) -> int:
        return self.pick(4, 256)

    @property
    def columns(self) -> int:
        return self.pick(16, 768)

    @property
    def channels(self) -> int:
        return self.pick(8, 64)

    @property
    def side(self) -> int:
        return self.pick(8, 56)

    def matrix(self, low: float = -2, high: float = 2) -> Array:
        columns = _NARROW_COLUMNS.get(self.variant, self.columns)
        return self.draw.floats([self.rows * self.columns // columns, columns], low, high)

    def laid_out(self, count: int, channels: int, spatial: list[int]) -> list[int]:
        return [count, *spatial, channels] if self.variant == NHWC else [count, channels, *spatial]

    def image(self, rank: int = 2) -> Array:
        side = {1: self.side**2, 2: self.side, 3: self.pick(4, 14)}[rank]
        return self.draw.floats(self.laid_out(1, self.channels, [side] * rank))


Maker = Callable[[Setting], Case]
_makers: list[tuple[str, str, Maker]] = []


def timed(operators: str, variants: tuple[str, ...] = ("",)) -> Callable[[Maker], Maker]:
    """Registers a function for `operators`, which are separated by spaces."""

    def register(maker: Maker) -> Maker:
        _makers.extend((name, variant, maker) for name in operators.split() for variant in variants)
        return maker

    return register


def named_cases() -> Iterator[tuple[str, Case]]:
    for name, variant, maker in _makers:
        for size in "small", "large":
            title = "-".join(filter(None, [name, variant, size]))
            draw = Draw([zlib.crc32(title.encode())])
            yield title, maker(Setting(name, variant, size == "large", draw))
