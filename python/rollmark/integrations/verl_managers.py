"""verl's reward managers, made to tell a reward what the response's text does not show."""

import asyncio
import functools
import os.path
from typing import Any

import numpy as np
from verl.experimental.reward_loop.reward_manager.dapo import DAPORewardManager
from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager

from rollmark import _json
from rollmark.integrations._shared import ROLLOUT_COLUMN, ending_of

__all__ = ["Dapo", "Naive"]


class WithRollout:
    """Puts the prompt, the final response and the finish reason into `extra_info`."""

    config: Any
    tokenizer: Any

    async def run_single(self, data: Any) -> Any:
        # As verl's own managers do, this scores the last sequence of a trajectory.
        data = data[-1:]
        extra = await asyncio.to_thread(self._extra_info, data[0])
        data.non_tensor_batch["extra_info"] = np.array([extra], dtype=object)
        return await super().run_single(data)  # type: ignore[misc]

    def _extra_info(self, item: Any) -> dict[str, Any]:
        prompts, responses = item.batch["prompts"], item.batch["responses"]
        mask = item.batch["attention_mask"].bool()
        prompt = self.tokenizer.decode(prompts[mask[: len(prompts)]])
        ids = responses[mask[-len(responses) :]].tolist()
        limit = self.config.data.max_response_length
        ending = ending_of(self.tokenizer, prompt, ids, limit, self._turn_start)
        extra = {**(item.non_tensor_batch.get("extra_info") or {}), ROLLOUT_COLUMN: ending}
        messages = list(item.non_tensor_batch.get("raw_prompt", ()))
        return {"raw_prompt": messages, **extra} if messages and _json.fits(messages) else extra

    @functools.cached_property
    def _turn_start(self) -> str:
        """What the chat template writes before each turn of the assistant."""
        if not self.tokenizer.chat_template:
            return ""
        render = functools.partial(
            self.tokenizer.apply_chat_template,
            [{"role": "user", "content": "Hi"}],
            tokenize=False,
            **self.config.data.get("apply_chat_template_kwargs", {}),
        )
        opened: str = render(add_generation_prompt=True)
        shared = os.path.commonprefix([opened, render(add_generation_prompt=False)])
        return opened[len(shared) :]


class Naive(WithRollout, NaiveRewardManager):  # type: ignore[misc]
    """In place of verl's `naive` manager."""


class Dapo(WithRollout, DAPORewardManager):  # type: ignore[misc]
    """In place of verl's `dapo` manager."""
