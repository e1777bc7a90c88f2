from collections.abc import Sequence
from typing import NamedTuple

from rollmark import _json, _native
from rollmark._errors import UsageError


class TextFeatures(NamedTuple):
    """The features of the `whitebox` reward."""

    token_count: int
    length_incentive: float
    unique_trigram_ratio: float


def text_features(
    text: str, roles: Sequence[str] = ("### Instruction:", "### Response:"), strip: bool = True
) -> TextFeatures:
    """Counts a text's words and trigrams.

    With `strip`, only up to the first of the `roles`, or the first sign of a run-on response.
    """
    names = [roles] if isinstance(roles, str) else list(roles)
    if not isinstance(text, str):
        raise UsageError(f"The text is {text!r:.60}. Give a str.")
    if not all(isinstance(name, str) and name for name in names):
        raise UsageError(f"roles is {roles!r:.60}. Give each role's name.")
    return TextFeatures(*_native.text_features(_json.utf8(text), names, bool(strip)))
