"""What users install: the CMake package, the wheel, the sdist and a clone."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile

import pytest
import talker
from driver import PACKAGE, REAL_MODEL, ROOT, WORD_PROBLEMS, call, read_rows, tools_prefix

FIRST_RUN = ROOT / "examples" / "first_run.py"
TOOLS = tools_prefix()
CLAIMED_PYTHONS = re.findall(r"Python :: (3\.\d+)", (ROOT / "pyproject.toml").read_text())
# Its C++ runtime is the system's, which is older than the one that the bundled libraries need.
OTHER_PYTHON = shutil.which("python3", path=os.defpath) or sys.executable


def hidden(*line):
    """The command, with neither the build nor the prefix of its dependencies in sight."""
    covers = ["--tmpfs", TOOLS, "--tmpfs", ROOT / "build"]
    return [TOOLS / "bin" / "bwrap", "--dev-bind", "/", "/", *covers, *line]


def test_a_cpp_program_builds_against_an_installation_that_has_moved(tmp_path):
    cmake = TOOLS / "bin" / "cmake"
    call([cmake, "--install", ROOT / "build", "--prefix", tmp_path / "first"])
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for file in (prefix / "lib" / "cmake" / "rollmark").iterdir():
        assert str(TOOLS) not in file.read_text()
    source = ROOT / "examples" / "installed"
    call([cmake, "-S", source, "-B", tmp_path / "app", f"-DCMAKE_PREFIX_PATH={prefix}"])
    call([cmake, "--build", tmp_path / "app"])
    assert re.fullmatch(r"(\d{4}\n)+", call(hidden(tmp_path / "app" / "sample")).stdout)
    assert call(hidden(prefix / "bin" / "rollmark", "--version")).stdout.startswith("rollmark 0.")


def test_the_bundled_libraries_name_no_cpp_runtime_newer_than_that_of_gcc_12():
    """A newer one would give the wheel a tag that Ubuntu 22.04 and Debian 12 refuse."""
    copies = (ROOT / "build" / "package" / "rollmark" / "lib" / "rollmark").glob("*.so*")
    versions = call(["readelf", "--version-info", *copies]).stdout
    assert max(map(int, re.findall(r"Name: CXXABI_1\.3\.(\d+)", versions))) <= 13
    assert max(map(int, re.findall(r"Name: GLIBCXX_3\.4\.(\d+)", versions))) <= 30


def test_torch_can_be_imported_after_the_package():
    call([sys.executable, "-c", "import rollmark, torch, pyarrow"], env=PACKAGE)


def test_the_first_example_runs_and_imports_no_torch():
    script = f"import runpy, sys; runpy.run_path('{FIRST_RUN}'); assert 'torch' not in sys.modules"
    assert (
        call([sys.executable, "-c", script], env=PACKAGE).stdout.splitlines()[-1].startswith("(8,")
    )


@pytest.fixture(scope="module")
def dist():
    subprocess.run(["make", "dist"], cwd=ROOT, check=True)
    return ROOT / "dist"


def install(folder, what, python=OTHER_PYTHON, *flags):
    call([python, "-m", "venv", "--without-pip", *flags, folder / "venv"])
    pip = [sys.executable, "-m", "pip", "--python", folder / "venv" / "bin" / "python"]
    subprocess.run([*pip, "install", "--quiet", what], cwd=folder, check=True)
    return folder / "venv" / "bin"


def check_main_job(programs, folder):
    shown = call(hidden(programs / "python", FIRST_RUN), cwd=folder).stdout.splitlines()
    assert len(shown) == 9
    options = ["--model", REAL_MODEL, "--n", "2", "--limit", "2", "--max-tokens", "16"]
    call(hidden(programs / "rollmark", "run", WORD_PROBLEMS, *options, "--out", "run"), cwd=folder)
    assert [row["scores"].keys() for row in read_rows(folder / "run/rollouts.jsonl")] == [
        {"math"}
    ] * 4


def wheel_for(version, dist):
    own = list(dist.glob(f"*-cp{version.replace('.', '')}-*.whl"))
    [wheel] = own or dist.glob("*-abi3-*.whl")
    return wheel


@pytest.mark.full
def test_each_wheel_has_the_manylinux_tag_that_auditwheel_finds(dist):
    wheels = list(dist.glob("*.whl"))
    assert len(wheels) == 3
    for wheel in wheels:
        shown = call([sys.executable, "-m", "auditwheel", "show", wheel]).stdout
        assert re.search(r'"(manylinux_\w+)"', shown)[1] in wheel.name


@pytest.mark.full
@pytest.mark.parametrize("version", [CLAIMED_PYTHONS[0], CLAIMED_PYTHONS[-1]])
def test_the_wheel_needs_nothing_of_the_build(dist, tmp_path, version):
    python = call([ROOT / "scripts" / "python.sh", version]).stdout.strip()
    programs = install(tmp_path, wheel_for(version, dist), python)
    check_main_job(programs, tmp_path)
    model = talker.save(tmp_path / "model", talker.call("python", code="print(6 * 7)"), "Done.")
    options = ["--model", model, "--tool", f"python,interpreter={OTHER_PYTHON}", "--limit", "1"]
    call(hidden(programs / "rollmark", "run", WORD_PROBLEMS, *options, "--out", tmp_path / "tool"))
    assert talker.results(read_rows(tmp_path / "tool" / "rollouts.jsonl")[0]) == ["42"]


@pytest.mark.full
@pytest.mark.parametrize("order", ["rollmark, numpy, torch", "torch, numpy, rollmark"])
def test_the_wheel_works_before_and_after_numpy_and_torch(dist, tmp_path, order):
    wheel = wheel_for(sysconfig.get_python_version(), dist)
    programs = install(tmp_path, wheel, sys.executable, "--system-site-packages")
    product = "assert (torch.ones(300, 300) @ torch.ones(300, 300)).mean() == 300"
    script = f"import {order}, runpy, ssl\n{product}\nrunpy.run_path('{FIRST_RUN}')\n{product}"
    call(hidden(programs / "python", "-c", script), cwd=tmp_path)


@pytest.mark.full
@pytest.mark.parametrize("source", ["sdist", "clone"])
def test_pip_builds_it_from_source(dist, tmp_path, source):
    sdist = next(dist.glob("*.tar.gz"))
    with tarfile.open(sdist) as archive:
        assert not [name for name in archive.getnames() if "/build/" in name or "/target/" in name]
    programs = install(tmp_path, sdist if source == "sdist" else f"git+file://{ROOT}")
    check_main_job(programs, tmp_path)
    call(
        hidden(
            programs / "python", "-c", "import numpy, rollmark; assert rollmark.verify_math('1', 1)"
        )
    )


@pytest.mark.full
def test_the_training_example_raises_the_reward():
    example = [sys.executable, ROOT / "examples" / "train_grpo.py"]
    table = subprocess.check_output(example, env=os.environ | PACKAGE, text=True).splitlines()[-3:]
    print(*table, sep="\n")
    _, first, last, _ = table[1].split()
    assert float(last) > float(first) + 0.3
