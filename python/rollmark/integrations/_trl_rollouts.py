"""A `rollout_func` for TRL's GRPOTrainer."""

import logging
import sys
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rollmark._errors import Error, UsageError
from rollmark._options import listed
from rollmark._pytorch import plugin_path
from rollmark._runner import Runner
from rollmark._trajectory import Trajectory
from rollmark.integrations._shared import (
    OWN_DATA,
    ROLLOUT_COLUMN,
    columns_in,
    trainer_options,
)
from rollmark.integrations._torch_model import merged_parameters, refuse_unsupported, save_outline
from rollmark.integrations._trl_reward import Reward, skips_unscored_rows

ROLLOUT_FIELDS = (
    *("response", "final_response", "messages", "finish_reason", "error", "tool_use"),
    *("prompt_ids", "response_ids", "loss_mask", "logprobs", "starts_in_reasoning"),
)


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
        """Its own, or else those of the trainer's rewards."""
        others = [one._options for one in trainer.reward_funcs if isinstance(one, Reward)]
        rewards: list[Any] = []
        for options in [self._options] if "reward" in self._options else others:
            rewards += [one for one in listed(options.get("reward", "auto")) if one not in rewards]
        fields = (options.get("reference_field") for options in [self._options, *others])
        return {"reward": rewards or None, "reference_field": next(filter(None, fields), "")}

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
