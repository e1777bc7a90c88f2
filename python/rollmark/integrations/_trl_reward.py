"""A reward function for TRL's trainers."""

import math
import re
import sys
from collections.abc import Sequence
from typing import Any, Literal

from rollmark._errors import RewardError
from rollmark._trajectory import Trajectory
from rollmark.integrations._shared import (
    ROLLOUT_COLUMN,
    TrainerReward,
    columns_in,
    ending_of,
    has_verifier,
)

NO_COLUMNS = ("completion_ids", "environments", ROLLOUT_COLUMN)


def last_reply(completion: Any) -> Any:
    if isinstance(completion, str):
        return completion
    replies = [message for message in completion if message["role"] == "assistant"]
    return [{"role": "assistant", "content": replies[-1].get("content") if replies else ""}]


def trainer_of(given: dict[str, Any]) -> Any:
    """TRL passes a method of its trainer, and no tokenizer. None for any other caller."""
    owner = getattr(given.get("log_metric"), "__self__", None)
    return owner if hasattr(owner, "processing_class") and "completion_ids" in given else None


def skips_unscored_rows() -> bool:
    """Whether GRPO and RLOO are known to leave out a row for which every function gave None."""
    version = getattr(sys.modules.get("trl"), "__version__", "")
    return [int(part) for part in re.findall(r"\d+", version)] >= [1, 10]


def ending_under(trainer: Any, prompt: Any, ids: list[int]) -> dict[str, Any]:
    tokenizer = getattr(trainer.processing_class, "tokenizer", trainer.processing_class)
    if not isinstance(prompt, str):
        variables = trainer.args.chat_template_kwargs or {}
        prompt = trainer.processing_class.apply_chat_template(
            prompt, add_generation_prompt=True, tokenize=False, **variables
        )
    return ending_of(tokenizer, prompt, ids, trainer.args.max_completion_length or sys.maxsize)


def refuse_hidden_zeros(scored: list[Trajectory], trainer: Any) -> None:
    """A trainer that does not show itself may have other functions, or count any None as 0."""
    if len(getattr(trainer, "reward_funcs", ())) == 1 and skips_unscored_rows():
        return
    for row in scored:
        # Rollouts lets a failed rollout through only if every function gives it None.
        if row.reward is None and row.get("finish_reason") != "error":
            raise RewardError(
                f"The reward failed: {row.failure}\n"
                "TRL might count that as 0. Put all parts into one Reward of a GRPOTrainer, which "
                "then leaves the row out, or give on_failure a number to stand for a failure."
            )


class Reward(TrainerReward):
    """An item of `reward_funcs`. It takes a Runner's options, and gives their weighted sum.

    A row whose reward failed gets None, or `on_failure` if that is a number. Where TRL might count
    that None as 0, as it does beside another function, it raises RewardError.
    """

    def __init__(
        self,
        reward: Any = None,
        *,
        name: str = "rollmark",
        on_failure: float | Literal["raise"] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(on_failure, {"reward": reward, **options})
        self.__name__ = name

    def __call__(
        self, prompts: Sequence[Any], completions: Sequence[Any], **given: Any
    ) -> list[float | None]:
        columns = {
            key: values
            for key, values in given.items()
            if key not in NO_COLUMNS and isinstance(values, list) and len(values) == len(prompts)
        }
        trainer = trainer_of(given)
        rows = []
        for index, (prompt, completion) in enumerate(zip(prompts, completions, strict=True)):
            row = columns_in({key: values[index] for key, values in columns.items()})
            row.update(prompt=prompt, response=last_reply(completion))
            if isinstance(prompt, list) and isinstance(completion, list) and len(completion) > 1:
                row["messages"] = [*prompt, *completion]
            if "completion_ids" in given:
                row["response_length"] = len(given["completion_ids"][index])
            if ROLLOUT_COLUMN in given:
                row.update(given[ROLLOUT_COLUMN][index])
            elif trainer:
                row.update(ending_under(trainer, prompt, given["completion_ids"][index]))
            rows.append(row)
        scored = self._score(rows)
        self._session.get().release_caches()
        if log_metric := given.get("log_metric"):
            self._log(scored, log_metric, trainer)
        if self._on_failure is None and "completion_ids" in given:
            refuse_hidden_zeros(scored, trainer)
        return [None if self._skips(row) else self._number(row) for row in scored]

    def _skips(self, row: Trajectory) -> bool:
        """`on_failure` stands for a reward that failed, and not for a rollout."""
        is_skipped = self._on_failure is None or row.get("finish_reason") == "error"
        return is_skipped and row.reward is None

    def _log(self, scored: list[Trajectory], log_metric: Any, trainer: Any) -> None:
        figures = [figure for row in scored for figure in self._figures(row)]
        # Ranks have rows of different sources, and TRL may need the same names from each.
        if getattr(getattr(trainer, "accelerator", None), "num_processes", 1) > 1:
            from accelerate.utils import gather_object

            figures = gather_object(figures)
        for name, value in figures:
            log_metric(f"rewards/{self.__name__}/{name}", value)

    def _figures(self, row: Trajectory) -> list[tuple[str, float]]:
        figures = [
            (name, math.nan if score.value is None else score.value)
            for name, score in row.scores.items()
        ]
        figures.append(("failed", float(row.reward is None)))
        source = row.get(self._options.get("source_field") or "data_source")
        if source is not None and row.reward is not None:
            figures.append((f"by_source/{source}/reward", row.reward))
            if has_verifier(row):
                figures.append((f"by_source/{source}/accuracy", float(bool(row.correct))))
        return figures
