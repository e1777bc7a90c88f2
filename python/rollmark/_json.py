"""Python's values, as the JSON that the library reads."""

import datetime
import decimal
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from typing import Any


def is_float32(kind: object) -> bool:
    """By the name of a type in NumPy, torch, pandas or Arrow."""
    return str(kind).lower() in ("float32", "torch.float32", "float", "float[pyarrow]")


def as_written(value: Any) -> Any:
    """A float32's 0.1, not 0.10000000149, which would be another answer."""
    import numpy as np

    if isinstance(value, list):
        return [as_written(item) for item in value]
    return float(str(np.float32(value))) if isinstance(value, float) else value


def plain(value: Any) -> Any:
    """What JSON can hold of an array, a path, a date and the like."""
    if is_float32(getattr(value, "dtype", None)):
        return as_written(value.tolist())
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Sequence):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, decimal.Decimal | uuid.UUID):
        return str(value)
    raise TypeError(f"JSON cannot hold a {type(value).__name__}")


dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=plain).encode


def utf8(text: str) -> bytes:
    return text.encode(errors="replace")


def encode(value: Any) -> bytes:
    return utf8(dumps(value))


def fits(value: Any) -> bool:
    try:
        dumps(value)
    except (TypeError, ValueError, RecursionError):
        return False
    return True
