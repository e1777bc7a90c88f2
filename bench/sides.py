"""The processes that engine.py compares."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import BIN, ROOT

PEERS = ROOT / "bench" / "peers"
Command = Callable[[], list[object]]


class Side:
    """Starts on its first job, and is stopped between jobs so that it takes no core."""

    def __init__(self, command: Command, log: Path) -> None:
        self.command = command
        self.log = log
        self.process: subprocess.Popen[bytes] | None = None

    def start(self) -> subprocess.Popen[bytes]:
        words = [str(word) for word in self.command()]
        with self.log.open("wb") as log:
            pipe = subprocess.PIPE
            return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=log, process_group=0)

    def run(self, job: object) -> dict[str, Any]:
        self.process = self.process or self.start()
        assert self.process.stdin and self.process.stdout
        for folder in self.members():
            (folder / "clear_refs").write_text("5")  # Resets the peak of its memory.
        os.killpg(self.process.pid, signal.SIGCONT)
        self.process.stdin.write(json.dumps(job).encode() + b"\n")
        self.process.stdin.flush()
        answer = self.process.stdout.readline()
        if not answer:
            last_line = (self.log.read_text().strip().splitlines() or [""])[-1]
            raise RuntimeError(f"it ended with {self.process.wait()}: {last_line} ({self.log})")
        os.killpg(self.process.pid, signal.SIGSTOP)
        return {**json.loads(answer), "megabytes": sum(map(peak_megabytes, self.members()))}

    def members(self) -> list[Path]:
        assert self.process
        found = subprocess.run(["pgrep", "-g", str(self.process.pid)], capture_output=True)
        return [Path("/proc", pid) for pid in found.stdout.decode().split()]

    def close(self) -> None:
        if self.process and self.members():
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
        self.process = None


def peak_megabytes(process: Path) -> float:
    found = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0


def installed(script: str) -> str:
    return subprocess.check_output([ROOT / "scripts" / script], text=True).strip()


def llama_cpp(model: Path, work: Path, *kinds: str) -> list[object]:
    binding = installed("llama_cpp.sh")
    files = [work / f"{kind}.gguf" for kind in kinds]
    for file in files:
        if not file.exists():
            subprocess.run([sys.executable, PEERS / "gguf_files.py", model, file], check=True)
    return ["env", f"PYTHONPATH={binding}", sys.executable, PEERS / "with_llama_cpp.py", *files]


def openvino(model: Path, work: Path, weights: str) -> list[object]:
    folder = work / f"openvino-{weights}"
    return [installed("openvino.sh"), PEERS / "with_openvino.py", model, folder, weights]


def commands(model: Path, work: Path) -> dict[str, Command]:
    return {
        "rollmark": lambda: [BIN / "bench_rollouts", model, "bf16"],
        "rollmark-int8": lambda: [BIN / "bench_rollouts", model, "int8"],
        "openvino": lambda: openvino(model, work, "fp16"),
        "openvino-int8": lambda: openvino(model, work, "int8"),
        "vllm": lambda: [installed("vllm.sh"), PEERS / "with_vllm.py", model],
        "llama.cpp": lambda: llama_cpp(model, work, "BF16", "F16"),
        "llama.cpp-q8": lambda: llama_cpp(model, work, "Q8_0"),
        "transformers": lambda: [sys.executable, PEERS / "with_transformers.py", model],
    }
