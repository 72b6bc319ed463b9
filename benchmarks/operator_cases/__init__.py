"""A timed case for every operator of deployed nets, at two sizes and in each layout it has."""

from . import arithmetic, control, images, movement, quantized, sparse
from .registry import named_cases

__all__ = ["arithmetic", "control", "images", "movement", "named_cases", "quantized", "sparse"]
