"""Adaptive sampling and stopped votes, against the rollouts of a plain run and SciPy."""

import json
import statistics
import sys
from collections import Counter
from itertools import groupby

import pytest
import talker
from driver import PACKAGE, call, command, python, read_rows, refusal, run, write_rows
from scipy.stats import betabinom

ADAPTIVE = {"strategy": "adaptive", "n": 4, "max_n": 14}


def groups(rows):
    return [list(group) for _, group in groupby(rows, key=lambda row: row["id"])]


def drawn_of(plain):
    """The rollouts up to the first round that leaves both verdicts among them."""
    mixed = (size for size in (4, 8, 12) if len({row["correct"] for row in plain[:size]}) == 2)
    return plain[: next(mixed, 14)]


def rate(rows):
    return statistics.mean(row["correct"] for row in rows)


def exported(folder, **options):
    call(command("export", folder, out=folder.parent / "export.jsonl", **options))
    return read_rows(folder.parent / "export.jsonl")


def test_adaptive_keeps_a_balanced_group_with_the_baseline_of_all(dice, throws, tmp_path, out):
    options = {"model": dice, "reward": ["math", "confidence"]}
    plain = groups(run(throws, tmp_path / "plain", n=14, **options).rows)
    done = run(throws, out, **options, **ADAPTIVE)
    drawn = [drawn_of(group) for group in plain]
    assert {len(own) for own in drawn} == {4, 8, 12, 14}
    for kept, own in zip(groups(done.rows), drawn, strict=True):
        right = sum(row["correct"] for row in own)
        assert [row["sample"] for row in kept] == [0, 1, 2, 3]
        assert sum(row["correct"] for row in kept) == max(min(right, 2), 4 - (len(own) - right))
        rewards = [row["reward"] for row in own]
        for row in kept:
            assert row["group"]["drawn"] == len(own)
            assert row["response_ids"] == own[row["draw"]["number"]]["response_ids"]
            spread = statistics.stdev(rewards) + 1e-6
            expected = (row["reward"] - statistics.mean(rewards)) / spread
            assert row["advantage"] == pytest.approx(expected, abs=1e-6)

    summary = done.summary
    assert summary["drawn"] == sum(map(len, drawn))
    tokens = sum(len(row["response_ids"]) for own in drawn for row in own)
    assert summary["cost"]["policy"]["generated"] == tokens
    first_round = run(throws, tmp_path / "four", n=4, **options).summary
    for figure in ("pass_at_k", "majority_vote"):
        assert summary[figure] == pytest.approx(first_round[figure])


def test_pass_rates_count_all_that_were_drawn_also_after_scoring_again(dice, throws, tmp_path, out):
    plain = groups(run(throws, tmp_path / "plain", model=dice, n=14).rows)
    done = run(throws, out, model=dice, **ADAPTIVE)
    rates = [rate(drawn_of(group)) for group in plain]
    call(command("score", out, reward="math", out=tmp_path / "whole"))
    call(command("score", out / "rollouts.jsonl", reward="math", out=tmp_path / "rows"))
    for folder in (out, tmp_path / "whole", tmp_path / "rows"):
        assert [row["pass_rate"] for row in exported(folder, format="problems")] == rates
        compared = json.loads(call(command("compare", folder, out, json=True)).stdout)
        assert compared["a"]["pass_at_1"] == pytest.approx(statistics.mean(rates))
        advantages = [row["advantage"] for row in read_rows(folder / "rollouts.jsonl")]
        assert advantages == pytest.approx([row["advantage"] for row in done.rows])
        summary = json.loads((folder / "summary.json").read_text())
        assert summary["pass_at_k"] == done.summary["pass_at_k"]


def test_export_keeps_only_mixed_groups(dice, throws, tmp_path, out):
    rows = run(throws, out, model=dice, n=4).rows
    mixed = [str(group[0]["id"]) for group in groups(rows) if 0 < rate(group) < 1]
    kept = exported(out, format="verl", keep="mixed")
    assert 0 < len(mixed) < 40 and len(kept) == 4 * len(mixed)
    assert [str(row["id"]) for row in exported(out, format="problems", keep="mixed")] == mixed
    run(throws, tmp_path / "unscored", model=dice, n=2, reward="none")
    message = refusal("export", tmp_path / "unscored", format="sft", keep="mixed", out="-")
    assert "needs verdicts" in message


