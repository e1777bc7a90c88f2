import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "scripts/check_layers.py"
TABLE = "rollmark_layer(a fmt)\nrollmark_layer(b rollmark_a)\nrollmark_layer(c rollmark_b)\n"


def test_only_an_include_against_the_layers_fails(tmp_path):
    def check(file, include):
        (tmp_path / file).parent.mkdir()
        (tmp_path / file).write_text(f'#pragma once\n#include "{include}"\n')
        return subprocess.run([sys.executable, SCRIPT, tmp_path], capture_output=True, text=True)

    (tmp_path / "CMakeLists.txt").write_text(TABLE)
    assert check("c/top.h", "a/low.h").returncode == 0
    refused = check("a/low.h", "b/middle.h")
    assert refused.returncode == 1
    assert "low.h, line 2: a may not include b." in refused.stdout
