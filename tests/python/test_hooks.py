"""One config, called as each trainer calls its reward."""

import asyncio
import enum
import math
import pickle
import runpy
import sys
from types import SimpleNamespace

import pytest
import rollmark
from rollmark.integrations import openrlhf, slime, trl, verl

PROMPT = "<|im_start|>user\nAs in \\boxed{9}: 2 + 2?<|im_end|>\n<|im_start|>assistant\n"


def by_trl(reward, response, label):
    return reward(prompts=[PROMPT], completions=[response], answer=[label], trainer_state=None)[0]


def by_verl(reward, response, label):
    extra = {"question": PROMPT, "answer": "worked out", "tool": object()}
    return reward(data_source="", solution_str=response, ground_truth=label, extra_info=extra)[
        "score"
    ]


def by_openrlhf(reward, response, label):
    return reward([f"{PROMPT}{response}<|im_end|>"], [PROMPT], [label])["rewards"]


def by_slime(reward, response, label):
    sample = SimpleNamespace(prompt=PROMPT, response=f"{response}<|im_end|>", label=label)
    return asyncio.run(reward(SimpleNamespace(), sample))


CALLERS = [(trl, by_trl), (verl, by_verl), (openrlhf, by_openrlhf), (slime, by_slime)]


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "reward.toml"
    path.write_text(
        'reward = ["math,weight=2", "whitebox"]\n'
        'model = "not/needed"\ntool = "python"\nlimit = 1\nshard = "1/2"\nprompt_field = "Frage"'
    )
    return path


@pytest.mark.parametrize(("module", "ask"), CALLERS)
def test_each_trainer_gets_the_same_reward_also_from_a_pickle(config, module, ask):
    reward = module.Reward(config=config)
    # Three words earn 0.03.
    assert ask(reward, "It is 4", "4") == pytest.approx(2.03)
    config.unlink()
    assert ask(pickle.loads(pickle.dumps(reward)), "I cannot say", "9") == pytest.approx(0.03)


@pytest.mark.parametrize(("module", "ask"), CALLERS)
def test_a_failure_is_no_number_unless_the_user_chooses_one(module, ask):
    if module is trl:
        assert ask(module.Reward(["math", "whitebox"]), "4", None) is None
    else:
        with pytest.raises(rollmark.RewardError, match="math: the row has no reference"):
            ask(module.Reward(), "4", None)
    assert ask(module.Reward(on_failure=-1), "4", None) == -1
    with pytest.raises(rollmark.UsageError, match="on_failure"):
        module.Reward(on_failure="skip")
    with pytest.raises(rollmark.UsageError, match='unknown key "on_falure"'):
        module.Reward(on_falure=0)


def test_the_ready_made_hooks_read_the_config_that_the_environment_names(config, monkeypatch):
    monkeypatch.setenv("ROLLMARK_CONFIG", str(config))
    from_file = runpy.run_path(openrlhf.__file__)["reward_func"]
    assert by_openrlhf(from_file, "It is 4", "4") == pytest.approx(2.03)
    assert by_slime(slime.reward_func, "It is 4", "4") == pytest.approx(2.03)
    assert by_verl(verl.compute_score, "It is 4", "4") == pytest.approx(2.03)


def test_lists_get_lists_and_a_log_has_the_same_names_for_every_row():
    result = openrlhf.Reward(on_failure=0)(["Q 1", "Q 2", "Q 3"], ["Q"] * 3, [1, 1, None])
    assert result["rewards"] == result["scores"] == [1, 0, 0]
    assert result["extra_logs"]["failed"] == [0, 0, 1]
    assert math.isnan(result["extra_logs"]["math"][2])
    with pytest.raises(rollmark.InputError, match="does not start with its prompt"):
        openrlhf.Reward()(["A 1"], ["Q"], [1])

    samples = [SimpleNamespace(prompt="Q", response=text, label=1) for text in "12"]
    keyed = asyncio.run(slime.Reward()(SimpleNamespace(reward_key="reward"), samples))
    assert [parts["reward"] for parts in keyed] == [1, 0]


def test_a_number_that_slimes_limit_cut_earns_nothing():
    status = enum.Enum("Status", ["COMPLETED", "TRUNCATED"])
    samples = [
        SimpleNamespace(prompt="Q", response="So she has 18", label=18, status=s) for s in status
    ]
    assert asyncio.run(slime.Reward()(SimpleNamespace(), samples)) == [1, 0]


