"""What the benchmarks share."""

import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build" / "bin"
SHARED_MATH = ROOT.parent / "shared" / "data" / "math"
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def cpu_name() -> str:
    info = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.MULTILINE))
    family = f"family {fields.get('cpu family')} model {fields.get('model')}"
    return f"{fields.get('model name')} ({family}), {len(os.sched_getaffinity(0))} cores"


def model_folder(model: str) -> Path:
    from huggingface_hub import snapshot_download

    if Path(model).is_dir():
        return Path(model)
    return Path(snapshot_download(model, allow_patterns=["*.json", "*.txt", "model*.safetensors"]))


def run_json(*command: object, text: str = "") -> Any:
    return json.loads(subprocess.check_output([str(word) for word in command], input=text.encode()))


def score_seconds(data: Path, out: Path, cores: list[int], *options: str) -> float:
    """The time of `rollmark score` on these cores, from its start to its last written row."""
    on_cores = ["taskset", "-c", ",".join(map(str, cores))]
    command = [*on_cores, str(BIN / "rollmark"), "score", str(data), *options]
    out.unlink(missing_ok=True)
    with out.open("wb") as file:
        start = time.perf_counter()
        subprocess.run(command, stdout=file, stderr=subprocess.DEVNULL, check=True)
        return time.perf_counter() - start


def peak_megabytes(*command: object) -> float:
    """The peak resident memory of a command, which must succeed."""
    words = [str(word) for word in command]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # The kernel's count at exit starts from this script's own size, so the running one is read.
    kilobytes = 0
    while process.poll() is None:
        found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())
        kilobytes = int(found[1]) if found else kilobytes
        time.sleep(0.002)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, words)
    return kilobytes * 1024 / 1e6
