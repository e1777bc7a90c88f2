"""A reward function and a `rollout_func` for TRL's GRPOTrainer."""

from rollmark.integrations._trl_reward import Reward
from rollmark.integrations._trl_rollouts import Rollouts

__all__ = ["Reward", "Rollouts"]
