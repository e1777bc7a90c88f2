"""TRL's own GRPOTrainer, with our rollouts and our reward."""

import pickle
import re
import shutil
import sys

import checkpoints
import datasets
import openai
import peft
import pytest
import reference
import rollmark
import talker
import torch
import trl
from driver import PACKAGE, REAL_MODEL, ROOT, call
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


def trainer_for(folder, model, rows, reward, rollouts, peft_config=None, loading=(), **settings):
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
    return trl.GRPOTrainer(
        AutoModelForCausalLM.from_pretrained(model, **{"dtype": torch.float32, **dict(loading)}),
        reward,
        args,
        train_dataset=datasets.Dataset.from_list(rows),
        processing_class=tokenizer,
        rollout_func=rollouts,
        peft_config=peft_config,
    )


def train(*arguments, **settings):
    trainer = trainer_for(*arguments, **settings)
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


@pytest.mark.parametrize("own_reward", [None, "math"])
def test_adaptive_groups_are_mixed_and_have_trls_own_baseline(tmp_path, own_reward):
    dice = talker.save_dice(tmp_path / "dice", {r"\boxed{1}": 0.95, r"\boxed{2}": 0.05})
    rows = [asked(f"Throw {i}", wanted=2) for i in range(3)]
    rollouts = Checked(strategy="adaptive", max_n=400, reward=own_reward)
    rewards = [Reward("length,max=40", name="short"), Reward("math", reference_field="wanted")]
    trainer = train(tmp_path, dice, rows, rewards, rollouts, learning_rate=0)
    assert max(rollouts.errors) < 1e-3
    for batch, logged in zip(rollouts.batches, trainer.state.log_history[:3], strict=True):
        right = sum("2" in row["response"] for row in batch["rollmark"])
        assert len(batch["rollmark"]) == 4 and 0 < right < 4
        assert (logged["reward"], logged["frac_reward_zero_std"]) == (right / 4, 0)


def test_lora_is_merged_plain_prompts_get_no_template_and_no_two_steps_repeat(tiny, tmp_path):
    lora = peft.LoraConfig(target_modules="all-linear", init_lora_weights=False, lora_dropout=0)
    rollouts = Checked()
    train(tmp_path, tiny, [{"prompt": "Once"}], Reward(letters), rollouts, lora, learning_rate=1e-3)
    assert max(rollouts.errors) < 1e-3
    assert rollouts.batches[0]["prompt_ids"][0] == AutoTokenizer.from_pretrained(tiny).encode(
        "Once"
    )
    assert len({tuple(ids) for batch in rollouts.batches for ids in batch["completion_ids"]}) == 12


def lora(**settings):
    return peft.LoraConfig(**{"target_modules": "all-linear"} | settings)


def idle_trainer(folder, model, adapter=None, **loading):
    """With its adapter far from the start, as after long training."""
    trainer = trainer_for(folder, model, [asked("Hi")], Reward(letters), None, adapter, loading)
    torch.manual_seed(0)
    for tensor in trainer.model.parameters():
        if adapter and tensor.requires_grad:
            tensor.data += 0.05 * torch.randn_like(tensor)
    return trainer


def largest_error(trainer):
    rollouts = Checked()
    rollouts(["Once upon a time"] * 2, trainer)
    return max(rollouts.errors)


def test_sampling_leaves_every_bit_of_a_bf16_base_as_it_was_saved(tiny, tmp_path):
    adapter = lora(init_lora_weights=False)
    loading = {"dtype": torch.bfloat16}
    trainer = train(tmp_path, tiny, [asked("Hi")], Reward(letters), Rollouts(), adapter, loading)
    saved = AutoModelForCausalLM.from_pretrained(tiny, **loading).state_dict()
    for name, tensor in trainer.model.unload().state_dict().items():
        assert torch.equal(tensor, saved[name]), name


ADAPTERS = {
    "dora": lora(use_dora=True),
    "biases": lora(target_modules=["q_proj"], lora_bias=True, bias="all"),
    "saved_head": lora(modules_to_save=["lm_head", "norm"]),
    "saved_table": lora(modules_to_save=["embed_tokens"]),
    "table": lora(target_modules=["embed_tokens", "v_proj"]),
    "repeated_layers": lora(layer_replication=[(0, 2), (1, 2)]),
    "tokens": lora(trainable_token_indices=list(range(90, 120))),
    "ia3": peft.IA3Config(),
    "norms": peft.LNTuningConfig(),
    "vera": peft.VeraConfig(r=4, target_modules=["q_proj"]),
}