def settled_size(answers, confidence):
    for size in range(1, len(answers)):
        first, second = [*sorted(Counter(answers[:size]).values(), reverse=True), 0][:2]
        left = len(answers) - size
        more = left * (first + second + 2) // (size + 2)
        chances = enumerate(betabinom.pmf(range(more + 1), more, first + 1, second + 1))
        leads = [(first + won - second - (more - won), chance) for won, chance in chances]
        keeps = sum(chance * ((lead > 0) + (lead == 0) / 2) for lead, chance in leads)
        if first - second > left or (first > second and keeps >= confidence):
            return size
    return len(answers)


@pytest.mark.parametrize("confidence", [0.8, 0.95, 0.999])
def test_a_vote_stops_at_the_first_rollout_that_settles_it(dice, throws, tmp_path, out, confidence):
    plain = groups(run(throws, tmp_path / "plain", model=dice, n=24).rows)
    done = run(throws, out, model=dice, strategy="vote", n=24, vote_confidence=confidence)
    wins = []
    for kept, whole in zip(groups(done.rows), plain, strict=True):
        answers = [row["response"] for row in whole]
        answers = answers[: settled_size(answers, confidence)]
        assert [row["response"] for row in kept] == answers
        assert [row["draw"]["votes"] for row in kept] == [answers.count(one) for one in answers]
        wins.append(max(kept, key=lambda row: row["draw"]["votes"])["correct"])
    assert done.summary["majority_vote"] == pytest.approx(statistics.mean(wins))
    assert max(map(int, done.summary["pass_at_k"])) <= min(map(len, groups(done.rows)))


def test_a_vote_needs_no_reference(dice, throws, tmp_path, out):
    options = {"model": dice, "strategy": "vote", "n": 24}
    scored = run(throws, tmp_path / "scored", **options).rows
    bare = [{"id": row["id"], "prompt": row["prompt"]} for row in read_rows(throws)]
    rows = run(write_rows(tmp_path / "bare.jsonl", bare), out, **options).rows
    assert [row["draw"] for row in rows] == [row["draw"] for row in scored]
    assert all(row["response"] == f"\\boxed{{{row['draw']['answer']}}}" for row in rows)


def test_a_vote_under_your_own_verifier_compares_stated_answers(throws, tmp_path):
    said = {"The answer is 5.": 0.4, "So the answer is 5": 0.3, r"Hence \boxed{5}": 0.3}
    script = """
        import sys, rollmark
        reward = {"function": lambda response: 1.0, "verifier": True, "name": "own"}
        runner = rollmark.Runner(model=sys.argv[1], reward=reward, strategy="vote", n=24)
        print(*{row.draw["votes"] for row in runner.run(sys.argv[2])})
    """
    model = talker.save_dice(tmp_path / "model", said)
    assert int(python(script, arguments=[model, throws]).stdout) == settled_size(["5"] * 24, 0.97)


def test_the_pass_rates_of_mcts_are_those_of_plain_sampling(dice, throws, tmp_path, out):
    run(throws, out, model=dice, strategy="mcts", n=8, width=64, max_steps=1)
    rates = [row["pass_rate"] for row in exported(out, format="problems")]
    by_answer = [statistics.mean(rates[answer::4]) for answer in range(4)]
    assert by_answer == pytest.approx([0.7, 0.2, 0.1, 0], abs=0.15)
    compared = json.loads(call(command("compare", out, out, json=True)).stdout)
    assert compared["a"]["pass_at_1"] == pytest.approx(statistics.mean(rates))
    assert "cannot change" in refusal("score", out, reward="match", out=tmp_path / "other")
    options = {"model": dice, "strategy": "mcts", "n": 8, "width": 64, "max_steps": 1}
    assert "up to 0 rollouts" in run(throws, out, dry_run=True, **options).stdout


