"""Runs the program as a user would."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build" / "bin" / "rollmark"
PACKAGE = {"PYTHONPATH": str(ROOT / "build" / "package")}
REAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REAL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
REAL_CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
WORD_PROBLEMS = ROOT / "examples" / "word_problems.jsonl"
DEFAULTS = {}


def write_rows(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return path


def read_rows(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def command(*words, **options):
    """`top_k=5` becomes `--top-k 5`, True a bare flag, and a list a repeated option."""
    line = [str(PROGRAM), *map(str, words)]
    for key, value in (DEFAULTS | options).items():
        for item in value if isinstance(value, list) else [value]:
            line.append("--" + key.replace("_", "-"))
            if item is not True:
                line.append(str(item))
    return line


def call(line, status=0, env=None, timeout=600, **popen):
    environment = {**os.environ, **(env or {})}
    result = subprocess.run(
        line, capture_output=True, text=True, timeout=timeout, env=environment, **popen
    )
    assert result.returncode == status, result.stderr
    return result


def python(*parts, arguments=(), status=0):
    """Runs a script that may import rollmark."""
    script = "\n".join(map(textwrap.dedent, parts))
    return call([sys.executable, "-c", script, *map(str, arguments)], status, PACKAGE)


def tools_prefix():
    """Where `make` installs environment.yml."""
    script = ROOT / "scripts" / "prefix.sh"
    return Path(call([script, "--path", ROOT / "environment.yml"]).stdout.strip())


@dataclass
class Run:
    folder: Path
    stdout: str
    stderr: str

    @property
    def bytes(self):
        return (self.folder / "rollouts.jsonl").read_bytes()

    @property
    def rows(self):
        return read_rows(self.folder / "rollouts.jsonl")

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())


def run(data, out, status=0, env=None, **options):
    result = call(command("run", data, out=out, **options), status, env)
    return Run(out, result.stdout, result.stderr)


def score(*data, status=0, **options):
    output = call(command("score", *data, **options), status).stdout
    return [json.loads(line) for line in output.split("\n") if line]


def scores_of(folder, rows, reward, status=0, **options):
    """The one reward's score for each of these rows."""
    data = write_rows(folder / "rows.jsonl", rows)
    scored = score(data, reward=reward, status=status, **options)
    return [next(iter(row["scores"].values())) for row in scored]


def values_of(folder, rows, reward, **options):
    return [entry["value"] for entry in scores_of(folder, rows, reward, **options)]


def evaluate(*data, status=0, **options):
    return json.loads(call(command("eval", *data, json=True, **options), status).stdout)


def refusal(*words, **options):
    """The message of a command that must be refused with no output."""
    result = call(command(*words, **options), status=2)
    assert result.stdout == ""
    return result.stderr
