"""A Runner in a process that trains on the same device."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import reference
import rollmark
import torch

pytestmark = [pytest.mark.parity, pytest.mark.usefixtures("plugin")]
PROBLEMS = [{"prompt": "A prompt that fills more than one page of the cache."}]
OPTIONS = {"n": 2, "max_tokens": 8, "reward": "none", "kv_memory": "256MiB"}


def test_new_weights_are_copied_from_the_trainers_device(tiny, device):
    model = reference.load(tiny)
    model.get_parameter("model.layers.1.self_attn.k_proj.weight").data.mul_(-1)
    place = device.removeprefix("torch:")
    tensors = {name: tensor.to(place, copy=True) for name, tensor in model.state_dict().items()}
    with rollmark.Runner(tiny, device=device, **OPTIONS) as runner:
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) > 0.01
        runner.update_weights(tensors)
        for tensor in tensors.values():
            tensor.zero_()
        assert reference.largest_error(model, list(runner.run(PROBLEMS))) < 1e-3
    assert torch.is_grad_enabled()


def test_a_released_cache_is_computed_again(tiny, device, tmp_path):
    def computed(name):
        run = runner.run(PROBLEMS, out=tmp_path / name)
        assert reference.largest_error(reference.load(tiny), list(run)) < 1e-3
        return run.summary["cost"]["policy"]["computed"]

    with rollmark.Runner(tiny, device=device, **OPTIONS) as runner:
        first, second = computed("first"), computed("second")
        runner.release_cache()
        assert second < first == computed("third")


def test_a_released_cache_serves_the_trainer_with_no_flush(tiny, device):
    if not device.startswith("cuda"):
        pytest.skip("only a GPU has PyTorch's allocator")
    torch.cuda.init()  # Until then, Python reports no memory.
    with rollmark.Runner(tiny, device=device, **OPTIONS) as runner:
        list(runner.run(PROBLEMS))
        allocated, reserved = (
            torch.cuda.memory_allocated(device),
            torch.cuda.memory_reserved(device),
        )
        runner.release_cache()
        assert torch.cuda.memory_allocated(device) < allocated - 250e6
        torch.empty(80_000_000, dtype=torch.uint8, device=device)
        assert torch.cuda.memory_reserved(device) == reserved


def test_a_trainer_draws_random_numbers_while_rollouts_are_sampled(tiny, device, caplog):
    ones = torch.ones(64, device=device.removeprefix("torch:"))

    def sample():
        rows = []
        for _ in range(5):
            rows += runner.run(PROBLEMS)
            runner.release_cache()
        return rows

    with rollmark.Runner(tiny, device=device, **OPTIONS) as runner, ThreadPoolExecutor() as pool:
        rows = pool.submit(sample)
        while not rows.done():
            torch.nn.functional.dropout(ones).sum().item()
    assert reference.largest_error(reference.load(tiny), rows.result()) < 1e-3
    assert [record.message for record in caplog.records if "Warning" in record.message] == []


def test_a_trainers_tf32_does_not_reach_the_rollouts(tiny, device):
    with rollmark.Runner(tiny, device=device, dtype="f32", **OPTIONS) as runner:
        torch.backends.cuda.matmul.allow_tf32 = True
        try:
            rows = list(runner.run(PROBLEMS))
        finally:
            torch.backends.cuda.matmul.allow_tf32 = False
    assert reference.largest_error(reference.load(tiny), rows) < 1e-4
