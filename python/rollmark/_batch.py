from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from rollmark import _json, _native
from rollmark._errors import InputError, UsageError

if TYPE_CHECKING:
    from numpy.typing import NDArray

READ = (
    *("prompt_ids", "response_ids", "loss_mask", "logprobs", "finish_reason"),
    *("reward", "scores", "advantage", "advantage_is_stale", "step_rewards", "step_advantages"),
)


def pad_batch(
    trajectories: Iterable[Mapping[str, Any]], pad_id: int = 0
) -> "dict[str, NDArray[Any]]":
    """NumPy arrays with one row for each trajectory, under verl's names.

    Prompts are padded on the left, and responses on the right. `input_ids`, `attention_mask`,
    `position_ids` and `loss_mask` cover both. `responses`, `response_mask`, `rollout_log_probs`,
    `token_level_rewards` and `advantages` cover the response, and `prompts` the prompt.
    Raises InputError for a trajectory that failed.
    """
    import numpy as np

    if not isinstance(pad_id, int | np.integer) or not 0 <= pad_id < 2**31:
        raise UsageError(f"pad_id is {pad_id!r}. Give a token's id, such as the end token's.")
    rows = [{key: row[key] for key in READ if key in row} for row in trajectories]
    if not rows:
        raise InputError("There are no trajectories. Give at least one.")
    fields = _native.pad(_json.encode(rows), int(pad_id))
    return {
        name: np.frombuffer(values, dtype).reshape(len(rows), -1)
        for name, (dtype, values) in fields.items()
    }
