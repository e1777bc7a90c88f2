"""New weights from a trainer's memory."""

import asyncio
import os
import shutil
import threading

import adapters
import checkpoints
import model_families
import pytest
import reference
import rollmark
import torch
from driver import ROOT
from reward_models import MANY_LABELS

PROBLEMS = [{"prompt": "A prompt that fills more than one page of the cache."}]
OPTIONS = {"n": 2, "max_tokens": 8, "dtype": "f32"}


def changed(folder):
    model = reference.load(folder)
    torch.manual_seed(1)
    checkpoints.randomise(model)
    return model


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_logprobs_follow_the_new_weights_though_the_prompt_was_cached(tmp_path, family, is_tied):
    folder = checkpoints.save(tmp_path, family, tie_word_embeddings=is_tied)
    model = changed(folder)
    with rollmark.Runner(model=folder, **OPTIONS) as runner:
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) > 0.1
        assert runner.update_weights(model.named_parameters()) == 1
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) < 1e-4
        for version, dtype in enumerate([torch.float16, torch.bfloat16], start=2):
            tensors = {name: tensor.to(dtype) for name, tensor in model.state_dict().items()}
            model.load_state_dict(tensors)
            tensors = {f"module.{name}": tensor for name, tensor in tensors.items()}
            assert asyncio.run(runner.update_weights_async(tensors)) == version
            rows = list(runner.run(PROBLEMS))
            assert reference.largest_error(model, rows) < 1e-4
            assert rows[0].policy_version == runner.policy_version == version


def test_an_update_may_hold_only_what_differs_from_the_saved_model(tiny):
    model = reference.load(tiny)
    name = "model.layers.1.self_attn.k_proj.weight"
    weight = model.get_parameter(name).data.mul_(-1)
    with rollmark.Runner(model=tiny, **OPTIONS) as runner:
        runner.update_weights({name: weight.double().numpy().copy(order="F")})
        rows = list(runner.run(PROBLEMS))
        assert reference.largest_error(model, rows) < 1e-4
        for tensors, message in [
            ({"model.norm.weight": model.model.norm.weight}, f"lacks {name}"),
            ({name: weight.T}, r"has the shape \[96, 48\]"),
            ({name: weight.long()}, "not float32"),
            ({name: weight, "v_head.weight": weight}, 'no tensor "v_head.weight"'),
        ]:
            with pytest.raises(rollmark.Error, match=message):
                runner.update_weights(tensors)
        assert (list(runner.run(PROBLEMS)), runner.policy_version) == (rows, 1)


@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_checkpoint_that_is_overwritten_never_enters_the_policy(tiny_copy, tmp_path, keeps_time):
    file = tiny_copy / "model.safetensors"
    changed(tiny_copy).save_pretrained(tmp_path / "later")
    model = reference.load(tmp_path / "later")
    with rollmark.Runner(model=tiny_copy, **OPTIONS) as runner:
        rows, saved = list(runner.run(PROBLEMS)), file.stat()
        file.write_bytes((tmp_path / "later" / file.name).read_bytes())
        if keeps_time:
            os.utime(file, ns=(saved.st_atime_ns, saved.st_mtime_ns))
        with pytest.raises(rollmark.Error, match="has changed since"):
            runner.update_weights({"model.norm.weight": model.model.norm.weight})
        assert list(runner.run(PROBLEMS)) == rows
        runner.update_weights(model.named_parameters())
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) < 1e-4


@pytest.mark.parametrize("was_hashed", [False, True])
def test_a_folder_does_not_pass_for_one_of_the_checkpoint_that_was_saved_later(
    tiny_copy, tmp_path, was_hashed
):
    later = changed(tiny_copy)
    with rollmark.Runner(model=tiny_copy, **OPTIONS) as runner:
        list(runner.run(PROBLEMS, **({"out": tmp_path / "first"} if was_hashed else {})))
        later.save_pretrained(tiny_copy)
        list(runner.run(PROBLEMS, out=tmp_path / "run"))
        list(runner.run(PROBLEMS, out=tmp_path / "run"))
    with (
        rollmark.Runner(model=tiny_copy, **OPTIONS) as runner,
        pytest.raises(rollmark.Error, match="model"),
    ):
        list(runner.run(PROBLEMS, out=tmp_path / "run"))


