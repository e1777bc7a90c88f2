"""Whole runs on the kernels' source, with the real scheduler's pages, against transformers."""

import checkpoints
import model_families
import pytest
import reference
import rollmark
import torch

PAGE = 16
SMALL = {"hidden_size": 48, "intermediate_size": 40, "num_hidden_layers": 1, "head_dim": 16}
SMALL |= {"num_attention_heads": 3, "num_key_value_heads": 1, "max_position_embeddings": 1024}
OPTIONS = {"device": "torch:cpu", "kv_memory": "4MiB", "reward": "none", "ignore_eos": True}
OPTIONS |= {"chat_template": "none", "temperature": 1.5}


def text_of(length, start=0):
    """One token for each letter."""
    return "".join(chr(97 + (i * i + start) % 23) for i in range(length))


def save(folder, family="llama", **settings):
    return checkpoints.save(folder, family, **(SMALL | settings))


def rollouts(model, prompts, **options):
    with rollmark.Runner(model, **(OPTIONS | options)) as runner:
        return list(runner.run([{"prompt": prompt} for prompt in prompts]))


def error_of(model, rows):
    return reference.largest_error(reference.load(model), rows)


@pytest.mark.parametrize(
    ("card", "size", "dtype", "bound"),
    [
        (90, 64, "f16", 0.05),
        (80, 96, "f16", 0.05),
        (90, 128, "f16", 0.05),
        (86, 256, "f16", 0.05),
        (90, 256, "f32", 1e-4),
    ],
    indirect=["card"],
)
def test_each_head_size_gives_the_logprobs_of_transformers(card, tmp_path, size, dtype, bound):
    model = save(tmp_path, "qwen3", head_dim=size, num_attention_heads=4, num_key_value_heads=2)
    rows = rollouts(model, [text_of(75)], n=5, max_tokens=5, dtype=dtype, temperature=100)
    assert error_of(model, rows) < bound
    assert card.warnings() == []
    assert len(card.launched) == 9 and "graph" in card.stream


def test_forks_long_keys_and_a_prompt_among_decoding_rows(card, tmp_path):
    model = save(tmp_path, "qwen2")
    prompts = [text_of(70) + "x", text_of(70) + text_of(90, 1), text_of(530, 2)]
    rows = rollouts(model, prompts, n=3, max_tokens=6, batch_tokens=150)
    assert error_of(model, rows) < 1e-4
    assert card.warnings() == []


def test_evicted_pages_are_computed_again(card, tmp_path):
    model = save(tmp_path)
    memory = f"{4 * PAGE * 2 * 16 * 4}B"
    prompts = [text_of(15), text_of(14, 1)]
    with rollmark.Runner(model, **(OPTIONS | {"kv_memory": memory})) as runner:
        run = runner.run([{"prompt": p} for p in prompts], n=1, max_tokens=22, out=tmp_path / "out")
        rows = list(run)
    assert run.summary["cost"]["policy"]["computed"] > 29 + 2 * 21
    assert error_of(model, rows) < 1e-4


@pytest.mark.parametrize(
    ("family", "has_graphs"),
    [
        ("gemma3_text", True),
        ("granite", True),
        ("olmo2", False),
        ("gemma2", False),
        ("qwen3_moe", False),
        ("qwen3_5_text", False),
    ],
)
def test_other_families_use_the_kernels_and_graphs_where_they_fit(
    card, tmp_path, family, has_graphs
):
    model = model_families.save(tmp_path, family, **SMALL | {"num_hidden_layers": 3})
    rows = rollouts(model, [text_of(17)], n=2, max_tokens=5)
    assert error_of(model, rows) < 1e-3
    assert card.warnings() == []
    assert card.launched and ("graph" in card.stream) == has_graphs


def test_layers_with_and_without_a_window(card, tmp_path):
    window = {"use_sliding_window": True, "sliding_window": 37, "max_window_layers": 1}
    model = save(tmp_path, "qwen2", num_hidden_layers=2, **window)
    rows = rollouts(model, [text_of(110), text_of(34, 1)], n=2, max_tokens=6)
    assert error_of(model, rows) < 1e-4
    assert card.warnings() == []


@pytest.mark.parametrize(
    "filters",
    [
        {"temperature": 0, "logprobs": "raw"},
        {"temperature": 1e-30},
        {"temperature": 1e6, "logprobs": "processed"},
        {"top_k": 7, "logprobs": "processed"},
        {"top_p": 0.5, "logprobs": "processed"},
        {"top_p": 1e-300, "logprobs": "tempered"},
        {"top_k": 900, "top_p": 0.9, "min_p": 0.3, "logprobs": "processed"},
    ],
)
def test_the_sampler_draws_the_cpus_tokens(card, tmp_path, filters):
    model = save(tmp_path, vocab_size=9000)
    found = rollouts(model, ["abc"], n=8, max_tokens=1, **filters)
    wanted = rollouts(model, ["abc"], n=8, max_tokens=1, **filters, device="cpu")
    assert [row["response_ids"] for row in found] == [row["response_ids"] for row in wanted]
    assert reference.stored_logprobs(found) == pytest.approx(
        reference.stored_logprobs(wanted), abs=1e-4
    )