def test_a_number_that_openrlhfs_limit_cut_earns_nothing():
    text = "She buys six boxes, and each box holds three eggs. Now we multiply, so she has 18"
    prompt = "<|im_start|>user\nQ<|im_end|>\n<|im_start|>assistant\n"
    queries = [f"{prompt}{text}</s>", prompt + text, f"Q {text}"]
    assert openrlhf.Reward()(queries, [prompt, prompt, "Q "], [18] * 3)["rewards"] == [1, 0, 1]


def test_a_broken_tool_fails_the_reward_of_its_rollout_under_verl():
    with pytest.raises(rollmark.RewardError, match="A tool failed"):
        verl.Reward()("", "It is 4", "4", {"tool_rewards": [0.0, math.nan]})
    assert verl.Reward()("", "It is 4", "4", {"tool_rewards": [0.0]})["score"] == 1


def test_verl_gets_acc_from_the_verifier_alone():
    reward = verl.Reward(["math,name=right,weight=2", "whitebox"], on_failure=-1)
    results = [reward("", "It is 4", truth) for truth in ("4", "5", None)]
    assert [result["acc"] for result in results] == pytest.approx([1, 0, math.nan], nan_ok=True)
    assert results[0].keys() == results[1].keys() == results[2].keys()


def test_without_a_verifier_acc_is_the_reward_unless_a_part_has_that_name():
    reward = verl.Reward(lambda response: 1 / int(response), on_failure=-1)
    assert reward("", "4")["acc"] == 0.25
    assert math.isnan(reward("", "0")["acc"])
    named = verl.Reward([{"function": lambda: 7, "name": "acc"}, "math"])
    assert named("", "4", "4")["acc"] == 7


def test_verls_rate_limited_manager_is_refused_by_what_it_cannot_catch(monkeypatch):
    manager = type("RateLimitedRewardManager", (), {"_class_initialized": False})
    module = SimpleNamespace(RateLimitedRewardManager=manager)
    monkeypatch.setitem(sys.modules, "verl.experimental.reward_loop.reward_manager.limited", module)
    assert verl.compute_score("", "4", "4")["score"] == 1

    async def as_the_manager_does(function, **options):
        try:
            return await asyncio.wait_for(asyncio.to_thread(function, "", "4", None, **options), 60)
        except Exception:
            return 0

    manager._class_initialized = True
    for function, options in [(verl.Reward(), {}), (verl.compute_score, {"misspelt": 1})]:
        with pytest.raises(BaseException, match="rate_limited manager gives a reward of 0"):
            asyncio.run(as_the_manager_does(function, **options))


def test_openrlhf_may_cut_a_prompt_at_any_byte_and_no_part_of_it_is_graded():
    seen = []
    reward = openrlhf.Reward(lambda response: seen.append(response) or 1, on_failure=-1)
    ending = f"<|im_end|>\n{PROMPT}"
    prompt = f"{PROMPT}Caf\u00e9 \u4e5d{ending}Nine{ending}".encode()
    queries = [prompt[cut:].decode(errors="replace") + " It is 4" for cut in range(len(prompt))]
    rewards = reward(queries, [prompt.decode()] * len(queries))["rewards"]
    assert set(seen) == {" It is 4"}
    # The ending alone also stands before an example, so the query might start there.
    assert set(rewards[: -len(ending)]) == {1}
    assert set(rewards[-len(ending) :]) == {-1}


def test_an_openrlhf_query_without_its_prompt_gets_on_failure():
    reward = openrlhf.Reward(on_failure=-1)
    # The query starts with the prompt's end, but at the example, and has lost a word after it.
    prompt = f"{PROMPT}\\boxed{{9}} indeed{PROMPT}"
    result = reward([prompt.replace("indeed", ""), "9", f"{prompt}9"], [prompt] * 3, [9] * 3)
    assert result["rewards"] == [-1, -1, 1]
    assert result["extra_logs"]["failed"] == [1, 1, 0]
    assert reward(["9"], [prompt], [9])["extra_logs"].keys() == {"math", "failed"}


def test_openrlhfs_log_says_which_rows_a_reward_scored():
    labels = [4, {"target": ["Paris"]}]
    logs = openrlhf.Reward("auto")(["Q It is 5.", "Q Paris"], ["Q "] * 2, labels)["extra_logs"]
    assert (logs["match"], logs["match_share"], logs["math_share"]) == ([0, 1], [0, 1], [1, 0])
