"""Seeds the fuzzer with the grader's test cases."""

import json
import sys
from pathlib import Path

corpus = Path(sys.argv[1])
corpus.mkdir(exist_ok=True)
cases = Path(__file__).parent.parent / "math" / "cases.jsonl"
for number, line in enumerate(cases.read_bytes().splitlines()):
    case = json.loads(line)
    (corpus / f"case-{number}").write_text(f"{case['response']}\0{case['reference']}")
