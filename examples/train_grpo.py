"""Trains a small model with TRL's GRPO to answer with a number and little else.

It trains once on rollmark's rollouts and once on TRL's own, and prints the reward and the time of
each. It needs trl, and takes ten minutes on two cores.

With --lora FOLDER, it instead trains a LoRA adapter on rollmark's rollouts, and saves it there.
"""

import argparse
import statistics
import tempfile
import time
from typing import Any

import datasets
import trl
from rollmark.integrations.trl import Reward, Rollouts

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def brevity(response: str) -> float:
    return -len(response) / 100


def lora_config() -> Any:
    import peft  # Only --lora needs it.

    return peft.LoraConfig(r=8, lora_alpha=16, target_modules="all-linear", task_type="CAUSAL_LM")


def train(
    rollouts: Rollouts | None, steps: int, adapter: str | None = None
) -> tuple[list[float], float]:
    """The mean reward of each step, and the seconds of one. `adapter` is a folder to save to."""
    problems = [
        {
            "prompt": [
                {"role": "user", "content": f"Ann has {a} pens and buys {b}. How many now?"}
            ],
            "answer": a + b,
        }
        for a in range(2, 9)
        for b in range(2, 9)
    ]
    with tempfile.TemporaryDirectory() as folder:
        settings: dict[str, Any] = {"save_strategy": "no", "logging_steps": 1, "report_to": []}
        config = trl.GRPOConfig(
            folder,
            use_cpu=True,
            bf16=False,
            gradient_checkpointing=False,
            model_init_kwargs={"dtype": "float32"},
            max_steps=steps,
            learning_rate=5e-4 if adapter else 1e-5,
            per_device_train_batch_size=16,
            num_generations=8,
            max_completion_length=64,
            **settings,
        )
        trainer = trl.GRPOTrainer(
            MODEL,
            reward_funcs=Reward(["math", brevity]),
            rollout_func=rollouts,
            args=config,
            train_dataset=datasets.Dataset.from_list(problems),
            peft_config=lora_config() if adapter else None,
        )
        start = time.perf_counter()
        trainer.train()
        seconds = (time.perf_counter() - start) / steps
        if adapter:
            trainer.save_model(adapter)
    return [entry["reward"] for entry in trainer.state.log_history if "reward" in entry], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lora", metavar="FOLDER", help="train a LoRA adapter, and save it here")
    parser.add_argument("--steps", type=int, default=12)
    options = parser.parse_args()
    results = {"rollmark": train(Rollouts(), options.steps, options.lora)}
    if not options.lora:
        results["TRL"] = train(None, options.steps)
    print(f"{'rollouts':10}{'first 3 steps':>15}{'last 3 steps':>15}{'seconds a step':>16}")
    for name, (rewards, seconds) in results.items():
        first, last = statistics.mean(rewards[:3]), statistics.mean(rewards[-3:])
        print(f"{name:10}{first:15.2f}{last:15.2f}{seconds:16.1f}")


if __name__ == "__main__":
    main()