def test_logits_that_are_not_numbers_give_no_token(card, tmp_path):
    model = reference.load(save(tmp_path))
    model.lm_head.weight.data[200, 0] = float("nan")
    model.save_pretrained(tmp_path)
    [row] = rollouts(tmp_path, ["abc"], n=1, top_p=0.9)
    assert "not numbers" in row["error"]


def test_a_decode_pass_is_one_upload_one_graph_and_one_wait(card, tmp_path):
    def launches_with(layers):
        model = save(tmp_path / str(layers), "qwen3", num_hidden_layers=layers)
        card.graphs.clear()
        rollouts(model, [text_of(70)], n=2, max_tokens=5, temperature=100)
        assert card.stream[-6:] == ["aten::copy_", "graph", "aten::to"] * 2
        return sorted(len(graph) for graph in card.graphs.values())

    # The pass in which the samples fork also copies their last page.
    of_a_layer = [more - fewer for fewer, more in zip(*map(launches_with, (1, 2)), strict=True)]
    assert of_a_layer == [11, 12]


def test_a_groups_prompt_is_read_once_by_the_kernel_itself(card, tmp_path):
    rollouts(save(tmp_path), [text_of(10 * PAGE)], n=8, max_tokens=3, temperature=100)
    distinct_tokens = 10 * PAGE + 8 * 2
    assert sum(card.cache_reads[-2:]) == distinct_tokens * 2 * SMALL["head_dim"]


@pytest.mark.parametrize(("card", "kernels"), [(80, 0), (90, 1)], indirect=["card"])
def test_own_keys_are_read_beside_the_shared_ones_where_a_card_can(card, tmp_path, kernels):
    rollouts(save(tmp_path), [text_of(10 * PAGE)], n=8, max_tokens=3, temperature=100)
    assert [name[:10] for name in card.overlapped] == ["attend_low"] * kernels


@pytest.mark.parametrize(
    ("kernel", "result"),
    [
        ("add_norm", "state"),
        ("rotate_and_store", "cache"),
        ("attend_low", "out"),
        ("attend_tall", "logs"),
        ("merge", "out"),
        ("gate", "out"),
        ("copy_pages", "cache"),
        ("summarise", "summaries"),
        ("sample", "out"),
    ],
)
def test_a_wrong_kernel_costs_speed_and_never_truth(card, tmp_path, kernel, result):
    def spoil(name, arguments):
        if name.startswith(kernel):
            arguments[result].mul_(1.02)

    card.after_launch = spoil
    model = save(tmp_path)
    assert error_of(model, rollouts(model, [text_of(70)], n=2, max_tokens=4)) < 1e-4
    [warning] = card.warnings()
    assert kernel in warning and "other numbers" in warning


def test_sizes_that_no_kernel_takes_run_on_the_twins(card, tmp_path):
    model = save(tmp_path, intermediate_size=37, head_dim=264)
    assert error_of(model, rollouts(model, [text_of(20)], n=2, max_tokens=4)) < 1e-4
    assert any("gate" in warning and "multiples of 8" in warning for warning in card.warnings())
    assert any("attend" in warning and "not built" in warning for warning in card.warnings())
    assert card.graphs == {}


def test_a_card_that_cannot_record_graphs_still_decodes(card, tmp_path):
    card.refuses_graphs = True
    model = save(tmp_path)
    assert error_of(model, rollouts(model, ["abc"], n=2, max_tokens=4)) < 1e-4
    [warning] = card.warnings()
    assert "graph" in warning


def test_graphs_do_not_outlive_the_weights_or_the_cache(card, tmp_path):
    model = reference.load(save(tmp_path))
    problems = [{"prompt": "abc"}]
    state = torch.get_rng_state()
    with rollmark.Runner(tmp_path, **OPTIONS, n=1, max_tokens=4) as runner:
        assert torch.equal(torch.get_rng_state(), state), "a trainer's seed is left alone"
        list(runner.run(problems))
        model.get_parameter("model.layers.0.mlp.up_proj.weight").data.mul_(-1)
        runner.update_weights(model.named_parameters())
        assert reference.largest_error(model, list(runner.run(problems))) < 1e-4
        runner.release_cache()
        assert reference.largest_error(model, list(runner.run(problems))) < 1e-4
    assert len(card.graphs) == 3
