from collections.abc import Mapping
from typing import Any


class Fields(dict[str, Any]):
    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(
                f"There is no {name}. The fields are: {', '.join(self)}."
            ) from None

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(type(self), name):
            super().__setattr__(name, value)
        else:
            self[name] = value


class Score(Fields):
    """What one reward made of one response: a dict whose fields are also attributes.

    It has `answer`, `reason` and `steps` only where they apply.
    """

    value: float | None
    status: str


class Trajectory(Fields):
    """A line of rollouts.jsonl, or a scored row: a dict whose fields are also attributes."""

    id: Any
    sample: int
    prompt: str | list[dict[str, Any]]
    reference: Any
    messages: list[dict[str, Any]]
    response: str
    prompt_ids: list[int]
    response_ids: list[int]
    loss_mask: list[int]
    logprobs: list[float | None]
    finish_reason: str
    error: str | None
    reward: float | None
    scores: dict[str, Score]
    correct: bool | None
    advantage: float | None

    policy_version: int | None = None
    """The number of weight updates before it was sampled. It is no field of the line."""

    @property
    def failure(self) -> str | None:
        """Why it could not be generated or scored. None if it could."""
        if self.get("finish_reason") == "error":
            return str(self.get("error"))
        if self.get("reward") is not None:
            return None
        scores = self.get("scores") or {}
        failed = (name for name in scores if scores[name]["status"] == "error")
        causes = (f"{name}: {scores[name].get('reason')}" for name in failed)
        return next(causes, "The weighted sum is too large." if scores else None)


def trajectory_of(fields: Mapping[str, Any], policy_version: int | None) -> Trajectory:
    trajectory = Trajectory(fields)
    trajectory.scores = {name: Score(score) for name, score in fields["scores"].items()}
    trajectory.policy_version = policy_version
    return trajectory
