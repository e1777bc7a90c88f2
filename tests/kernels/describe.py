"""Prints what NVIDIA's tools and the PTX say of each compiled kernel. It needs Triton."""

import hashlib
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import triton

sys.path.insert(0, str(Path(__file__).parents[2] / "src" / "device" / "torch" / "kernels"))

from compile import compiled
from variants import all_variants


def resources_of(cubin):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(cubin)
        line = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", file.name]
        return dict(re.findall(r"([A-Z]+):(\d+)", subprocess.check_output(line, text=True)))


def describe(variant, architecture):
    kernel = compiled(variant, architecture)
    ptx, resources = kernel.asm["ptx"], resources_of(kernel.asm["cubin"])
    function, parameters = re.search(r"\.entry (\w+)\((.*?)\)", ptx, re.S).groups()
    return {
        "name": variant.name,
        "architecture": architecture,
        "hash": hashlib.sha256(kernel.asm["cubin"]).hexdigest(),
        "function": function,
        "parameters": [line.split()[1] for line in parameters.split(",")],
        "threads": int(re.search(r"\.reqntid (\d+)", ptx)[1]),
        "shared_bytes": kernel.metadata.shared,
        "registers": int(resources["REG"]),
        "spilled_bytes": int(resources["STACK"]) + int(resources["LOCAL"]),
        "has_matrix_instructions": "mma" in ptx,
        "overlap_instructions": sorted(set(re.findall(r"griddepcontrol\.(\w+)", ptx))),
    }


print(json.dumps([describe(v, arch) for arch in (80, 90) for v in all_variants(arch).values()]))
