"""Each kernel as it is compiled: for one type, and one range of head sizes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import attention
import rows
import sampler


@dataclass(frozen=True)
class Variant:
    name: str
    kernel: Any
    # For each parameter: *TYPE for a pointer, fp32, i32, or i32x8 for a multiple of 8.
    signature: str
    constants: dict[str, int]
    warps: int = 4
    stages: int = 1
    # What the launch must know: the query vectors, heads or columns of one program.
    block: int = 1


def tile_shapes(dtype: str, size: int, architecture: int) -> dict[str, tuple[int, int, int]]:
    """The height, the keys of one step and the warps. None spills a register.

    Only 9.0 and 10.0 are sure to have more than 99 KB of shared memory.
    """
    if dtype == "fp32":
        return {"low": (16, 16, 8), "tall": (32, 16, 16)}
    height, keys = (64, 32) if size == 256 else (128, 64)
    tall_keys = keys if architecture in (90, 100) else keys // 2
    return {"low": (16, 64 if size == 64 else 32, 4), "tall": (height, tall_keys, 8)}


def attention_variants(dtype: str, size: int, architecture: int) -> Iterator[Variant]:
    signature = f"*{dtype} *{dtype} *i32 *{dtype} *fp32 i32 i32 i32 i32 i32x8 i32 fp32"
    # A page's id is fetched before its keys, so it takes five stages to fetch keys a step ahead.
    stages = 1 if dtype == "fp32" else 5
    for kind, (height, keys, warps) in tile_shapes(dtype, size, architecture).items():
        constants = {"HEIGHT": height, "KEYS": keys, "SIZE": size}
        constants["OVERLAPS"] = architecture >= 90
        name = f"attend_{kind}_{size}_{dtype}"
        yield Variant(name, attention.attend, signature, constants, warps, stages, block=height)


def head_variants(dtype: str, size: int) -> Iterator[Variant]:
    heads = 8
    yield Variant(
        f"merge_{size}_{dtype}",
        attention.merge,
        f"*i32 *{dtype} *fp32 i32 i32 i32x8",
        {"HEADS": heads, "SIZE": size},
        block=heads,
    )
    yield Variant(
        f"rotate_and_store_{size}_{dtype}",
        rows.rotate_and_store,
        f"*{dtype} *fp32 *fp32 *i32 *{dtype} *{dtype} i32 i32 i32x8 i32 fp32",
        {"HEADS": heads, "HALF": size // 2},
        block=heads,
    )


def row_variants(dtype: str) -> Iterator[Variant]:
    for name, kernel, signature, block in [
        ("add_norm", rows.add_norm, f"*fp32 *{dtype} *fp32 *{dtype} i32x8 i32 fp32", 2048),
        ("gate", rows.gate, f"*{dtype} *{dtype} i32x8", 2048),
        ("copy_pages", rows.copy_pages, f"*{dtype} *i32 i32 i32x8", 1024),
    ]:
        warps = block // 256
        yield Variant(f"{name}_{dtype}", kernel, signature, {"BLOCK": block}, warps, block=block)


def all_variants(architecture: int) -> dict[str, Variant]:
    found = [
        Variant("summarise", sampler.summarise, "*fp32 *i32 *fp32 i32", {}),
        Variant("sample", sampler.sample, "*fp32 *i32 *fp32 *fp32 i32", {}, warps=8),
    ]
    for dtype in ("bf16", "fp16", "fp32"):
        found += row_variants(dtype)
        for size in (64, 128, 256):
            found += [*attention_variants(dtype, size, architecture), *head_variants(dtype, size)]
    return {variant.name: variant for variant in found}
