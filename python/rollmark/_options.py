"""Keyword options, as the library's config takes them."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rollmark import _json, _native
from rollmark._errors import UsageError
from rollmark._function_files import file_function
from rollmark._functions import Functions


def merged(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options over those of their `config` file. None keeps a default."""
    given = {key: value for key, value in options.items() if value is not None}
    if "config" not in given:
        return given
    stored = _native.read_config(os.fsencode(given.pop("config")))
    return {**json.loads(stored), **given}


def encode(options: Mapping[str, Any]) -> bytes:
    for key, value in options.items():
        if not _json.fits(value):
            raise UsageError(f"{key}: expected a text, a number or a list of them, not {value!r}.")
    return _json.encode(options)


def listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


def own_function(item: Any) -> tuple[Callable[..., Any], dict[str, Any]] | None:
    """A function and its settings, if the item is one, alone or as {"function": ...}."""
    if callable(item):
        return item, {}
    if not isinstance(item, Mapping) or "function" not in item:
        return None
    settings = dict(item)
    function = settings.pop("function")
    if not callable(function):
        raise UsageError(f'"function" is {function!r}. Give the function itself.')
    return function, settings


def take_functions(options: dict[str, Any]) -> Functions:
    """Replaces the user's functions in the options by what the library knows them as."""
    functions = Functions(options)

    def reward_spec(item: Any, role: str) -> Any:
        if named := file_function(item):
            functions.add_file_reward(named)
        own = own_function(item)
        return item if own is None else functions.add_reward(*own, role)

    if "reward" in options:
        options["reward"] = [reward_spec(item, "reward") for item in listed(options["reward"])]
    if "guide" in options:
        options["guide"] = reward_spec(options["guide"], "guide")
    tools = listed(options.pop("tool", []))
    options["tool"] = [item for item in tools if own_function(item) is None]
    for own in filter(None, map(own_function, tools)):
        functions.add_tool(*own)
    for item in listed(options.pop("logits_processor", [])):
        if (processor := own_function(item)) is None:
            raise UsageError(f"logits_processor is {item!r}. Give a function.")
        functions.add_processor(*processor)
    take_environment(options, functions)
    if callable(options.get("agent")):
        options["agent"] = functions.set_agent(options["agent"])
    return functions


def take_environment(options: dict[str, Any], functions: Functions) -> None:
    given = options.get("env")
    if named := file_function(given):
        functions.set_environment(named.load(), named.settings)
    elif own := own_function(given):
        options["env"] = functions.set_environment(*own)
    elif isinstance(given, Mapping) and any(map(callable, given.values())):
        raise UsageError("env takes one class. For several environments, make a run for each.")
