"""Python functions as tools, and what they and environments answer."""

import dataclasses
import functools
import inspect
import json
import math
from collections.abc import Callable
from typing import Any

from rollmark import _json
from rollmark._dispatch import Pending
from rollmark._schema import ROW_KWARGS, takes_any_keyword


@dataclasses.dataclass(frozen=True)
class Step:
    """What an environment or a tool answers. `done` ends the rollout."""

    reply: Any = None
    reward: float | None = None
    done: bool = False


def checked_reward(reward: Any) -> float | None:
    if reward is None:
        return None
    if isinstance(reward, str | bytes) or not hasattr(reward, "__float__"):
        raise TypeError(f"A reward must be a number or None, and this is {reward!r:.60}.")
    if not math.isfinite(reward):
        raise ValueError(f"A reward must be finite, and this is {reward}.")
    return float(reward)


def text_of(value: Any) -> str:
    if isinstance(value, dict | list) and _json.fits(value):
        return json.dumps(value, ensure_ascii=False, default=_json.plain)
    return str(value)


def tool_answer(value: Any, status: str = "ok") -> bytes:
    step = value if isinstance(value, Step) else Step(text_of(value))
    text = None if step.reply is None else text_of(step.reply)
    reward = checked_reward(step.reward)
    return _json.encode({"text": text, "status": status, "reward": reward, "done": bool(step.done)})


def call_tool(
    function: Callable[..., Any], schema: dict[str, Any], arguments: dict[str, Any], row_kwargs: Any
) -> Pending:
    def refusal(reason: object) -> Pending:
        return Pending(f"Error: {reason}.", functools.partial(tool_answer, status="bad_arguments"))

    signature = inspect.signature(function)
    properties = schema.get("function", schema).get("parameters", {}).get("properties", {})
    # Neither is the model's to set.
    hidden = {ROW_KWARGS, *getattr(function, "keywords", {})}
    for name, value in arguments.items():
        if name in hidden or (name not in properties and not takes_any_keyword(function)):
            return refusal(f'there is no argument "{name:.60}"')
        if properties.get(name, {}).get("type") == "integer" and isinstance(value, float):
            arguments[name] = int(value)
    if ROW_KWARGS in signature.parameters:
        arguments[ROW_KWARGS] = row_kwargs
    try:
        signature.bind(**arguments)
    except TypeError as error:
        return refusal(error)
    return Pending(function(**arguments), tool_answer)
