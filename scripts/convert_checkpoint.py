"""Converts an older checkpoint into the files that rollmark reads.

Pickled weights become safetensors, under the same names and types. They are read with torch's
weights-only loading, which runs no code from the file. A SentencePiece tokenizer becomes
tokenizer.json. It needs: pip install torch transformers sentencepiece protobuf
"""

import argparse
import json
import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import save_file
from transformers import AutoTokenizer

SETTINGS = ["*.json", "*.jinja", "*.model", "*.txt"]
PICKLES = "pytorch_model*.bin"
SAFETENSORS = "model*.safetensors"


def find_folder(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source)
    if Path(source).exists() or source.startswith((".", "/")):
        sys.exit(f"{source}: there is no such folder. Give the one that holds config.json.")
    folder = Path(snapshot_download(source, allow_patterns=[*SETTINGS, SAFETENSORS]))
    if not any(folder.glob(SAFETENSORS)):
        snapshot_download(source, revision=folder.name, allow_patterns=[PICKLES])
    return folder


def read_pickle(path: Path) -> dict[str, torch.Tensor]:
    try:
        tensors = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        sys.exit(f"{path}: it is damaged, or holds code besides weights. Get another copy.")
    if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
        sys.exit(
            f"{path}: it is not a model's weights. Save the model's state_dict() in its place."
        )
    # Tied weights share their memory, which safetensors refuses.
    return {name: tensor.contiguous().clone() for name, tensor in tensors.items()}


def convert_weights(source: Path, out: Path) -> None:
    """One shard at a time, so that memory need not hold the whole model."""
    pickles = sorted(source.glob(PICKLES))
    if not pickles:
        sys.exit(
            f"{source}: it has no pytorch_model.bin. Give a folder written by save_pretrained."
        )
    shard_of: dict[str, str] = {}
    for path in pickles:
        name = path.with_suffix(".safetensors").name.removeprefix("pytorch_")
        tensors = read_pickle(path)
        save_file(tensors, out / name, metadata={"format": "pt"})
        shard_of |= dict.fromkeys(tensors, name)
    if not (out / "model.safetensors").exists():
        index = {"metadata": {}, "weight_map": shard_of}
        (out / "model.safetensors.index.json").write_text(json.dumps(index, indent=2))


def convert(source: Path, out: Path) -> None:
    for pattern in [*SETTINGS, SAFETENSORS]:
        for path in source.glob(pattern):
            if not path.name.startswith("pytorch_model"):
                shutil.copyfile(path, out / path.name)
    if not any(out.glob(SAFETENSORS)):
        convert_weights(source, out)
    has_vocabulary = any(any(out.glob(name)) for name in ("*.model", "vocab.*"))
    if has_vocabulary and not (out / "tokenizer.json").exists():
        AutoTokenizer.from_pretrained(source, trust_remote_code=False).save_pretrained(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("out", type=Path, help="a new folder")
    options = parser.parse_args()
    if options.out.exists():
        sys.exit(f"{options.out}: it exists. Name a new folder.")
    try:
        source = find_folder(options.source)
        options.out.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=options.out.parent) as scratch:
            partial = Path(scratch) / "model"
            partial.mkdir()
            convert(source, partial)
            partial.rename(options.out)
    except (OSError, ValueError) as error:
        sys.exit(f"{options.source}: cannot convert it: {error}")
    print(f"Wrote {options.out}. Give that folder as the model.")
    if not (options.out / "tokenizer.json").exists():
        print("It has no tokenizer. Name that of its base model with tokenizer= or --tokenizer.")


if __name__ == "__main__":
    main()
