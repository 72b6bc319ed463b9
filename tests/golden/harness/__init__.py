"""What a generator of golden cases needs. See ../README.md."""

from .case import Array, Case, Net, Operator, generator, net, op, single
from .draw import Draw

__all__ = ["Array", "Case", "Draw", "Net", "Operator", "generator", "net", "op", "single"]
