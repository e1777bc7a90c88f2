"""Trains a small model with TRL's GRPO on the game of guess_game.py, and prints its reward.

It needs trl, and takes about five minutes on two cores.
"""

import statistics
import tempfile
from typing import Any

import datasets
import trl
from guess_game import RULES, Guess
from rollmark.integrations.trl import Reward, Rollouts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
STEPS = 12


def main() -> None:
    prompt = [{"role": "user", "content": RULES}]
    games = [{"prompt": prompt, "secret": 1 + number % 3} for number in range(3 * STEPS)]
    with tempfile.TemporaryDirectory() as folder:
        settings: dict[str, Any] = {"save_strategy": "no", "logging_steps": 1, "report_to": []}
        config = trl.GRPOConfig(
            folder,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            model_init_kwargs={"dtype": "float32"},
            max_steps=STEPS,
            learning_rate=1e-4,
            per_device_train_batch_size=24,
            num_generations=8,
            max_completion_length=48,
            shuffle_dataset=False,
            **settings,
        )
        trainer = trl.GRPOTrainer(
            MODEL,
            reward_funcs=Reward("env"),
            rollout_func=Rollouts(env=Guess, max_turns=3),
            args=config,
            train_dataset=datasets.Dataset.from_list(games),
        )
        trainer.train()
    rewards = [entry["reward"] for entry in trainer.state.log_history if "reward" in entry]
    first, last = statistics.mean(rewards[:3]), statistics.mean(rewards[-3:])
    print(f"Mean reward: {first:.2f} in the first 3 steps, and {last:.2f} in the last 3")


if __name__ == "__main__":
    main()