def test_a_checkpoint_that_is_replaced_by_a_new_file_keeps_its_values(tiny, tiny_copy, tmp_path):
    model = reference.load(tiny)
    changed(tiny).save_pretrained(tmp_path / "later")
    with rollmark.Runner(model=tiny_copy, **OPTIONS) as runner:
        list(runner.run(PROBLEMS))
        (tmp_path / "later" / "model.safetensors").replace(tiny_copy / "model.safetensors")
        runner.update_weights({"model.norm.weight": model.model.norm.weight.data.mul_(2)})
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) < 1e-4


def test_a_run_that_has_started_and_a_reward_on_the_same_model_keep_their_weights(tiny):
    problems = [{"prompt": f"Number {i}"} for i in range(200)]
    judge = {
        "kind": "judge",
        "model": str(tiny),
        "labels": MANY_LABELS.split("|"),
        "rubric": "{response}",
    }
    may_score = threading.Event()
    may_score.set()
    # While this reward waits, most problems cannot start.
    rewards = [judge, lambda: may_score.wait(60)]
    with rollmark.Runner(model=tiny, reward=rewards, **OPTIONS) as runner:
        before = list(runner.run(problems))
        may_score.clear()
        under_way = runner.run(problems)
        runner.update_weights(changed(tiny).named_parameters())
        may_score.set()
        assert list(under_way) == before
        assert [row.reward for row in runner.score(before)] == [row.reward for row in before]
        assert next(runner.run(problems)).response_ids != before[0].response_ids


def test_a_folder_is_not_resumed_with_other_weights(tiny, out):
    with rollmark.Runner(model=tiny, out=out, **OPTIONS) as runner:
        runner.run(PROBLEMS)
        runner.update_weights(changed(tiny).named_parameters())
        with pytest.raises(rollmark.UsageError, match="other content"):
            runner.run(PROBLEMS)


def test_a_runner_keeps_its_chat_template_when_the_checkpoint_is_deleted(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "checkpoint")
    with rollmark.Runner(folder, n=1, max_tokens=1) as runner:
        [before] = runner.run([{"prompt": "Hi"}])
        shutil.rmtree(folder)
        [after] = runner.run([{"prompt": "Hi"}])
    assert after.prompt_ids == before.prompt_ids


def test_tensors_that_an_update_lacks_keep_their_adapter(tiny, tmp_path):
    model = adapters.save(tmp_path, tiny).merge_and_unload()
    name = "model.layers.1.self_attn.k_proj.weight"
    update = {name: model.get_parameter(name).data.mul_(-1)}
    with rollmark.Runner(model=tmp_path, **OPTIONS) as runner:
        runner.update_weights(update)
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) < 1e-3
        file = tmp_path / "adapter_model.safetensors"
        file.write_bytes(file.read_bytes()[:-4])
        with pytest.raises(rollmark.Error, match="has changed since"):
            runner.update_weights(update)


@pytest.mark.parametrize("family", ["phi3", "qwen3_moe", "gemma3", "qwen3_5"])
@pytest.mark.parametrize("place", ["cpu", "torch:cpu"])
def test_a_trainers_tensors_fit_whatever_layout_was_saved(family, place, tmp_path, monkeypatch):
    monkeypatch.setenv("ROLLMARK_TORCH_PLUGIN", str(ROOT / "build/src/librollmark_torch.so"))
    if family in model_families.TOWERS:
        model = model_families.save_multimodal(tmp_path, family)
    else:
        model = reference.load(model_families.save(tmp_path, family))
    checkpoints.randomise(model)
    with rollmark.Runner(model=tmp_path, **OPTIONS | {"device": place}) as runner:
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) > 0.1
        runner.update_weights(model.named_parameters())
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) < 1e-3
