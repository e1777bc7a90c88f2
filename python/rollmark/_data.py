"""The forms in which callers give rows."""

import itertools
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from rollmark import _json
from rollmark._errors import InputError, UsageError

Path: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Path | Iterable[Path] | Iterable[Mapping[str, Any]]


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def rows_of_table(rows: Iterable[Any], types: Iterable[tuple[str, Any]]) -> Iterable[Any]:
    narrow = [name for name, kind in types if _json.is_float32(kind)]
    return (
        {**row, **{name: _json.as_written(row[name]) for name in narrow if name in row}}
        for row in rows
    )


def refuse_prompt(path: Any) -> None:
    is_like_a_path = not isinstance(path, str) or re.search(r"^-$|^hf:|^\S*[/*]|\.\w+\}?$", path)
    if not is_like_a_path and not os.path.exists(path):
        raise InputError(f'{path!r:.60} is no file. Give a prompt as [{{"prompt": "..."}}].')


def items_of(data: Any) -> Iterable[Any]:
    if is_path(data):
        return [data]
    if hasattr(data, "to_pylist") and hasattr(data, "schema"):
        return rows_of_table(data.to_pylist(), ((field.name, field.type) for field in data.schema))
    if hasattr(data, "itertuples"):
        records = data.astype(object).where(data.notna(), None).to_dict("records")
        return rows_of_table(records, data.dtypes.items())
    if features := getattr(data, "features", None):
        types = ((name, getattr(kind, "dtype", None)) for name, kind in features.items())
        return rows_of_table(data, types)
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
        refuse_prompt(first[0])
        options["data"] = [*first, *items]
        return None
    options["data"] = []
    limit = options.get("limit")
    # The data may be endless.
    most = limit if isinstance(limit, int) and limit > 0 else None
    rows = itertools.islice(itertools.chain(first, items), most)
    return [encode_row(index, row) for index, row in enumerate(rows)]
