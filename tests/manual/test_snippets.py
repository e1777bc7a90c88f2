"""Runs the manual's code blocks as they stand, each page in a copy of the README's folder."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from driver import (
    PACKAGE,
    PROGRAM,
    REAL_CROSS_ENCODER,
    REAL_ENCODER,
    REAL_MODEL,
    ROOT,
    call,
    read_rows,
    score,
    tools_prefix,
)

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))
HEAVY = {"label-and-fit", "ray", "report", "shards", "tools", "trainers"}
# test_verl.py loads the YAML, and test_installs.py builds with the CMake lines. JSON is data,
# and text is a command's output.
CHECKED_ELSEWHERE = {"yaml", "cmake", "json", "text"}
OFFLINE = {"HF_HUB_OFFLINE": "1", "RAY_USAGE_STATS_ENABLED": "0"}


def blocks(page):
    """Pairs of a language and its code, without those that need a GPU or a service."""
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.S | re.M)
    return [
        (language, code)
        for language, code in found
        if language not in CHECKED_ELSEWHERE and not code.startswith("# Needs ")
    ]


def in_folder(folder, *line):
    """With a network of its own, so that the manual's ports are free, and no process left over."""
    apart = ["--unshare-net", "--unshare-pid", "--die-with-parent", "--proc", "/proc"]
    path = [str(PROGRAM.parent), str(Path(sys.executable).parent), os.environ["PATH"]]
    env = PACKAGE | OFFLINE | {"PATH": os.pathsep.join(path)}
    bwrap = [tools_prefix() / "bin" / "bwrap", "--dev-bind", "/", "/", *apart]
    return call([*bwrap, *line], env=env, cwd=folder, timeout=1800)


def run_page(page, folder):
    program = ""
    for language, code in blocks(page):
        if language == "python":
            program += code
        elif language == "toml":
            (folder / "config.toml").write_text(code)
            data = "examples/responses.jsonl"
            in_folder(folder, "rollmark", "score", data, "--config", "config.toml")
        elif not code.startswith("make "):
            assert language == "sh"
            in_folder(folder, "bash", "-euo", "pipefail", "-c", code)
    if program:
        in_folder(folder, "python", "-c", program)


@pytest.fixture(scope="module")
def after_the_readme(tmp_path_factory):
    to_fetch = [f"confidence:{REAL_MODEL}", f"relevance:{REAL_ENCODER}"]
    score(ROOT / "examples/responses.jsonl", reward=[*to_fetch, f"model:{REAL_CROSS_ENCODER}"])
    folder = tmp_path_factory.mktemp("manual")
    for name in ["build", "examples"]:
        (folder / name).symlink_to(ROOT / name)
    run_page(README, folder)
    return folder


def test_the_readme_runs(after_the_readme):
    assert len(read_rows(after_the_readme / "runs/first/rollouts.jsonl")) == 32 * 8


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.full] if page.stem in HEAVY else [])
        for page in PAGES
        if blocks(page)
    ],
)
def test_a_page_runs(page, after_the_readme, tmp_path):
    run_page(page, shutil.copytree(after_the_readme, tmp_path / "folder", symlinks=True))


@pytest.mark.full
def test_the_demo_ends_with_the_path_of_its_report():
    demo = call(["make", "--no-print-directory", "--old-file=build", "demo"], cwd=ROOT)
    assert (ROOT / demo.stdout.split()[-1]).read_text().startswith("<!doctype html>")


def test_each_commands_help_has_an_example_that_the_manual_runs():
    code = "".join(code for page in [README, *PAGES] for _, code in blocks(page))
    lines = code.replace("\\\n", "").replace("$M", REAL_MODEL).splitlines()
    ran = [shlex.split(line.removesuffix("&")) for line in lines if line.startswith("rollmark")]
    listed = call([PROGRAM, "--help"]).stdout.partition("SUBCOMMANDS:")[2]
    commands = re.findall(r"^  (\w+)", listed, re.M)
    assert len(commands) == 12
    for name in commands:
        example = call([PROGRAM, name, "--help"]).stdout.partition("Example:")[2]
        assert shlex.split(example) in ran


def test_no_two_pages_use_one_out_folder():
    codes = ["".join(code for _, code in blocks(page)) for page in [README, *PAGES]]
    outs = [out for code in codes for out in set(re.findall(r"--out (\S+)", code))]
    assert len(outs) == len(set(outs))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            anchors = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in anchors, path
