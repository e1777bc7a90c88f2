"""Python's values, as the JSON that the library reads."""

import datetime
import decimal
import json
import os
import uuid
from collections.abc import Mapping, Sequence
from typing import Any


def plain(value: Any) -> Any:
    """What JSON can hold of an array, a path, a date and the like."""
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
