"""Samples and scores a group of rollouts for each problem, and pads them for a trainer."""

import rollmark


def brevity(response: str) -> float:
    return -len(response) / 1000


problems = [
    {"prompt": "What is 6 x 7?", "answer": 42},
    {"prompt": "What is 9 + 8?", "answer": 17},
]
model = "HuggingFaceTB/SmolLM2-135M-Instruct"

with rollmark.Runner(model=model, n=4, max_tokens=32, reward=["math", brevity]) as runner:
    trajectories = list(runner.run(problems))

for trajectory in trajectories:
    print(trajectory.id, trajectory.reward, repr(trajectory.response))
print(rollmark.pad_batch(trajectories)["input_ids"].shape)
