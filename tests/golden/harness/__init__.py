"""What a generator of golden cases needs. See ../README.md."""

from .case import Case, Net, Operator, generator, net, op, single
from .draw import Array, Draw

__all__ = ["Array", "Case", "Draw", "Net", "Operator", "generator", "net", "op", "single"]
