"""A `reward_func` for OpenRLHF. This file itself may be given as its reward's path."""

import functools
from collections.abc import Sequence
from typing import Any

from rollmark import _json, _native
from rollmark._errors import InputError
from rollmark._trajectory import Trajectory
from rollmark.integrations._shared import (
    DecodedTextReward,
    options_from_environment,
)

__all__ = ["Reward", "reward_func"]


class Reward(DecodedTextReward):
    """A `reward_func`."""

    def __call__(
        self,
        queries: Sequence[str],
        prompts: Sequence[str],
        labels: Sequence[Any] | None = None,
        **others: Any,
    ) -> dict[str, Any]:
        """Gives lists or, for the one sample that OpenRLHF sends, the numbers that it needs."""
        references = [None] * len(queries) if labels is None else labels
        rows = [
            {"prompt": prompt, "reference": reference, **self._response(prompt, query)}
            for query, prompt, reference in zip(queries, prompts, references, strict=True)
        ]
        scored = self._score(rows, reference_field="reference")
        rewards = [self._number(row) for row in scored]
        parts = [self._parts(row, absent=0.0) | self._shares(row) for row in scored]
        if len(rows) == 1:
            return {"rewards": rewards[0], "scores": rewards[0], "extra_logs": parts[0]}
        logs = {name: [part[name] for part in parts] for name in (parts[0] if parts else ())}
        return {"rewards": rewards, "scores": rewards, "extra_logs": logs}

    def _shares(self, row: Trajectory) -> dict[str, float]:
        """OpenRLHF averages a log over all rows. Divided by this, it is a reward's own mean."""
        session = self._session.get().native
        names = session.logged_scores() if session.skips_rows() else []
        return {f"{name}_share": float(name in row.scores) for name in names}

    def _response(self, prompt: str, query: str) -> dict[str, str]:
        """The fields of a response, or those of a failed rollout, which no reward reads."""
        response = _native.response_after(_json.utf8(prompt), _json.utf8(query))
        if response is not None:
            is_cut = _native.breaks_off(_json.utf8(prompt), response, self._end_token)
            ending = {"finish_reason": "length"} if is_cut else {}
            return {"response": self._without_end(response), **ending}
        error = (
            f"The query {query!r:.60} does not start with its prompt or with the prompt's end, so "
            "its response cannot be found. Give the prompt followed by the response."
        )
        if self._on_failure in ("raise", None):
            raise InputError(error)
        return {"response": "", "finish_reason": "error", "error": error}


@functools.cache
def shared_reward() -> Reward:
    return Reward(**options_from_environment())


def reward_func(
    queries: Sequence[str],
    prompts: Sequence[str],
    labels: Sequence[Any] | None = None,
    **others: Any,
) -> dict[str, Any]:
    """The reward of the config file that ROLLMARK_CONFIG names, or else `auto`."""
    return shared_reward()(queries, prompts, labels)
