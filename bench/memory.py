"""Peak memory of `rollmark run` beside its bound, for 100 and for 1,000 problems."""

import argparse
import json
import tempfile
from pathlib import Path

from common import BIN, cpu_name, model_folder, peak_megabytes

CACHE_MIB = 64


def measure(model: str, problems: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder) / "problems.jsonl"
        rows = ({"prompt": f"{i} + {i % 7} = ?", "reference": i + i % 7} for i in range(problems))
        data.write_text("".join(json.dumps(row) + "\n" for row in rows))
        options = ["--n", 4, "--max-tokens", 12, "--kv-memory", f"{CACHE_MIB}MiB"]
        out = Path(folder) / "run"
        return peak_megabytes(
            BIN / "rollmark", "run", data, "--model", model, "--out", out, *options
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    model = parser.parse_args().model

    few, many = measure(model, 100), measure(model, 1000)
    weights = sum(file.stat().st_size for file in model_folder(model).glob("*.safetensors")) / 1e6
    cache = CACHE_MIB * 2**20 / 1e6
    bound = 1.5 * weights + cache + 150
    print(cpu_name())
    print(
        f"Bound: 1.5 x {weights:.0f} MB of weights + {cache:.0f} MB of cache + 150 = {bound:.0f} MB"
    )
    print(f"Peak for 100 problems: {few:.0f} MB, {few / bound:.0%} of the bound")
    print(f"Peak for 1,000 problems: {many:.0f} MB, {many / few:.3f} x that for 100")


if __name__ == "__main__":
    main()