@pytest.mark.filterwarnings("ignore:Model has `tie_word", "ignore:Unsupported layer type")
@pytest.mark.parametrize("kind", ADAPTERS)
def test_each_kind_of_adapter_is_sampled_and_the_trainer_is_not_written_to(tmp_path, kind):
    family = "llama" if kind == "repeated_layers" else "qwen2"
    model = checkpoints.save(tmp_path / "model", family, tie_word_embeddings=kind != "tokens")
    trainer = idle_trainer(tmp_path, model, ADAPTERS[kind])
    before = {name: tensor.clone() for name, tensor in trainer.model.state_dict().items()}
    assert largest_error(trainer) < 1e-3
    torch.testing.assert_close(dict(trainer.model.state_dict()), before, rtol=0, atol=0)


def test_only_the_active_adapter_is_sampled(tiny, tmp_path):
    trainer = idle_trainer(tmp_path, tiny, lora(modules_to_save=["norm"]))
    trainer.model.add_adapter("ref", lora(modules_to_save=["norm"], init_lora_weights=False))
    assert largest_error(trainer) < 1e-3
    trainer.model.set_adapter("ref")
    assert largest_error(trainer) < 1e-3


def test_what_the_engine_cannot_compute_is_refused(tiny, tmp_path):
    def refused(trainer, cause):
        with pytest.raises(rollmark.UsageError, match=cause):
            Rollouts()(["Once"], trainer)

    activated = lora(alora_invocation_tokens=[1], task_type="CAUSAL_LM")
    refused(idle_trainer(tmp_path, tiny, activated), "cannot be merged.*aLoRA")
    trainer = idle_trainer(tmp_path, tiny)
    plain = trainer.model
    prefix = peft.PrefixTuningConfig(num_virtual_tokens=2, task_type="CAUSAL_LM")
    trainer.model = peft.get_peft_model(plain, prefix)
    refused(trainer, "PREFIX_TUNING cannot be merged")
    trainer.model = plain
    plain.model.norm.weight.data = torch.empty(0)
    refused(trainer, "has split model.norm.weight")
    plain.config.quantization_config = {"quant_method": "bitsandbytes"}
    refused(trainer, "quantised")


def test_the_config_is_the_trainers_and_no_saved_model_is_read(tiny_copy, tmp_path):
    rope = {"rope_type": "linear", "factor": 4.0, "rope_theta": 50.0}
    trainer = idle_trainer(tmp_path / "run", tiny_copy, rope_parameters=rope, rms_norm_eps=0.1)
    assert largest_error(trainer) < 1e-3
    trainer.model.resize_token_embeddings(trainer.model.config.vocab_size + 3, mean_resizing=False)
    shutil.rmtree(tiny_copy)
    assert largest_error(trainer) < 1e-3


def test_a_failed_reward_is_left_out_or_raises_and_never_counts_as_zero(
    tiny, tmp_path, monkeypatch
):
    def other(prompts, **_):
        return [1] * len(prompts)

    def mean_reward(*beside, **options):
        calls = iter(range(4))
        rewards = [*beside, Reward(lambda: 3 + 0 / next(calls), **options)]
        trainer = train(tmp_path, tiny, [asked("Hi")], rewards, None, max_steps=1)
        return trainer.state.log_history[0]["reward"]

    assert mean_reward() == 3
    assert mean_reward(other, on_failure=-1) == (4 + 4 + 4 + 0) / 4
    for beside in (other, Reward(letters, name="second")):
        with pytest.raises(rollmark.RewardError, match="TRL might count that as 0"):
            mean_reward(beside)
    # As OnlineDPOTrainer calls it, which counts even a lone None as 0.
    with pytest.raises(rollmark.RewardError, match="TRL might count that as 0"):
        Reward()(prompts=["Q"], completions=["4"], completion_ids=[[1]], answer=[None])
    monkeypatch.setattr(trl, "__version__", "0.29.0")
    with pytest.raises(rollmark.RewardError, match="TRL might count that as 0"):
        mean_reward()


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


