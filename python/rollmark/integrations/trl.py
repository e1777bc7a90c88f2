"""A reward function and a `rollout_func` for TRL's GRPOTrainer."""

import logging
import math
import re
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from rollmark._errors import Error, RewardError, UsageError
from rollmark._pytorch import plugin_path
from rollmark._runner import Runner
from rollmark._trajectory import Trajectory
from rollmark.integrations._shared import (
    OWN_DATA,
    ROLLOUT_COLUMN,
    TrainerReward,
    columns_in,
    ending_of,
    has_verifier,
    trainer_options,
)
from rollmark.integrations._torch_model import merged_parameters, refuse_unsupported, save_outline

__all__ = ["Reward", "Rollouts"]

ROLLOUT_FIELDS = (
    *("response", "final_response", "messages", "finish_reason", "error", "tool_use"),
    *("prompt_ids", "response_ids", "loss_mask", "logprobs", "starts_in_reasoning"),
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


def sampling_of(trainer: Any) -> dict[str, Any]:
    args = trainer.args
    if args.repetition_penalty != 1 or args.generation_kwargs or trainer.tools:
        raise UsageError(
            "These rollouts have no repetition_penalty or generation_kwargs, and run their own "
            "tools. Remove those from the trainer, and give tools as Rollouts(tool=[...])."
        )
    return {
        "temperature": args.temperature,
        "top_p": args.top_p,
        "top_k": max(args.top_k or 0, 0),
        "min_p": args.min_p or 0,
        "max_tokens": args.max_completion_length,
        "chat_template_kwargs": args.chat_template_kwargs,
        "seed": args.seed,
    }


def rows_under(trainer: Any, prompts: Sequence[Any]) -> list[dict[str, Any]]:
    """TRL passes only the prompts, so their rows are taken from the trainer's running method."""
    frame: Any = sys._getframe()
    while frame := frame.f_back:
        rows = frame.f_locals.get("inputs") if frame.f_locals.get("self") is trainer else None
        if isinstance(rows, list) and [row.get("prompt") for row in rows] == list(prompts):
            return [columns_in(row) for row in rows]
    raise UsageError(
        "This version of TRL does not show the rows that an environment, an agent or "
        "adaptive sampling needs."
    )


def as_whole_episodes(rows: list[Trajectory]) -> list[Trajectory]:
    """TRL takes one row for each rollout, so an episode of several parts fails."""
    episodes = [row for row in rows if row.get("part", 0) == 0]
    for row in episodes:
        if row.get("parts", 1) > 1:
            row["finish_reason"] = "error"
            row["error"] = (
                f"The episode has {row['parts']} parts, and TRL takes one row for a rollout. "
                "Have the agent only append to its history."
            )
    return episodes


def as_adaptive_groups(
    rows: list[dict[str, Any]], trainer: Any
) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """One row for each group, and the options that fill it. An evaluation is sampled plainly."""
    if not trainer.model.training:
        return rows, {"n": 1, "max_n": 1}
    size = trainer.num_generations
    if len(rows) % size != 0:
        raise UsageError(
            f"Adaptive sampling needs whole groups, and this process has {len(rows)} rollouts. "
            f"Make its share of generation_batch_size a multiple of num_generations ({size})."
        )
    return rows[::size], {}


def device_beside(trainer: Any) -> str:
    device = trainer.accelerator.device
    if device.type != "cuda":
        return "cpu"
    if plugin_path().exists():
        return str(device)
    logging.getLogger("rollmark").warning(
        "Warning: Rollouts samples on the CPU, since the plug-in for GPUs is missing. Build it: "
        "python -m rollmark.build_torch"
    )
    return "cpu"


class Rollouts:
    """A `rollout_func` on the embedded engine, which gets the trainer's weights after each step.

    It takes a Runner's options, such as `tool`. The model, its device, its tokenizer and the
    options of sampling are the trainer's.
    """

    def __init__(self, **options: Any) -> None:
        self._options = trainer_options(options)
        self._runner: Runner | None = None
        self._state: Any = None
        self._step = 0
        self._calls = 0

    def __call__(self, prompts: Sequence[Any], trainer: Any) -> dict[str, Any]:
        options = sampling_of(trainer)
        runner = self._runner_in_step(trainer)
        if isinstance(prompts[0], str):
            options["chat_template"] = "none"
        # TRL has repeated each prompt already. The ids give each copy its own random stream.
        call = f"{trainer.accelerator.process_index}/{trainer.state.global_step}/{self._calls}"
        self._calls += 1
        rows = [{"id": f"{call}/{index}", "prompt": prompt} for index, prompt in enumerate(prompts)]
        if self._is_adaptive or self._options.keys() & {"env", "agent"}:
            rows = [
                columns | row
                for columns, row in zip(rows_under(trainer, prompts), rows, strict=True)
            ]
        if self._is_adaptive:
            rows, sizes = as_adaptive_groups(rows, trainer)
            options |= sizes
        rollouts = as_whole_episodes(list(runner.run(rows, **options)))
        for rollout in rollouts:
            # The trainer scores them itself.
            rollout.scores = {}
        runner.release_cache()
        failures = [rollout.failure for rollout in rollouts if rollout.failure]
        are_ours = all(isinstance(reward, Reward) for reward in trainer.reward_funcs)
        can_skip = are_ours and skips_unscored_rows()
        if failures and (len(failures) == len(rollouts) or not can_skip):
            raise Error(
                f"{len(failures)} of {len(rollouts)} rollouts failed. The first: {failures[0]}"
            )
        return batch_of(rollouts, trainer.processing_class.eos_token_id)

    @property
    def _is_adaptive(self) -> bool:
        return str(self._options.get("strategy")).lower() == "adaptive"

    def _verifier_options(self, trainer: Any) -> dict[str, Any]:
        """Its own reward, or else the trainer's, or else the one that suits the rows."""
        others = [one._options for one in trainer.reward_funcs if isinstance(one, Reward)]
        source = next((one for one in [self._options, *others] if "reward" in one), self._options)
        return {key: source.get(key) for key in ("reward", "reference_field")}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), {"_options": self._options}

    def _runner_in_step(self, trainer: Any) -> Runner:
        model = trainer.accelerator.unwrap_model(trainer.model)
        self._runner = self._runner or self._open(trainer, model)
        # Training, or loading a checkpoint, gives the trainer a new state.
        has_moved = trainer.state is not self._state or trainer.state.global_step != self._step
        if has_moved or not trainer.is_in_train:
            self._runner.update_weights(merged_parameters(model))
        if has_moved:
            self._state, self._step, self._calls = trainer.state, trainer.state.global_step, 0
        return self._runner

    def _open(self, trainer: Any, model: Any) -> Runner:
        refuse_unsupported(model)
        folder = tempfile.TemporaryDirectory(prefix="rollmark-")
        weakref.finalize(self, folder.cleanup)
        trainer.processing_class.save_pretrained(folder.name)
        save_outline(model, Path(folder.name))
        dtypes = {"torch.bfloat16": "bf16", "torch.float16": "f16"}
        options = {
            "tokenizer": folder.name,
            "device": self._options.get("device") or device_beside(trainer),
            "dtype": dtypes.get(str(model.dtype), "f32"),
            "stop_id": getattr(trainer, "eos_token_ids", trainer.processing_class.eos_token_id),
            **self._options,
            **OWN_DATA,
            "model": folder.name,
            "reference_field": "",
            "source_field": "",
            "reward": "none",
            "logprobs": "tempered",
            "n": 1,
        }
        if self._is_adaptive:
            options |= {**self._verifier_options(trainer), "n": trainer.num_generations}
        return Runner(**options)


def batch_of(rollouts: list[Trajectory], end_id: int) -> dict[str, Any]:
    """TRL needs a token in each row, so a failed rollout has one, which is masked."""
    blank = {"response_ids": [end_id], "logprobs": [0.0], "loss_mask": [0]}
    rows = [{**rollout, **blank} if rollout.failure else rollout for rollout in rollouts]
    return {
        "prompt_ids": [row["prompt_ids"] or [end_id] for row in rows],
        "completion_ids": [row["response_ids"] for row in rows],
        "logprobs": [row["logprobs"] for row in rows],
        "env_mask": [row["loss_mask"] for row in rows],
        ROLLOUT_COLUMN: [{key: row[key] for key in ROLLOUT_FIELDS if key in row} for row in rows],
    }