@pytest.mark.parametrize(
    "options", [ADAPTIVE, {"strategy": "vote", "n": 24}, {"strategy": "mcts", "n": 3}]
)
def test_the_bytes_survive_another_batch_a_torn_file_and_shards(dice, throws, tmp_path, options):
    whole = run(throws, tmp_path / "whole", model=dice, **options)
    torn = run(throws, tmp_path / "torn", model=dice, batch_tokens=7, threads=1, **options)
    assert torn.bytes == whole.bytes
    (torn.folder / "rollouts.jsonl").write_bytes(whole.bytes[: len(whole.bytes) // 3])
    (torn.folder / "summary.json").unlink()
    assert run(throws, torn.folder, model=dice, **options).bytes == whole.bytes
    shards = [tmp_path / f"shard{i}" for i in range(2)]
    for i, shard in enumerate(shards):
        run(throws, shard, model=dice, shard=f"{i}/2", **options)
    call(command("merge", *shards, out=tmp_path / "merged"))
    assert (tmp_path / "merged" / "rollouts.jsonl").read_bytes() == whole.bytes


def test_the_default_of_max_n_may_be_spelled_out_on_resume(dice, throws, out):
    options = {"model": dice, "strategy": "adaptive", "n": 2}
    first = run(throws, out, max_n=8, **options).bytes
    assert run(throws, out, **options).bytes == first
    assert "--max-n was 8 and is now 9" in refusal("run", throws, out=out, max_n=9, **options)
    message = refusal("run", throws, out=out, **options | {"strategy": "vote"})
    assert "--strategy was" in message and message.count(" and is now ") == 1


@pytest.mark.parametrize("options", [ADAPTIVE, {"strategy": "vote", "n": 14}])
def test_rounds_compute_no_more_than_one_plain_group(dice, throws, tmp_path, out, options):
    plain = run(throws, tmp_path / "plain", model=dice, n=14, limit=4).summary["cost"]["policy"]
    rounds = run(throws, out, model=dice, limit=4, **options).summary["cost"]["policy"]
    # A response that leaves the earlier ones needs the logits at that place again.
    assert rounds["computed"] <= plain["computed"] + 4 * 2


def test_a_failed_reward_is_kept_in_view_and_drawn_again(dice, throws, tmp_path, out):
    (tmp_path / "grade.py").write_text(
        "import os\n"
        "def grade(response):\n"
        "    assert '3' not in response or not os.environ.get('BROKEN')\n"
        "    return float('2' in response)\n"
    )
    options = ADAPTIVE | {"model": dice, "reward": f"{tmp_path / 'grade.py'}:grade,verifier=true"}

    def rows_in(folder, status=0, **env):
        line = command("run", throws, out=folder, **options)[1:]
        call([sys.executable, "-m", "rollmark", *line], status, PACKAGE | env)
        return read_rows(folder / "rollouts.jsonl")

    assert any(row["reward"] is None for row in rows_in(out, 1, BROKEN="1"))
    assert rows_in(out) == rows_in(tmp_path / "clean")


def test_an_agents_rollouts_are_drawn_adaptively(dice):
    script = """
        import sys, openai, rollmark
        def agent(row, base_url):
            client = openai.OpenAI(base_url=base_url, api_key="none")
            messages = [{"role": "user", "content": "Go"}]
            reply = client.chat.completions.create(model="m", messages=messages)
            return float("2" in reply.choices[0].message.content)
        runner = rollmark.Runner(model=sys.argv[1], agent=agent, reward="env,verifier=true",
                                 strategy="adaptive", n=2, max_n=64)
        print(*(row.reward for row in runner.run([{"prompt": "a"}, {"prompt": "b"}])))
    """
    rewards = python(script, arguments=[dice]).stdout.split()
    assert sorted(rewards[:2]) == sorted(rewards[2:]) == ["0.0", "1.0"]


def test_an_agents_later_rounds_reuse_the_draws_of_its_first(dice, tmp_path):
    script = """
        import sys, openai, rollmark
        def agent(row, base_url):
            client = openai.OpenAI(base_url=base_url, api_key="none")
            client.chat.completions.create(model="m", messages=[{"role": "user", "content": "Go"}])
            return 0
        for max_n in (2, 16):
            runner = rollmark.Runner(model=sys.argv[1], agent=agent, reward="env,verifier=true",
                                     strategy="adaptive", n=2, max_n=max_n, temperature=0,
                                     agent_concurrency=1)
            run = runner.run([{"prompt": "a"}], out=f"{sys.argv[2]}/{max_n}")
            list(run)
            print(run.summary["drawn"], run.summary["cost"]["policy"]["computed"])
    """
    printed = python(script, arguments=[dice, tmp_path]).stdout
    few, computed, many, computed_for_many = map(int, printed.split())
    assert (few, many, computed_for_many) == (2, 16, computed)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strategy": "adaptive", "reward": "confidence"}, "which rollouts are right"),
        ({"strategy": "mcts", "reward": "none"}, "which rollouts are right"),
        ({"strategy": "adaptive", "n": 8, "max_n": 4}, "below --n"),
        ({"strategy": "adaptive", "n": 1}, "--n 2 or more"),
        ({"strategy": "vote", "guide": "confidence"}, "takes no --guide"),
        ({"max_n": 16}, "needs --strategy adaptive"),
        ({"exploration": 2}, "needs --strategy mcts"),
        ({"vote_confidence": 0.9}, "needs --strategy vote"),
        ({"strategy": "vote", "vote_confidence": 95}, "--vote-confidence"),
    ],
)
def test_options_that_cannot_work_are_refused(dice, throws, out, options, cause):
    assert cause in refusal("run", throws, model=dice, out=out, **options)
