"""The kernels as they are compiled for sm_80 and sm_90."""

# For a block, as the CUDA programming guide lists them. The code for 8.0 also serves 8.6 and 8.9.
SHARED_BYTES = {80: 99 * 1024, 90: 227 * 1024}


def test_no_kernel_spills_a_register(compiled):
    assert {kernel["architecture"] for kernel in compiled} == {80, 90}
    assert [kernel for kernel in compiled if kernel["spilled_bytes"]] == []


def test_each_kernel_fits_its_cards(compiled):
    for kernel in compiled:
        assert kernel["shared_bytes"] <= SHARED_BYTES[kernel["architecture"]], kernel
        assert kernel["registers"] * kernel["threads"] <= 65536, kernel


def test_attention_in_16_bits_uses_the_matrix_units(compiled):
    attention = [kernel for kernel in compiled if kernel["function"] == "attend"]
    uses = {kernel["name"][-4:] for kernel in attention if kernel["has_matrix_instructions"]}
    lacks = {kernel["name"][-4:] for kernel in attention if not kernel["has_matrix_instructions"]}
    assert (uses, lacks) == ({"bf16", "fp16"}, {"fp32"})


def test_attention_that_may_start_early_waits_before_it_ends(compiled):
    for kernel in compiled:
        overlaps = kernel["function"] == "attend" and kernel["architecture"] == 90
        expected = ["launch_dependents", "wait"] if overlaps else []
        assert kernel["overlap_instructions"] == expected, kernel


def test_bf16_takes_the_parameters_of_the_fp16_that_the_interpreter_runs(compiled):
    by_name = {(kernel["name"], kernel["architecture"]): kernel for kernel in compiled}
    for (name, architecture), kernel in by_name.items():
        twin = by_name[name.replace("bf16", "fp16"), architecture]
        assert (kernel["parameters"], kernel["threads"]) == (twin["parameters"], twin["threads"])
