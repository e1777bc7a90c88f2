"""A reward for slime's --custom-rm-path."""

import functools
from typing import Any, Literal

from rollmark import _json
from rollmark._trajectory import Trajectory
from rollmark.integrations._shared import (
    TrainerReward,
    columns_in,
    options_from_environment,
    without_end_marks,
)

__all__ = ["Reward", "reward_func"]


class Reward(TrainerReward):
    """Scores a sample or a list of them, with a Runner's options.

    A failure raises RewardError, unless `on_failure` is a number. `end_token` is the policy's, if
    it is none of the common ones.
    """

    def __init__(
        self,
        reward: Any = None,
        *,
        on_failure: float | Literal["raise"] = "raise",
        end_token: str = "",
        **options: Any,
    ) -> None:
        super().__init__(on_failure, {"reward": reward, **options})
        self._end_token = end_token

    async def __call__(self, args: Any, sample: Any, **others: Any) -> Any:
        """Gives a number or, under --reward-key, a dict of `reward` and each part."""
        is_group = isinstance(sample, list | tuple)
        rows = [self._row(one) for one in (sample if is_group else [sample])]
        scored = await self._score_async(rows, reference_field="reference")
        rewards = [self._reward(row, args) for row in scored]
        return rewards if is_group else rewards[0]

    def _row(self, sample: Any) -> dict[str, Any]:
        return {
            **columns_in(getattr(sample, "metadata", None)),
            "prompt": sample.prompt,
            "response": without_end_marks(_json.utf8(sample.response), self._end_token),
            "reference": sample.label,
        }

    def _reward(self, row: Trajectory, args: Any) -> float | dict[str, float]:
        number = self._number(row)
        key = getattr(args, "reward_key", None)
        return {**self._parts(row), "reward": number} if key else number


@functools.cache
def shared_reward() -> Reward:
    return Reward(**options_from_environment())


async def reward_func(args: Any, sample: Any, **others: Any) -> Any:
    """The reward of the config file that ROLLMARK_CONFIG names, or else `math`."""
    return await shared_reward()(args, sample)
