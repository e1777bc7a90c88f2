"""The user's functions as rewards, tools, environments, agents and logits processors.

python/native/functions.cpp writes the requests and reads the answers.
"""

import functools
import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from rollmark import _json, _native
from rollmark._code_version import code_version
from rollmark._dispatch import Dispatcher, Handler, Pending
from rollmark._environment import Environments
from rollmark._errors import UsageError, in_python_terms
from rollmark._function_files import FileFunction
from rollmark._schema import schema_of
from rollmark._signatures import RewardCaller, name_of
from rollmark._tools import call_tool, checked_reward

log = logging.getLogger("rollmark")
ROUTINE_NOTES = (b"Loading", b"Downloading", b"No --reward given")


def agent_handler(function: Callable[..., Any]) -> Handler:
    def call(request: bytes) -> Pending:
        return Pending(
            function(*json.loads(request)), lambda reward: _json.encode(checked_reward(reward))
        )

    return call


def processor_handler(function: Callable[..., Any]) -> Handler:
    import numpy as np

    def call(request: bytes) -> Pending:
        words = np.frombuffer(request, np.int32)
        ids, logits = words[1 : 1 + words[0]], words[1 + words[0] :].view(np.float32).copy()

        def answer(result: Any) -> bytes:
            return np.asarray(logits if result is None else result, np.float32).tobytes()

        return Pending(function(ids, logits), answer)

    return call


class Functions:
    """The functions of one Runner or command, and the way by which its notes come."""

    def __init__(self, options: Mapping[str, Any]) -> None:
        # A run renames the columns that these options name.
        fields = {options.get(f"{field}_field"): field for field in ("prompt", "reference")}
        self._aliases = {name: field for name, field in fields.items() if isinstance(name, str)}
        self.native = _native.Functions()
        self._handlers: dict[int, Handler] = {}
        self._dispatcher: Dispatcher | None = None
        self._environments: Environments | None = None
        self._processors = 0
        self._noted: set[bytes] = set()

    def add_reward(
        self, function: Callable[..., Any], settings: dict[str, Any], role: str
    ) -> dict[str, Any]:
        """Returns the table that names it in a config."""
        name = settings.setdefault("name", name_of(function))
        self._add_reward(f"{role}.{name}", function, settings)
        return {**settings, "kind": "function", "model": f"{role}.{name}"}

    def add_file_reward(self, named: FileFunction) -> None:
        self._add_reward(named.key, named.load(), named.settings)

    def _add_reward(self, key: str, function: Callable[..., Any], settings: dict[str, Any]) -> None:
        limits = {
            name: settings.pop(name) for name in ("timeout", "concurrency") if name in settings
        }
        number = self.native.add_reward(key, _json.dumps(limits))
        self._handlers[number] = RewardCaller(function, self._aliases)
        self.native.set_version(key, code_version(function))

    def add_tool(self, function: Callable[..., Any], settings: dict[str, Any]) -> None:
        name = settings.pop("name", name_of(function))
        if name == "lambda" and "schema" not in settings:
            raise UsageError('A tool needs a name. Give {"function": ..., "name": "..."}.')
        schema = settings.pop("schema", None) or schema_of(function, name)
        number = self.native.add_tool(_json.dumps(schema), _json.dumps(settings))
        self._handlers[number] = lambda request: call_tool(function, schema, *json.loads(request))
        self.native.set_version(f"tool.{name}", code_version(function))

    def add_processor(self, function: Callable[..., Any], settings: dict[str, Any]) -> None:
        self._handlers[self.native.add_processor(_json.dumps(settings))] = processor_handler(
            function
        )
        self._processors += 1
        self.native.set_version(f"processor.{self._processors}", code_version(function))

    def set_environment(self, factory: Callable[..., Any], settings: dict[str, Any]) -> str:
        """Returns its name for a config."""
        made = self._environments = Environments(factory)
        tools = _json.dumps(list(made.schemas.values()))
        can_copy = bool(getattr(made.kind, "can_copy", True))
        self._handlers[self.native.set_environment(tools, can_copy, _json.dumps(settings))] = made
        self.native.set_version("env", code_version(functools.partial(factory, made.kind)))
        return f"function:{made.kind.__name__}"

    def set_agent(self, function: Callable[..., Any]) -> str:
        """Returns its name for a config."""
        self._handlers[self.native.set_agent()] = agent_handler(function)
        self.native.set_version("agent", code_version(function))
        return f"function:{name_of(function)}"

    def add_workers(self, workers: int, ask: Callable[[bytes], Awaitable[bytes]]) -> None:
        self._handlers[self.native.add_workers(workers)] = lambda task: Pending(ask(task), bytes)

    def start(self) -> None:
        if self._handlers:
            self._dispatcher = Dispatcher(self.native, self._handlers)

    def log_notes(self) -> None:
        for note in self.native.take_notes():
            is_routine = note.startswith(ROUTINE_NOTES) or note in self._noted
            self._noted.add(note)
            log.log(logging.INFO if is_routine else logging.WARNING, "%s", in_python_terms(note))

    def close(self) -> None:
        if self._dispatcher:
            self._dispatcher.stop()
        self.native.close()
        if self._environments:
            self._environments.close_all()
        if self._dispatcher:
            self._dispatcher.await_clean_up()
