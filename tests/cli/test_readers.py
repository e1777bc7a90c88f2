"""A file as people really save it gives the clean file's result, or a message with the cause."""

import csv
import gzip
import io
import json
import subprocess
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from driver import call, command, run, score, write_rows

LONG = "123456789012345678901234567890"
ROWS = [
    {"id": "a", "response": 'Café; "so",\nthe answer is 1,200.', "reference": "1200"},
    {"id": "b", "response": f"\\boxed{{{LONG}}} 🦜 }}]", "reference": LONG},
    {"id": "c", "response": "", "reference": "3"},
]
LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


def table(separator=",", end="\n"):
    text = io.StringIO()
    writer = csv.DictWriter(text, ROWS[0], delimiter=separator, lineterminator=end)
    writer.writeheader()
    writer.writerows(ROWS)
    return text.getvalue()


def parquet(rows=ROWS, **options):
    content = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(rows), content, **options)
    return content.getvalue()


FILES = {
    "clean.jsonl": LINES.encode(),
    "windows.jsonl": ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "utf16.jsonl": LINES.encode("utf-16"),
    "joined.jsonl.gz": gzip.compress(LINES[:50].encode()) + gzip.compress(LINES[50:].encode()),
    "array.json": json.dumps(ROWS).encode(),
    "indented.json": json.dumps(ROWS, indent=2).encode(),
    "objects.json": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "clean.csv": table().rstrip().encode(),
    "excel.csv": ("sep=;\r\n" + table(";", "\r\n") + ";;\r\n").encode("utf-8-sig"),
    "titled.csv": ("Results, May 2026, final, checked\n,,\n\n" + table()).encode(),
    "unicode.txt": table("\t", "\r\n").encode("utf-16"),
    "table.tsv.gz": gzip.compress(table("\t").encode()),
    **{f"{codec}.parquet": parquet(compression=codec) for codec in ("snappy", "zstd", "gzip")},
    "groups.parquet": parquet(row_group_size=2, compression="brotli"),
}


def check(scored):
    assert [{key: row[key] for key in ROWS[0]} for row in scored] == ROWS
    assert [row["reward"] for row in scored] == [1, 1, 0]


@pytest.mark.parametrize("name", FILES)
def test_a_file_and_a_pipe_give_the_clean_result(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name])
    check(score(tmp_path / name))
    piped = subprocess.check_output(command("score", "-"), input=FILES[name], timeout=60)
    check([json.loads(line) for line in piped.splitlines()])


def test_files_of_ranks_come_in_natural_order(tmp_path):
    files = [
        write_rows(tmp_path / f"rank{i}.jsonl", [{"response": "1", "answer": i}]) for i in range(12)
    ]
    for data in ([tmp_path / "rank*.jsonl"], sorted(files)):
        assert [row["answer"] for row in score(*data)] == list(range(12))


def test_numbers_keep_every_digit(tmp_path):
    line = f'{{"response":"#### {LONG}","answer":{LONG},"x":[0.10,1e400,-0.00001]'
    (tmp_path / "long.jsonl").write_text(line + "}")
    assert call(command("score", tmp_path / "long.jsonl")).stdout.startswith(line + ',"reward":1.0')
    rows = [{"response": f"#### {LONG}", "answer": Decimal(int(LONG) + i)} for i in (0, 1)]
    (tmp_path / "long.parquet").write_bytes(parquet(rows))
    assert [row["reward"] for row in score(tmp_path / "long.parquet")] == [1, 0]


def test_verls_nested_parquet_is_rolled_out(tiny, tmp_path, out):
    row = {
        "data_source": "gsm8k",
        "prompt": [{"role": "system", "content": "Add."}, {"role": "user", "content": "1 + 1?"}],
        "reward_model": {"style": "rule", "ground_truth": "2"},
        "extra_info": {"index": 7, "tags": [[], [1.5, None]], "none": None, "empty": []},
    }
    (tmp_path / "train.parquet").write_bytes(parquet([row]))
    (rollout,) = run(tmp_path / "train.parquet", out, model=tiny, n=1, max_tokens=2).rows
    assert {key: rollout[key] for key in row} == row and rollout["reference"] == "2"


HEADER = b"response,reference\n"
GOOD = b'{"response": "1", "answer": 1}\n'
BROKEN = {
    "cells.csv": (HEADER + b'"a\nb",1\n\n1,2,3\n', "line 5: the row has 3 cells"),
    "quote.csv": (HEADER + b'1,1\n"open,1\n2,2\n', "line 3: a quote is never closed"),
    "latin.csv": (HEADER + b"caf\xe9,1\n", "line 2: the text is not UTF-8"),
    "twice.csv": (b"response,answer,answer\n1,1,2\n", 'line 1: two columns are named "answer"'),
    "names.csv": (b"Frage;Antwort\n1;1\n", 'found "Frage", "Antwort"'),
    "latin.jsonl": (GOOD + b'{"response": "caf\xe9"}\n', "line 2: the text is not UTF-8"),
    "two.jsonl": (GOOD + b'{"a": 1}, {"a": 2}\n', "line 2: not valid JSON"),
    "number.jsonl": (GOOD + b'{"a": 01}\n', "line 2: not valid JSON"),
    "deep.jsonl": (GOOD + b'{"a":' + b"[" * 10**6 + b"\n", "more than 100 deep"),
    "nested.jsonl": (b'{"a":' + b"[" * 100 + b"]" * 100 + b"}", "more than 100 deep"),
    "long.jsonl.gz": (gzip.compress(b'{"a":"' + b"x" * 2**27, 1), "longer than 64 MiB"),
    "item.json": (b"[\n" + GOOD + b",\n5]", "line 4: not a JSON object"),
    "cut.json": (b"[" + GOOD, "the array is not closed"),
    "cut.jsonl.gz": (gzip.compress(GOOD * 99)[:-12], "Copy or download the file again"),
    "cut.parquet": (parquet()[:-9], "not readable as Parquet"),
    "unmarked.csv": (table().encode("utf-16-le"), "UTF-16 with its mark"),
    "empty.csv": (HEADER, "it has no rows"),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_file_is_named_with_its_cause(name, tmp_path):
    content, cause = BROKEN[name]
    (tmp_path / name).write_bytes(content)
    message = call(command("score", tmp_path / name), status=2).stderr
    assert name in message and cause in message


@pytest.mark.parametrize("number", ["0.05", "-0.5", "12.50"])
def test_a_parquet_decimal_keeps_its_value(tmp_path, number):
    table = pa.table({"response": [f"#### {number}"], "answer": [Decimal(number)]})
    pq.write_table(table, tmp_path / "rows.parquet")
    assert score(tmp_path / "rows.parquet")[0]["reward"] == 1
