import re

from rollmark import _native

# In the order of rollmark::ErrorCode.
CODES = ("usage", "input", "model", "capacity", "system", "cancelled")
KEYS = frozenset(_native.option_keys())


class Error(Exception):
    """What rollmark raises. The message says where, what, and what to do.

    `code` is one of usage, input, model, capacity, system, cancelled and reward.
    """

    code = "system"


class UsageError(Error, ValueError):
    """An option or an argument is wrong."""

    code = "usage"


class InputError(Error, ValueError):
    """A data file, a row or a run folder is wrong."""

    code = "input"


class ModelError(Error):
    """A model or its weights are missing, damaged or not supported."""

    code = "model"


class RewardError(Error):
    """A reward failed where a trainer needs a number."""

    code = "reward"


def in_python_terms(message: bytes) -> str:
    """Spells each --option as its keyword."""

    def keyword(flag: re.Match[str]) -> str:
        key = flag[1].replace("-", "_")
        return f"`{key}`" if key in KEYS else flag[0]

    return re.sub(r"(?<![\w/-])--([a-z][a-z-]*)", keyword, message.decode(errors="replace"))


def from_native(code: int, message: bytes) -> Error:
    kinds = {"usage": UsageError, "input": InputError, "model": ModelError}
    error = kinds.get(CODES[code], Error)(in_python_terms(message))
    error.code = CODES[code]
    return error
