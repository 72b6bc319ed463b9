"""Random numbers, shapes and arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]
T = TypeVar("T")


class Draw:
    """A seeded source of random values. Integer ranges include both ends."""

    def __init__(self, seed: Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)

    def integer(self, low: int, high: int) -> int:
        return int(self.rng.integers(low, high, endpoint=True))

    def real(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def chance(self, probability: float = 0.5) -> bool:
        return bool(self.rng.random() < probability)

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def maybe(self, value: T, probability: float = 0.5) -> T | None:
        """`value`, or None, which leaves an argument at its default."""
        return value if self.chance(probability) else None

    def size(self, high: int = 4, empty: float = 0) -> int:
        """A size up to `high`, which is 0 with the probability `empty`."""
        return 0 if self.chance(empty) else self.integer(1, high)

    def shape(
        self, rank: int | tuple[int, int] = (1, 4), high: int = 4, empty: float = 0
    ) -> list[int]:
        """A shape of a rank or range of ranks. One size is 0 with the probability `empty`."""
        axes = rank if isinstance(rank, int) else self.integer(*rank)
        sizes = [self.size(high) for _ in range(axes)]
        if sizes and self.chance(empty):
            sizes[self.integer(0, axes - 1)] = 0
        return sizes

    def axis(self, rank: int) -> int:
        """An axis, counted from either end."""
        return self.integer(-rank, rank - 1)

    def floats(
        self,
        shape: Sequence[int],
        low: float = -2,
        high: float = 2,
        dtype: npt.DTypeLike = np.float32,
    ) -> Array:
        return np.asarray(self.rng.uniform(low, high, shape), dtype)

    def integers(
        self, shape: Sequence[int], low: int, high: int, dtype: npt.DTypeLike = np.int32
    ) -> Array:
        return np.asarray(self.rng.integers(low, high, shape, endpoint=True), dtype)

    def strings(self, shape: Sequence[int], alphabet: bytes = b"abc", longest: int = 4) -> Array:
        words = [
            bytes(self.choice(alphabet) for _ in range(self.integer(0, longest)))
            for _ in np.ndindex(*shape)
        ]
        return np.array(words, object).reshape(shape)

    def array(self, shape: Sequence[int], dtype: npt.DTypeLike = np.float32) -> Array:
        """Small values of any element type; `object` stands for strings."""
        kind = np.dtype(dtype).kind
        if kind == "f":
            return self.floats(shape, dtype=dtype)
        if kind in "OSU":
            return self.strings(shape)
        low, high = {"b": (0, 1), "u": (0, 20), "i": (-9, 9)}[kind]
        return self.integers(shape, low, high, dtype)

    def lengths(self, count: int, total: int) -> Array:
        """`count` int32 lengths, some perhaps 0, that add up to `total`."""
        if count == 0:
            return np.zeros(0, np.int32)
        return self.rng.multinomial(total, np.full(count, 1 / count)).astype(np.int32)

    def with_specials(self, values: Array, probability: float = 0.2) -> Array:
        """Floats with some elements replaced by zeros, infinities and NaN."""
        specials = self.rng.choice([0.0, -0.0, np.inf, -np.inf, np.nan], values.shape)
        replaced = self.rng.random(values.shape) < probability
        return np.asarray(np.where(replaced, specials, values), values.dtype)
