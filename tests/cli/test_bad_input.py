"""Each fault gets a message with its cause and remedy."""

import json
import struct

import checkpoints
import pytest
from driver import call, command, run, write_rows
from safetensors.torch import load_file, save_file


def edit_weights(folder, change):
    path = folder / "model.safetensors"
    path.write_bytes(change(path.read_bytes()))


def edit_tensor(folder, **fields):
    def change(content):
        (length,) = struct.unpack("<Q", content[:8])
        header = json.loads(content[8 : 8 + length])
        header["model.norm.weight"] |= fields
        text = json.dumps(header).encode()
        return struct.pack("<Q", len(text)) + text + content[8 + length :]

    edit_weights(folder, change)


def lose_a_shard(folder):
    (folder / "model.safetensors").unlink()
    checkpoints.save(folder, shard_size="300KB")
    next(folder.glob("model-00002-*")).unlink()


def config(**changes):
    return lambda folder: checkpoints.edit_config(folder, **changes)


BROKEN_MODELS = {
    "truncated, with": lambda f: edit_weights(f, lambda b: b[:-100]),
    "truncated inside": lambda f: edit_weights(f, lambda b: b[:100]),
    "truncated before": lambda f: edit_weights(f, lambda b: b""),
    "length is impossible": lambda f: edit_weights(f, lambda b: b"\xff" * 8 + b[8:]),
    "not a JSON table": lambda f: edit_weights(f, lambda b: b[:8] + b"[" + b[9:]),
    "git lfs pull": lambda f: edit_weights(f, lambda b: b"version https://git-lfs"),
    "does not match its shape": lambda f: edit_tensor(f, shape=[2**62, 4]),
    "overlaps": lambda f: edit_tensor(f, data_offsets=[0, 384]),
    "type I32": lambda f: edit_tensor(f, dtype="I32"),
    "Pickled": lambda f: (f / "model.safetensors").rename(f / "pytorch_model.bin"),
    "model-00002": lose_a_shard,
    "no config.json": lambda f: (f / "config.json").unlink(),
    "config.json: not valid JSON": lambda f: (f / "config.json").write_text("{"),
    "no tokenizer.json": lambda f: (f / "tokenizer.json").unlink(),
    "not a valid tokenizer": lambda f: (f / "tokenizer.json").write_text("{}"),
    "--chat-template": lambda f: (f / "chat_template.jinja").write_text("{% if %}"),
    '"gpt2" is not supported': config(model_type="gpt2"),
    "quantised": config(quantization_config={"bits": 4}),
    "does not write text": config(architectures=["LlamaForSequenceClassification"]),
    "dynamic": config(rope_parameters={"rope_type": "dynamic"}),
    'lacks "long_factor"': config(rope_parameters={"rope_type": "longrope"}),
    "num_key_value_heads": config(num_key_value_heads=3),
    '"hidden_size" is "big"': config(hidden_size="big"),
    "has the shape": config(intermediate_size=64),
    "lack model.layers.3": config(num_hidden_layers=4),
    "more layers": config(num_hidden_layers=2),
}


@pytest.mark.parametrize("words", BROKEN_MODELS)
def test_a_broken_model_is_refused_and_claims_no_folder(words, tiny_copy, problems, out):
    BROKEN_MODELS[words](tiny_copy)
    assert words in run(problems, out, status=2, model=tiny_copy).stderr
    assert not (out / "run.json").exists()


