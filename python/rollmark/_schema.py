"""A tool's schema from a function's signature, in the form that transformers gives templates."""

import functools
import inspect
import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

from rollmark._errors import UsageError

ROW_KWARGS = "tools_kwargs"
SIMPLE_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean"}
SECTION = re.compile(r"^(Args|Arguments|Returns|Raises|Examples?):[ \t]*$", re.MULTILINE)


def keyword_parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """Those that have a name, and that functools.partial has not bound."""
    bound = getattr(function, "keywords", {})
    named = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.POSITIONAL_ONLY and parameter.default is parameter.empty:
            raise UsageError(f"{function!r} takes {name} only by position. Wrap it in a function.")
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            named[name] = parameter
    return {name: parameter for name, parameter in named.items() if name not in bound}


def takes_any_keyword(function: Callable[..., Any]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters)


def union_schema(members: Sequence[Any]) -> dict[str, Any]:
    schemas = [type_schema(member) for member in members if member is not type(None)]
    if len(schemas) == 1:
        schema = schemas[0]
    elif all(list(schema) == ["type"] for schema in schemas):
        schema = {"type": sorted(schema["type"] for schema in schemas)}
    else:
        schema = {"anyOf": schemas}
    return {**schema, "nullable": True} if type(None) in members else schema


def type_schema(hint: Any) -> dict[str, Any]:
    origin, members = typing.get_origin(hint) or hint, typing.get_args(hint)
    if hint is Any:
        return {}
    if origin in SIMPLE_TYPES:
        return {"type": SIMPLE_TYPES[origin]}
    if origin in (typing.Union, types.UnionType):
        return union_schema(members)
    if origin is Literal:
        kinds = list(dict.fromkeys(map(type, members)))
        return {**union_schema(kinds), "enum": list(members)}
    if origin in (list, Sequence):
        return {"type": "array", **({"items": type_schema(members[0])} if members else {})}
    if origin in (dict, Mapping):
        values = {"additionalProperties": type_schema(members[1])} if members else {}
        return {"type": "object", **values}
    raise TypeError(f"JSON has no {hint!r}")


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    """The description, and that of each argument under "Args:"."""
    description, *parts = SECTION.split(text)
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    listed = inspect.cleandoc(sections.get("Args") or sections.get("Arguments") or "")
    _, *entries = re.split(r"^(\w+)(?: *\(.*?\))?:", listed, flags=re.MULTILINE)
    texts = (" ".join(entry.split()) for entry in entries[1::2])
    return description.strip(), dict(zip(entries[::2], texts, strict=True))


def schema_of(function: Callable[..., Any], name: str) -> dict[str, Any]:
    inner = function.func if isinstance(function, functools.partial) else function
    description, described = read_docstring(inspect.getdoc(inner) or "")
    parameters = keyword_parameters(function)
    parameters.pop(ROW_KWARGS, None)
    try:
        hints = typing.get_type_hints(inner if inspect.isroutine(inner) else type(inner).__call__)
        properties = {key: type_schema(hints.get(key, Any)) for key in parameters}
    except (TypeError, NameError) as error:
        raise UsageError(
            f"The tool {name}: {error}. Use str, int, float, bool, list, dict, Literal and their "
            'unions, or give {"function": ..., "schema": ...}.'
        ) from None
    for key in properties.keys() & described.keys():
        properties[key]["description"] = described[key]
    arguments: dict[str, Any] = {"type": "object", "properties": properties}
    if required := [key for key, item in parameters.items() if item.default is item.empty]:
        arguments["required"] = required
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": arguments},
    }