def test_rollouts_ask_for_the_trainers_own_card(tiny, tmp_path, monkeypatch, caplog):
    def sample(**options):
        trainer = trainer_for(tmp_path, tiny, [{"prompt": "a"}], Reward(letters), None)
        monkeypatch.setattr(type(trainer.accelerator), "device", torch.device("cuda:63"))
        try:
            return Rollouts(**options)(["a"], trainer)
        finally:
            monkeypatch.setattr(type(trainer.accelerator), "device", torch.device("cpu"))

    monkeypatch.setenv("ROLLMARK_TORCH_PLUGIN", str(tmp_path / "absent.so"))
    assert sample()["completion_ids"]
    assert "samples on the CPU" in caplog.text
    monkeypatch.setenv("ROLLMARK_TORCH_PLUGIN", str(ROOT / "build/src/librollmark_torch.so"))
    with pytest.raises(rollmark.UsageError, match="no device cuda:63"):
        sample()
    assert sample(device="torch:cpu")["completion_ids"]


def test_grpo_trains_on_the_plug_in_and_gets_the_cache_back_each_step(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("ROLLMARK_TORCH_PLUGIN", str(ROOT / "build/src/librollmark_torch.so"))
    release, releases = rollmark.Runner.release_cache, []
    monkeypatch.setattr(rollmark.Runner, "release_cache", lambda it: releases.append(release(it)))
    rollouts = Checked(device="torch:cpu")
    train(tmp_path, tiny, [{"prompt": "Once"}], Reward(letters), rollouts, learning_rate=1e-2)
    assert max(rollouts.errors) < 1e-3
    assert len(releases) == 3


def test_grpo_trains_two_steps_on_the_mixed_example(tmp_path):
    path = ROOT / "examples/mixed.jsonl"
    loaded = datasets.load_dataset("json", data_files=str(path), cache_dir=tmp_path, split="train")
    rows = [{**row, **asked(row["prompt"])} for row in loaded.select(range(0, 20, 4))]
    settings = {"max_steps": 2, "num_generations": 2, "gradient_accumulation_steps": 2}
    trainer = train(
        tmp_path, REAL_MODEL, rows, Reward(), Rollouts(), max_completion_length=48, **settings
    )
    steps = [entry for entry in trainer.state.log_history if "reward" in entry]
    assert [step["rewards/rollmark/failed"] for step in steps] == [0, 0]
    for step in steps:
        assert sum(name.endswith("/accuracy") for name in step) == 4


class Echo(rollmark.Environment):
    def reset(self, bonus, **row):
        self.bonus = bonus

    def respond(self, text):
        return rollmark.Step(reply="More.", reward=self.bonus)


def test_an_environment_gets_its_rows_columns(tmp_path):
    model = talker.save(tmp_path / "model", "One.", "Two.")
    prompt = [{"role": "user", "content": "Go."}]
    rows = [{"prompt": prompt, "bonus": bonus} for bonus in (1, 10)]
    rollouts = Checked(env=Echo, max_turns=2)
    trainer = trainer_for(
        tmp_path, str(model), rows, Reward("env"), rollouts, max_steps=2, max_completion_length=40
    )
    trainer.train()
    assert {entry["reward"] for entry in trainer.state.log_history if "reward" in entry} == {2, 20}
    assert {sum(mask) for mask in rollouts.batches[0]["env_mask"]} == {4}
    assert max(rollouts.errors) < 1e-3


@pytest.mark.parametrize("helps", [False, True])
def test_an_agents_episode_must_be_one_row(tmp_path, helps):
    def agent(row, base_url):
        client = openai.OpenAI(base_url=base_url, api_key="none")
        first = (
            client.chat.completions.create(model="any", messages=row["prompt"]).choices[0].message
        )
        history = [] if helps else [*row["prompt"], first]
        client.chat.completions.create(
            model="any", messages=[*history, {"role": "user", "content": "More."}]
        )
        return row["bonus"]

    model = talker.save(tmp_path / "model", "One.", "Two.")
    rows = [{"prompt": [{"role": "user", "content": "Go."}], "bonus": 3}]
    rollouts = Checked(agent=agent)
    trainer = trainer_for(tmp_path, str(model), rows, Reward("env"), rollouts, max_steps=1)
    if helps:
        with pytest.raises(rollmark.Error, match="The episode has 2 parts"):
            trainer.train()
    else:
        trainer.train()
        assert (trainer.state.log_history[0]["reward"], max(rollouts.errors) < 1e-3) == (3, True)


@pytest.mark.full
def test_the_example_of_a_game_learns():
    output = call(
        [sys.executable, ROOT / "examples" / "train_game.py"], env=PACKAGE, timeout=3600
    ).stdout
    first, last = map(float, re.findall(r"\d\.\d\d", output.splitlines()[-1]))
    assert last > first + 0.2
