"""Element types to draw from, for operators that only move elements."""

TYPES = ["float32", "float32", "float64", "float16", "int32", "int64", "uint8", "bool", "object"]
NUMBERS = ["float32", "float64", "int32", "int64"]
INDICES = ["int32", "int64"]
