"""Shards, joined again."""

import json
import shutil

import pytest
from driver import Run, call, command, refusal, write_rows

SHORT = {"n": 3, "max_tokens": 12}
STEPS = {"step_tokens": 3, "max_tokens": 9}


@pytest.fixture
def make(tiny, tmp_path):
    rows = [{"prompt": f"What is {i} + {i}?", "answer": 2 * i} for i in range(8)]
    usual = write_rows(tmp_path / "eight.jsonl", rows)

    def make(name, verb="run", data=usual, status=0, **options):
        line = command(verb, data, out=tmp_path / name, **{"model": tiny} | SHORT | options)
        call(line, status)
        return tmp_path / name

    return make


def three_shards(make, **options):
    return [make(f"shard{i}", shard=f"{i}/3", threads=1 + i % 2, **options) for i in range(3)]


def figures(folder):
    summary = Run(folder, "", "").summary
    for cost in summary["cost"].values():
        del cost["seconds"], cost["computed"]
    return summary


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"limit": 2},
        {"tool": "calculator", "tool_parser": "hermes"},
        {"strategy": "beam", "guide": "confidence", "n": 4, "width": 2, **STEPS},
        {"verb": "label", "completions": 2, **STEPS},
    ],
)
def test_three_merged_shards_equal_one_run(make, out, options):
    whole, shards = make("whole", **options), three_shards(make, **options)
    call(command("merge", *reversed(shards), out=out))
    files = {path.name: path.read_bytes() for path in whole.glob("*.jsonl")}
    assert {path.name: path.read_bytes() for path in out.glob("*.jsonl")} == files
    assert files["rollouts.jsonl"] and figures(out) == figures(whole)

    spent = (out / "spent.json").read_text()
    make(out.name, **options)
    assert (out / "spent.json").read_text() == spent


def test_failed_rows_are_carried_over_and_the_merged_folder_tries_them_again(make, mock, out):
    flaky = mock(fault=lambda body: 400 if body["seed"] % 2 else None)
    shards = three_shards(make, server=flaky.url, status=1)
    assert "rollouts failed" in call(command("merge", *shards, out=out), status=1).stderr
    make(out.name, server=mock().url)
    clean = make("clean", server=mock().url)
    assert "already holds rollouts" in refusal("merge", *shards, out=out)
    assert (out / "rollouts.jsonl").read_bytes() == (clean / "rollouts.jsonl").read_bytes()


def test_a_report_that_cannot_be_written_is_only_a_warning(make, out):
    (out / "report.html").mkdir(parents=True)
    merged = call(command("merge", *three_shards(make), out=out))
    assert "the report was not written" in merged.stderr
    assert "report.html" not in merged.stdout
    assert (out / "rollouts.jsonl").read_bytes() == (make("whole") / "rollouts.jsonl").read_bytes()


def test_missing_repeated_and_foreign_shards_are_named(make, tmp_path, out):
    first, second, third = three_shards(make)
    copy = shutil.copytree(first, tmp_path / "copy")
    message = refusal("merge", first, copy, out=out)
    assert "Missing shards: 1/3, 2/3." in message
    assert f"0/3 is repeated: {first} and {copy}" in message

    rows = [{"prompt": f"Another {i}?", "answer": i} for i in range(8)]
    other_data = write_rows(tmp_path / "other.jsonl", rows)
    for folder, cause in [
        (make("seed", shard="2/3", seed=1), "--seed was 0 and is now 1"),
        (make("data", shard="2/3", data=other_data), "data (DATA) has other content"),
        (make("count", shard="2/4"), "is the shard 2/4"),
        (tmp_path, "no run.json"),
    ]:
        assert cause in refusal("merge", first, second, folder, out=out)
    assert not out.exists()
    assert "both a shard and --out" in refusal("merge", first, second, third, out=third)
    assert "already holds rollouts" in refusal("merge", first, second, third, out=tmp_path / "seed")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda lines: lines[:-3], "line 7: the file ends too soon"),
        (lambda lines: lines[:1] + lines[2:], "line 2: a rollout of the problem"),
        (lambda lines: lines + lines[:3], "line 10: the file has more rows"),
        (lambda lines: ["{\n", *lines[1:]], "line 1"),
    ],
)
def test_a_damaged_or_unfinished_shard_leaves_no_merged_file(make, out, damage, cause):
    shards = three_shards(make)
    path = shards[1] / "rollouts.jsonl"
    path.write_text("".join(damage([line + "\n" for line in path.read_text().split("\n")[:-1]])))
    assert f"{path}, {cause}" in refusal("merge", *shards, out=out)
    assert not list(out.glob("*.jsonl*"))
    (shards[1] / "summary.json").unlink()
    assert "1/3 is not finished" in refusal("merge", *shards, out=out)
    make("shard1", shard="1/3")
    call(command("merge", *shards, out=out))


def test_shards_that_lack_the_fingerprint_of_all_the_data_still_merge(make, out):
    shards = three_shards(make)
    for shard in shards[:2]:
        manifest = json.loads((shard / "run.json").read_text())
        del manifest["fingerprints"]["data_of_all_shards"]
        (shard / "run.json").write_text(json.dumps(manifest))
    call(command("merge", *shards, out=out))
    assert (out / "rollouts.jsonl").read_bytes() == (make("whole") / "rollouts.jsonl").read_bytes()