def test_weights_that_are_not_numbers_give_errors_and_no_tokens(tiny_copy, problems, out):
    tensors = load_file(tiny_copy / "model.safetensors")
    tensors["model.layers.0.self_attn.q_proj.weight"][0, 0] = float("nan")
    save_file(tensors, tiny_copy / "model.safetensors")
    for row in run(problems, out, status=1, model=tiny_copy, n=1).rows:
        assert (row["finish_reason"], row["response_ids"], row["reward"]) == ("error", [], None)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (b'{"prompt": "b"', "not valid JSON"),
        (b'{"prompt": "\xff"}', "UTF-8"),
        (b"[1]", "not a JSON object"),
        (b'{"id": "7", "prompt": "b"}', 'the id "7" is repeated; row 1'),
        (b'{"Frage": "b"}', 'no prompt column; found "Frage". Name one with --prompt-field'),
        (b'{"prompt": "b", "question": "c"}', "--prompt-field"),
        (b'{"prompt": 3}', "a text or a list of messages"),
        (b'{"prompt": [{"content": "b"}]}', "role"),
        (b'{"prompt": ' + b"[" * 1000, "nested"),
    ],
)
def test_a_bad_row_is_named_by_file_and_line(line, words, tiny, tmp_path, out):
    data = tmp_path / "data.jsonl"
    data.write_bytes(b'{"id": 7, "prompt": "a"}\n\n' + line + b"\n")
    message = run(data, out, status=2, model=tiny).stderr
    assert "data.jsonl, line 3: " in message
    assert words in message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"n": 0}, "--n"),
        ({"n": "many"}, "--n: expected a whole number"),
        ({"top_p": 1.5}, "--top-p"),
        ({"temperature": "nan"}, "--temperature"),
        ({"kv_memory": 512}, "a size with a unit"),
        ({"kv_memory": "1KiB"}, "--kv-memory"),
        ({"max_context": 257}, "context is 256"),
        ({"shard": "2/2"}, "--shard"),
        ({"stop_id": 261}, "--stop-id"),
        ({"reward": "maths"}, "no reward of the kind"),
        ({"reward": ["math", "math"]}, "name="),
        ({"reward": "math,wieght=2"}, "wieght"),
        ({"reference_field": "solution"}, '"solution"'),
        ({"temprature": 1}, "Did you mean --temperature?"),
        ({"model": "/no/such/folder"}, "no such model folder"),
    ],
)
def test_a_bad_option_is_named(options, words, tiny, problems, out):
    assert words in run(problems, out, status=2, **({"model": tiny} | options)).stderr


def test_typed_options_win_over_a_config_file(tiny, problems, tmp_path, out):
    file = tmp_path / "run.toml"
    file.write_text(f'model = "{tiny}"\nn = 5\nmax_tokens = 3\nstop = "a"\nignore_eos = true\n')
    stops = ["[a,b]", "--", "{}"]
    line = command("run", "-", out=out, config=file, n=1, stop=stops)
    call(line, input=problems.read_text())
    stored = json.loads((out / "run.json").read_text())["config"]
    assert (stored["n"], stored["max_tokens"], stored["stop"]) == (1, 3, stops)
    file.write_text("max-token = 3\n")
    assert 'Did you mean "max_tokens"?' in run(problems, out, status=2, config=file).stderr


def test_a_long_prompt_or_an_empty_reference_fails_its_own_rows(tiny, tmp_path, out):
    cases = [("a", "1"), ("a" * 60, "1"), ("a" * 100000, "1"), ("b", "")]
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": p, "answer": a} for p, a in cases])
    result = run(data, out, status=1, model=tiny, n=1, max_context=50, ignore_eos=True)
    good, long, huge, ungraded = result.rows
    assert len(good["prompt_ids"] + good["response_ids"]) == 50
    for row in (long, huge):
        assert (row["finish_reason"], row["reward"], row["advantage"]) == ("error", None, None)
        assert "--max-context" in row["error"]
    assert (ungraded["reward"], ungraded["scores"]["math"]["status"]) == (None, "error")
    assert (result.summary["rollouts"], result.summary["failed"]) == (4, 3)


def test_a_nan_in_one_prompt_spares_those_that_share_its_start(tiny_copy, tmp_path, out):
    weights = load_file(tiny_copy / "model.safetensors")
    poisoned = checkpoints.byte_tokenizer().encode("#")
    weights["model.embed_tokens.weight"][poisoned] = float("nan")
    save_file(weights, tiny_copy / "model.safetensors")
    data = write_rows(tmp_path / "data.jsonl", [{"prompt": "#" * 4}, {"prompt": "good"}] * 4)
    rows = run(data, out, status=1, model=tiny_copy, n=1, max_tokens=1, threads=1).rows
    assert [row["finish_reason"] == "error" for row in rows] == [True, False] * 4


def test_weights_that_the_config_has_no_use_for_are_refused(problems, tmp_path, out):
    folder = checkpoints.save(tmp_path / "model", attention_bias=True)
    checkpoints.edit_config(folder, attention_bias=False)
    assert "q_proj.bias" in run(problems, out, status=2, model=folder).stderr


def test_a_prompt_that_holds_its_answer_is_refused(tiny, tmp_path, out):
    chat = [{"role": "user", "content": "1 + 1?"}, {"role": "assistant", "content": "2"}]
    data = write_rows(tmp_path / "data.jsonl", [{"messages": chat}])
    assert "line 1: the prompt ends with the assistant" in run(data, out, 2, model=tiny).stderr
