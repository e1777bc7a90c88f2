import json
import sys

import sentencepiece
import torch
from driver import ROOT, WORD_PROBLEMS, call, read_rows, refusal, run
from safetensors.torch import load_file

CONVERT = [sys.executable, ROOT / "scripts" / "convert_checkpoint.py"]
OPTIONS = {"n": 1, "max_tokens": 4, "reward": "none"}


def to_pickles(folder, shards):
    items = list(load_file(folder / "model.safetensors").items())
    for i in range(shards):
        name = f"pytorch_model-{i + 1:05}-of-{shards:05}.bin" if shards > 1 else "pytorch_model.bin"
        torch.save(dict(items[i::shards]), folder / name)
    (folder / "model.safetensors").unlink()


def test_pickled_shards_give_the_same_rollouts(tmp_path, tiny, tiny_copy, problems, out):
    to_pickles(tiny_copy, 2)
    assert "scripts/convert_checkpoint.py" in refusal("run", problems, model=tiny_copy, out=out)
    call([*CONVERT, tiny_copy, tmp_path / "new"])
    converted = run(problems, out, model=tmp_path / "new", **OPTIONS)
    assert converted.bytes == run(problems, tmp_path / "original", model=tiny, **OPTIONS).bytes


def test_a_sentencepiece_file_gives_its_own_ids(tmp_path, tiny_copy, problems, out):
    to_pickles(tiny_copy, 1)
    for name in ("tokenizer.json", "chat_template.jinja"):
        (tiny_copy / name).unlink()
    (tiny_copy / "tokenizer_config.json").write_text(
        json.dumps({"tokenizer_class": "LlamaTokenizer", "add_bos_token": True})
    )
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(row["prompt"] for row in read_rows(WORD_PROBLEMS) + read_rows(problems)),
        model_prefix=tiny_copy / "tokenizer",
        model_type="bpe",
        vocab_size=261,
        character_coverage=1,
        minloglevel=2,
    )
    assert "scripts/convert_checkpoint.py" in refusal("run", problems, model=tiny_copy, out=out)
    call([*CONVERT, tiny_copy, tmp_path / "new"])
    pieces = sentencepiece.SentencePieceProcessor(str(tiny_copy / "tokenizer.model"))
    for row in run(problems, out, model=tmp_path / "new", **OPTIONS).rows:
        assert row["prompt_ids"] == pieces.encode(row["prompt"], add_bos=True)


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.mkdir, ()


def test_a_pickle_with_code_is_refused_and_not_run(tmp_path, tiny_copy):
    to_pickles(tiny_copy, 1)
    torch.save({"weight": MakesAFolder(tmp_path / "ran")}, tiny_copy / "pytorch_model.bin")
    assert "holds code" in call([*CONVERT, tiny_copy, tmp_path / "new"], status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
