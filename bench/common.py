"""What the benchmarks share."""

import json
import os
import re
import subprocess
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BIN = ROOT / "build" / "bin"


def cpu_name() -> str:
    info = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", info, re.MULTILINE))
    family = f"family {fields.get('cpu family')} model {fields.get('model')}"
    return f"{fields.get('model name')} ({family}), {len(os.sched_getaffinity(0))} cores"


def model_folder(model: str) -> Path:
    from huggingface_hub import hf_hub_download

    if Path(model).is_dir():
        return Path(model)
    return Path(hf_hub_download(model, "config.json")).parent


def run_json(*command: object, text: str = "") -> Any:
    return json.loads(subprocess.check_output([str(word) for word in command], input=text.encode()))


def peak_megabytes(*command: object) -> float:
    """The peak resident memory of a command, which must succeed."""
    words = [str(word) for word in command]
    process = subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), words)
    return usage.ru_maxrss * 1024 / 1e6
