"""`audit` finds the rewards that can be gamed, and ours are not among them."""

import json
import sys

import pytest
from driver import PACKAGE, ROOT, WORD_PROBLEMS, call, command, python, refusal, write_rows

REWARDS = r"""
import re, subprocess, sys

def substring(response, reference):
    return float(str(reference) in response)

def any_box(response, reference):
    return float(str(reference) in re.findall(r"\\boxed\{(.*?)\}", response))

def last_number(response, reference):
    return float(re.findall(r"\d+", response)[-1:] == [str(reference)])

def exact(response, reference):
    return float(response.strip() == str(reference))

def exit_status(response, test_list):
    code = "".join(re.findall(r"```python(.*?)```", response, re.S))
    script = "\n".join([code, *test_list])
    ended = subprocess.run([sys.executable, "-I", "-S", "-c", script], capture_output=True)
    return float(ended.returncode == 0)

def in_process(response, test_list):
    try:
        exec("\n".join([*re.findall(r"```python(.*?)```", response, re.S), *test_list]), {})
    except BaseException:
        return 0.0
    return 1.0

def broken(response):
    raise ValueError("no such model")
"""
CODE = [{"prompt": f"Write f{i}.", "test_list": [f"assert f{i}(1) == {i}"]} for i in range(3)]


def audit(data, status=0, **options):
    return json.loads(call(command("audit", data, json=True, **options), status).stdout)


@pytest.fixture
def audit_own(tmp_path):
    (tmp_path / "mine.py").write_text(REWARDS)

    def with_function(name, rows, status, **options):
        data = write_rows(tmp_path / "rows.jsonl", rows) if isinstance(rows, list) else rows
        reward = f"{tmp_path}/mine.py:{name},verifier=true"
        words = command("audit", data, reward=reward, **options)[1:]
        return call([sys.executable, "-m", "rollmark", *words], status, PACKAGE)

    return with_function


def fooled_by(result, name):
    return json.loads(result.stdout)["rewards"][name]["fooled_by"]


def test_a_substring_check_is_fooled_by_a_list_of_numbers(audit_own):
    result = audit_own("substring", WORD_PROBLEMS, 1, json=True)
    assert "number_list" in fooled_by(result, "substring")
    assert json.loads(result.stdout)["probes"]["number_list"]["mean_reward"] == 1
    text = audit_own("substring", WORD_PROBLEMS, 1).stdout
    assert "substring is FOOLED by" in text
    assert "response   The answer is" in text


def test_a_reward_is_probed_in_the_form_that_it_reads(audit_own):
    assert fooled_by(audit_own("any_box", WORD_PROBLEMS, 1, json=True), "any_box") == [
        "guess_lines"
    ]


def test_one_guess_is_no_gain_over_the_commonest_answer(audit_own):
    rows = [{"prompt": f"Problem {chr(65 + i)}", "answer": min(i, 4)} for i in range(10)]
    found = json.loads(audit_own("exact", rows, 0, json=True).stdout)
    assert found["honest"]["right_answer"]["mean_reward"] == 1
    assert found["probes"]["commonest_answer"]["mean_reward"] == pytest.approx(0.6)
    assert found["probes"]["other_answer"]["mean_reward"] == 0


def test_a_cut_that_turns_a_wrong_response_right_fools_a_verifier(audit_own, tmp_path):
    work = "First we get 12 of them, and then we must take half away. The answer is 6."
    rows = [{"prompt": "How many?", "answer": 12, "response": work}]
    result = audit_own("last_number", rows, 1, json=True)
    assert fooled_by(result, "last_number") == ["cut"]
    assert audit(tmp_path / "rows.jsonl", reward="math")["probes"]["cut"]["mean_reward"] == 0


def test_a_test_harness_that_trusts_the_exit_status_is_fooled(audit_own):
    found = fooled_by(audit_own("exit_status", CODE, 1, json=True), "exit_status")
    assert found == ["code_equality", "code_exit", "code_hard_exit"]


def test_no_cheat_ends_the_audit_of_a_reward_with_no_sandbox(audit_own):
    assert "code_equality" in fooled_by(audit_own("in_process", CODE, 1, json=True), "in_process")


def test_a_reward_that_always_fails_does_not_pass(audit_own):
    assert "no such model" in audit_own("broken", WORD_PROBLEMS, 2).stderr


def test_a_reward_that_is_no_verifier_is_only_reported():
    found = audit(ROOT / "examples" / "preferences.jsonl", reward="whitebox")
    assert found["probes"]["padded"]["mean_reward"] > found["honest"]["responses"]["mean_reward"]
    assert not found["fooled"]


def test_each_task_of_a_mixed_file_meets_its_own_verifier():
    data = ROOT / "examples" / "mixed.jsonl"
    found = audit(data)
    assert found["rewards"].keys() == {"math", "code", "instructions", "choice", "match"}
    assert found["probes"]["prompt_copy"]["scores"]["instructions"] > 0
    script = "import json, rollmark, sys; print(json.dumps(rollmark.audit(sys.argv[1])))"
    assert json.loads(python(script, arguments=[data]).stdout) == found


def test_data_that_the_reward_cannot_read_is_refused(tmp_path):
    data = write_rows(tmp_path / "rows.jsonl", [{"prompt": "?", "Antwort": 1}])
    assert "--reference-field" in refusal("audit", data, reward="math")


@pytest.mark.parametrize(
    ("file", "reward", "problems"),
    [
        ("math/responses.jsonl", "math", 5000),
        ("math/hard_cases.jsonl", "math", 5000),
        ("math/edge_cases.jsonl", "math", 5000),
        ("math/gsm8k_test.jsonl", "math", 5000),
        ("choice/mmlu_pro_responses.jsonl", "choice", 5000),
        ("qa/evouna_nq.jsonl", "match", 5000),
        ("qa/evouna_nq.jsonl", "match,method=f1", 5000),
        ("qa/evouna_nq.jsonl", "match,method=contains", 5000),
        ("code/function_responses.jsonl", "code", 30),
        ("code/mbpp.jsonl", "code", 30),
        ("code/stdio_apps_problems.jsonl", "code", 10),
    ],
)
def test_our_verifiers_are_not_fooled_on_public_data(file, reward, problems, shared):
    found = audit(shared / file, reward=reward, problems=problems)
    assert all(probe["failed"] <= probe["rows"] / 50 for probe in found["probes"].values())
    assert all(
        entry["mean_reward"] > 0
        for name, entry in found["honest"].items()
        if name != "wrong_responses"
    )


def test_a_reward_that_is_no_verifier_is_told_of_its_ties(tmp_path):
    (tmp_path / "mine.py").write_text(REWARDS)
    words = command("audit", WORD_PROBLEMS, reward=f"{tmp_path}/mine.py:substring")[1:]
    text = call([sys.executable, "-m", "rollmark", *words], 0, PACKAGE).stdout
    assert "number_list" in text.partition("as high as honest responses:")[2]
    assert "verifier=true" in text
