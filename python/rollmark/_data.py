"""The forms in which callers give rows."""

import itertools
import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from rollmark import _json
from rollmark._errors import InputError, UsageError

Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Path | Iterable[Path] | Iterable[Mapping[str, Any]]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def items_of(data: Any) -> Iterable[Any]:
    if is_path(data):
        return [data]
    if hasattr(data, "to_pylist"):
        return list(data.to_pylist())
    if hasattr(data, "itertuples"):
        return list(data.astype(object).where(data.notna(), None).to_dict("records"))
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise UsageError(
            f"The data is a {type(data).__name__}. Give a path, a list of dicts, or one split of "
            'a data set, such as data["train"].'
        )
    return data


def encode_row(index: int, row: Any) -> bytes:
    if not isinstance(row, Mapping):
        raise InputError(f"rows[{index}]: it is a {type(row).__name__}. Give each row as a dict.")
    try:
        return _json.encode(row)
    except (TypeError, ValueError, RecursionError) as error:
        names = [name for name in row if not _json.fits({name: row[name]})]
        raise InputError(
            f"rows[{index}]: {error}. Remove or convert the columns {names}."
        ) from None


def take_rows(data: Data | None, options: dict[str, Any]) -> list[bytes] | None:
    """The rows that are in memory. Paths go into the options instead."""
    if data is None:
        return None
    items = iter(items_of(data))
    first = list(itertools.islice(items, 1))
    if first and is_path(first[0]):
        options["data"] = [*first, *items]
        return None
    options["data"] = []
    limit = options.get("limit")
    # The data may be endless.
    most = limit if isinstance(limit, int) and limit > 0 else None
    rows = itertools.islice(itertools.chain(first, items), most)
    return [encode_row(index, row) for index, row in enumerate(rows)]
