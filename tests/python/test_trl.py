"""TRL's own GRPOTrainer, with our rollouts and our reward."""

import pickle

import datasets
import peft
import pytest
import reference
import rollmark
import talker
import torch
import trl
from driver import REAL_MODEL
from rollmark.integrations.trl import Reward, Rollouts
from transformers import AutoModelForCausalLM, AutoTokenizer

pytestmark = pytest.mark.filterwarnings("ignore:You are using 'rollout_func'")


def letters(response):
    return sum(map(str.isalpha, response)) + len(set(response)) / 100


class Checked(Rollouts):
    """Compares each batch with the trainer's own log-probabilities."""

    def __init__(self, **options):
        super().__init__(**options)
        self.batches, self.errors = [], []

    @torch.no_grad()
    def __call__(self, prompts, trainer):
        batch = super().__call__(prompts, trainer)
        self.batches.append(batch)
        keys = ("prompt_ids", "completion_ids", "logprobs", "env_mask")
        for prompt, completion, ours, mask in zip(*(batch[key] for key in keys), strict=True):
            ids = torch.tensor([prompt + completion])
            theirs, *_ = trainer._get_per_token_logps_and_entropies(
                trainer.model, ids, torch.ones_like(ids), len(completion)
            )
            self.errors.append((theirs[0] * torch.tensor(mask) - torch.tensor(ours)).abs().max())
        return batch


def train(folder, model, rows, reward, rollouts, peft_config=None, **settings):
    defaults = {"max_steps": 3, "num_generations": 4, "max_completion_length": 12}
    args = trl.GRPOConfig(
        folder,
        use_cpu=True,
        bf16=False,
        per_device_train_batch_size=4,
        logging_steps=1,
        save_strategy="no",
        report_to=[],
        disable_tqdm=True,
        gradient_checkpointing=False,
        **defaults | settings,
    )
    tokenizer = AutoTokenizer.from_pretrained(model)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    trainer = trl.GRPOTrainer(
        AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32),
        reward,
        args,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
        rollout_func=rollouts,
        peft_config=peft_config,
    )
    trainer.train()
    return trainer


def asked(text, **columns):
    return {"prompt": [{"role": "user", "content": text}], **columns}


def test_grpo_trains_the_real_model_and_our_logprobs_stay_the_trainers(tmp_path):
    rows = [asked(f"What is {i} + 2?", answer=i + 2) for i in range(3)]
    rollouts = Checked()
    reward = pickle.loads(pickle.dumps(Reward(["math", letters])))
    trainer = train(
        tmp_path, REAL_MODEL, rows, reward, rollouts, learning_rate=5e-5, temperature=0.9
    )
    print(f"largest error after updates: {max(rollouts.errors[4:]):.1e}")
    assert len(rollouts.errors) == 12
    assert max(rollouts.errors) < 1e-3

    last = rollouts.batches[-1]
    row = last["rollmark"][0]
    saved = reference.response_logits(reference.load(REAL_MODEL), row)
    assert (reference.chosen(saved / 0.9, row) - torch.tensor(row["logprobs"])).abs().max() > 0.05
    logged = trainer.state.log_history[2]
    expected = sum(letters(row["response"]) for row in last["rollmark"]) / 4
    assert logged["rewards/rollmark/letters"] == pytest.approx(expected)
    assert logged["reward"] == pytest.approx(expected + logged["rewards/rollmark/math"])


def test_lora_is_merged_plain_prompts_get_no_template_and_no_two_steps_repeat(tiny, tmp_path):
    lora = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False, lora_dropout=0)
    rollouts = Checked()
    train(tmp_path, tiny, [{"prompt": "Once"}], Reward(letters), rollouts, lora, learning_rate=1e-3)
    assert max(rollouts.errors) < 1e-3
    assert rollouts.batches[0]["prompt_ids"][0] == AutoTokenizer.from_pretrained(tiny).encode(
        "Once"
    )
    assert len({tuple(ids) for batch in rollouts.batches for ids in batch["completion_ids"]}) == 12


def test_tool_results_are_masked_and_only_the_last_turn_is_graded(tmp_path):
    model = talker.save(tmp_path / "model", talker.call("calculator", expression="2 + 2"), "Fine.")
    rollouts = pickle.loads(pickle.dumps(Rollouts(tool="calculator")))
    settings = {"max_steps": 1, "max_completion_length": 64}
    trainer = train(tmp_path, model, [asked("Hi", answer=4)], Reward(), rollouts, **settings)
    # Two turns, each of one token and its end.
    assert trainer.state.log_history[0]["completions/mean_length"] == 4
    assert trainer.state.log_history[0]["reward"] == 0


def test_a_failed_rollout_is_skipped_unless_another_reward_would_score_it(tiny, tmp_path):
    def failing_once():
        calls = iter(range(10**6))
        return Rollouts(logits_processor=lambda ids, logits: logits + 0 / next(calls))

    trainer = train(tmp_path, tiny, [asked("Hi")], Reward(lambda: 3), failing_once(), max_steps=1)
    assert trainer.state.log_history[0]["rewards/rollmark/failed"] == 0.25
    assert trainer.state.log_history[0]["reward"] == 3
    with pytest.raises(rollmark.Error, match="1 of 4 rollouts failed"):
        train(tmp_path, tiny, [asked("Hi")], lambda prompts, **_: [0] * 4, failing_once())


def test_the_reward_also_serves_trls_own_generation(tiny, tmp_path):
    rows = [asked("Hi", level=5, output="a column of the data", solution="7")]
    reward = Reward(lambda level, answer: level + int(answer), reference_field="solution")
    trainer = train(tmp_path, tiny, rows, reward, None, max_steps=1)
    assert trainer.state.log_history[0]["reward"] == 12


@pytest.mark.parametrize(
    ("pieces", "opening", "reward"),
    [
        (["[THINK]", "\\boxed{4}", "[/THINK]", " She has 7."], "", 0),
        (["[THINK]", "\\boxed{7}", "[/THINK]", " She has 4."], "", 1),
        (["I guess \\boxed{4}"], "<think>\n", 0),
    ],
)
def test_reasoning_that_trls_text_does_not_show_is_not_graded(tmp_path, pieces, opening, reward):
    model = talker.save_sequence(tmp_path / "model", pieces, ["[THINK]", "[/THINK]"], opening)
    trainer = train(tmp_path, model, [asked("Hi", answer=4)], Reward(), None, max_steps=1)
    assert trainer.state.log_history[0]["reward"] == reward


def test_rollouts_end_on_each_of_the_trainers_end_tokens(tiny, tmp_path):
    trainer = train(tmp_path, tiny, [asked("Hi")], Reward(letters), None, max_steps=1)
    trainer.eos_token_ids = list(range(261))
    batch = Rollouts()([asked("Hi")["prompt"]] * 4, trainer)
    assert [len(ids) for ids in batch["completion_ids"]] == [1] * 4
