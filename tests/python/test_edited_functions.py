"""A folder never holds what two versions of one function gave."""

import functools
import json

import pytest
import rollmark
from driver import python, read_rows, write_rows
from rollmark._code_version import code_version, release_of


def defined(source):
    names = {"__name__": "__main__", "functools": functools}
    exec(source, names)
    return names["f"]


def rollouts(model, problems, out, **options):
    with rollmark.Runner(model, n=2, max_tokens=2, **options) as runner:
        return list(runner.run(problems, out=out))


@pytest.mark.parametrize("kept", [4, 12])
def test_an_edited_reward_scores_the_kept_rollouts_again(tiny, problems, out, kept):
    rollouts(tiny, problems, out, reward=defined("def f(): return 1"))
    rows = read_rows(out / "rollouts.jsonl")[:kept]
    write_rows(
        out / "rollouts.jsonl", [row | {"logprobs": [-7.0] * len(row["logprobs"])} for row in rows]
    )
    if kept < 12:
        (out / "summary.json").unlink()
    rows = rollouts(tiny, problems, out, reward=defined("def f(): return -7"))
    assert [row.reward for row in rows] == [-7] * 12
    assert sum(row.logprobs[0] == -7 for row in rows) == kept
    assert json.loads((out / "summary.json").read_text())["mean_reward"] == -7


def test_an_unchanged_reward_is_not_called_again(tiny, problems, out):
    calls = []

    def count():
        calls.append(1)
        return 1

    for _ in range(2):
        rollouts(tiny, problems, out, reward=count)
    assert len(calls) == 12


@pytest.mark.parametrize(
    ("role", "source"),
    [("guide", "def f(): return {}"), ("logits_processor", "def f(ids, logits): logits[0] = {}")],
)
def test_an_edit_that_changes_sampling_is_refused(tiny, problems, out, role, source):
    for _ in range(2):
        rollouts(tiny, problems, out, **{role: defined(source.format(1))})
    with pytest.raises(rollmark.UsageError, match="has other code"):
        rollouts(tiny, problems, out, **{role: defined(source.format(2))})


@pytest.mark.parametrize(
    "source",
    [
        "def g(): return {}\ndef f(): return g()",
        "limit = {}\ndef f(): return limit",
        "WEIGHTS = dict(a=[{}])\ndef f(): return WEIGHTS['a'][0]",
        "weights = dict(a={})\ndef f(): return weights['a']",
        "import argparse\nargs = argparse.Namespace(k={})\ndef f(): return args.k",
        "import numpy\nw = numpy.array([{}])\ndef f(): return w[0]",
        "import fractions\nw = fractions.Fraction({}, 7)\ndef f(): return w",
        "import re\np = re.compile(b'a', 2 * {})\ndef f(): return p",
        "def g(): return {}\ncache = dict()\ndef f(): cache[0] = g()",
        "class C:\n @property\n def g(self): return {}\n def h(self): return self.g\nf = C().h",
        "def f(x=[{}]): return x",
        "def f(x={}): return x",
        "f = (lambda x: lambda: x)({})",
        "f = functools.partial(max, {})",
        "@functools.cache\ndef f(): return {}",
        "class C:\n def __init__(self): self.x = {}\n def __call__(self): return self.x\nf = C()",
        "class C:\n def g(self): return {}\n def h(self): return self.g()\nf = C().h",
    ],
)
def test_an_edit_is_noticed_wherever_the_function_reaches(source):
    one, same, other = (
        defined(text)
        for text in [source.format(1), f"# Note\n\n{source.format(1)}", source.format(2)]
    )
    assert code_version(one) == code_version(same) != code_version(other)


@pytest.mark.parametrize(
    "source",
    [
        "n = 0\ndef f():\n global n\n n += 1",
        "seen = []\ndef f(): seen.append(1)",
        "CACHE = {}\ndef f(): CACHE[len(CACHE)] = 1",
        "def f(cache={}): cache.setdefault(1, 2)",
        "class C:\n log = []\n def __call__(self): self.log.append(1)\nf = C()",
        "class C:\n def __init__(self): self.n = 0\n def __call__(self): self.n += 1\nf = C()",
    ],
)
def test_state_is_no_edit(source):
    function = defined(source)
    before = code_version(function)
    function()
    assert code_version(function) == before


@pytest.mark.parametrize(
    "source",
    [
        "import own.part\ndef f(): return own.part.g()",
        "def f():\n from own.part import g\n return g()",
    ],
)
def test_an_edit_in_a_module_of_ones_own_is_noticed(tmp_path, source):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "__init__.py").touch()
    start = f"import sys; sys.path.append({str(tmp_path)!r})"
    end = "from rollmark._code_version import code_version; print(code_version(f))"
    versions = set()
    for value in [1, 1, 22]:
        (tmp_path / "own" / "part.py").write_text(f"def g(): return {value}")
        versions.add(python(f"{start}\n{source}\n{end}").stdout)
    assert len(versions) == 2


@pytest.mark.parametrize(
    "source",
    [
        "import numpy as np\ndef f(): return np.e",
        "from scipy.stats import kendalltau\ndef f(): return kendalltau",
        "from sklearn.svm import SVC\nmodel = SVC()\ndef f(): return model",
        "def f():\n import numpy.linalg",
    ],
)
def test_an_upgrade_of_a_package_that_it_names_is_noticed(monkeypatch, source):
    versions = []
    for installed in ["1.0", "1.0", "2.0"]:
        monkeypatch.setattr("importlib.metadata.version", lambda name, number=installed: number)
        release_of.cache_clear()
        versions.append(code_version(defined(source)))
    release_of.cache_clear()
    assert versions[0] == versions[1] != versions[2]


def test_a_version_is_the_same_in_every_process():
    script = """
        from rollmark._code_version import code_version
        WORDS = {"a", "b", "c", "d"}
        print(code_version(lambda text: text in {"e", "f", "g"} or text in WORDS))
    """
    assert python(script).stdout == python(script).stdout
