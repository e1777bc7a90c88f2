"""The functions that need no model, against the shared reference values."""

import asyncio
import pickle
from importlib.metadata import distribution

import numpy as np
import pandas as pd
import pytest
import rollmark
import tomllib
from driver import ROOT, read_rows


def test_the_package_and_the_library_have_one_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert rollmark.__version__ == project["version"]
    pinned = f"nanobind=={distribution('nanobind').version}"
    assert pinned in (ROOT / "pyproject.toml").read_text()


def test_lists_are_graded_as_their_labels_say_and_as_single_responses_are(shared):
    rows = read_rows(shared / "math" / "responses.jsonl")
    responses, references = ([row[key] for row in rows] for key in ("response", "reference"))
    results = rollmark.verify_math(responses, references)
    assert sum(r.correct != row["label"] for r, row in zip(results, rows, strict=True)) <= 6
    assert results == list(map(rollmark.verify_math, responses, references))
    assert results == asyncio.run(rollmark.verify_math_async(responses, references))


def test_a_broken_reference_is_an_error_and_never_a_verdict():
    texts = [r"\boxed{\frac12}", "So 0.7.", "", "1", "1", "1", "\ud800 so 3"]
    results = rollmark.verify_math(texts, [0.5, "1/2", 1, None, "", float("nan"), np.int64(3)])
    assert [r.correct for r in results] == [True, False, False, None, None, None, True]
    assert [r.status for r in results[1:4]] == ["ok", "no_answer", "error"]
    assert (results[1].answer, bool(results[1])) == ("0.7", False)
    assert results[3].reason
    assert pickle.loads(pickle.dumps(results)) == results


def test_responses_come_in_any_kind_of_list():
    for texts in (("4", "5"), np.array(["4", "5"]), pd.Series(["4", "5"]), iter(["4", "5"])):
        assert [r.correct for r in rollmark.verify_math(texts, 4)] == [True, False]
    assert rollmark.verify_math([], []) == []
    assert not rollmark.verify_math("4", 4, strict=True)


def test_text_features_are_the_published_ones(shared):
    for case in read_rows(shared / "rewards" / "whitebox_expected.jsonl"):
        roles = [role + ":" * case["role_colon"] for role in case["roles"]]
        found = rollmark.text_features(case["response"], roles=roles, strip=case["do_strip"])
        assert found == pytest.approx([case[field] for field in found._fields], abs=1e-12), case


def test_calibration_errors_are_the_published_ones(shared):
    for case in read_rows(shared / "rewards" / "calibration_expected.jsonl"):
        found = rollmark.calibration_error(
            np.array(case["y_true"]), case["y_prob"], case["n_bins"], case["strategy"]
        )
        expected = [case[f"{kind}_error"] for kind in ("expected", "average", "max")]
        assert found == pytest.approx(expected, abs=1e-12), case


def test_templates_render_as_in_transformers(shared):
    folder = shared / "chat_templates"
    talks = {talk["id"]: talk for talk in read_rows(folder / "conversations.jsonl")}
    cases = [case for case in read_rows(folder / "expected.jsonl") if "text" in case]
    assert len(cases) > 200
    for case in cases:
        variables = dict(case["variables"])
        tokens = {key: variables.pop(key, None) for key in ("bos_token", "eos_token")}
        template = rollmark.ChatTemplate((folder / case["template"]).read_text(), **tokens)
        talk = talks[case["conversation"]]
        messages = talk["messages"][: case["n_messages"]]
        given = (messages, talk["tools"], case["add_generation_prompt"], case["now"])
        assert template.render(*given, **variables) == case["text"]
    assert pickle.loads(pickle.dumps(template)).render(*given, **variables) == case["text"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: rollmark.verify_math(["1", "2"], [1]), "2 responses and 1 references"),
        (lambda: rollmark.verify_math(["1", None], 1), r"response\[1\] is None"),
        (lambda: rollmark.verify_math(None, 1), "Give a text"),
        (lambda: rollmark.text_features("a", roles=[""]), "role's name"),
        (lambda: rollmark.calibration_error([1], [1.5]), r"y_prob\[0\] is 1.5"),
        (lambda: rollmark.calibration_error([2], [0.5]), "other labels"),
        (lambda: rollmark.calibration_error([], [1]), "0 labels and 1 prob"),
        (lambda: rollmark.calibration_error([1], [1], n_bins=0), "n_bins"),
        (lambda: rollmark.ChatTemplate("{% if %}"), "syntax"),
        (lambda: rollmark.ChatTemplate("{{ raise_exception('No.') }}").render([]), "No."),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(rollmark.Error, match=message) as raised:
        call()
    assert pickle.loads(pickle.dumps(raised.value)).code == raised.value.code
