"""Attention over the pages of the cache, in place. attention_plan.h describes the plan."""

import triton
import triton.language as tl
from triton.language.extra.cuda import gdc_launch_dependents, gdc_wait

PAGE = tl.constexpr(16)
TILE_WORDS = tl.constexpr(6)
ENTRY_WORDS = tl.constexpr(3)
HEADER_WORDS = tl.constexpr(4)
# Below any score. With minus infinity, a row that has seen no key yet would give NaN.
LOWEST = tl.constexpr(-1e30)


@triton.jit
def attend(
    queries: tl.tensor,
    cache: tl.tensor,
    upload: tl.tensor,
    out: tl.tensor,
    logs: tl.tensor,
    which: tl.tensor,
    tile_list: tl.tensor,
    query_heads: tl.tensor,
    kv_heads: tl.tensor,
    size: tl.tensor,
    window: tl.tensor,
    scale: tl.tensor,
    HEIGHT: tl.constexpr,
    KEYS: tl.constexpr,
    SIZE: tl.constexpr,
    OVERLAPS: tl.constexpr,
) -> None:
    """Each program takes some tiles, for one head of keys. `scale` is for powers of two.

    With OVERLAPS, a launch may start while the one before it runs, and still ends after it.
    """
    if OVERLAPS:
        gdc_launch_dependents()
    plan = upload + tl.load(upload + which)
    tile_count = tl.load(plan + 2 * tile_list)
    tiles = plan + tl.load(plan + 2 * tile_list + 1)
    kv_head = tl.program_id(1)
    group = query_heads // kv_heads
    columns = tl.arange(0, SIZE)[None, :]
    in_head = columns < size
    steps = tl.arange(0, KEYS)
    page_size = 2 * kv_heads * PAGE * size
    in_first_page = cache + ((kv_head * PAGE + steps % PAGE) * size)[:, None] + columns

    for index in range(tl.program_id(0), tile_count, tl.num_programs(0)):
        tile = tiles + index * TILE_WORDS
        vectors = tl.load(tile + 1) + tl.arange(0, HEIGHT)
        is_vector = vectors < tl.load(tile + 2)
        entries = plan + tl.load(tile) + vectors // group * ENTRY_WORDS
        heads = kv_head * group + vectors % group
        own = tl.load(entries, mask=is_vector, other=0) * query_heads + heads
        source = queries + (own.to(tl.int64) * size)[:, None] + columns
        positions = tl.load(entries + 1, mask=is_vector, other=-1)[:, None]
        query = tl.load(source, mask=is_vector[:, None] & in_head, other=0.0)

        pages = plan + tl.load(tile + 3)
        key_end = tl.load(tile + 5)
        last_seen = tl.minimum(positions, key_end - 1)
        last_unseen = positions - window
        best = tl.full([HEIGHT], LOWEST, tl.float32)
        total = tl.zeros([HEIGHT], tl.float32)
        weighted = tl.zeros([HEIGHT, SIZE], tl.float32)
        # Steps start with a page, which makes their addresses cheap. A window hides earlier keys.
        for start in range(tl.load(tile + 4) & -PAGE, key_end, KEYS):
            is_key = steps < key_end - start
            page = tl.load(pages + start // PAGE + steps // PAGE, mask=is_key, other=0)
            stored = in_first_page + (page.to(tl.int64) * page_size)[:, None]
            is_stored = is_key[:, None] & in_head
            keys = tl.load(stored, mask=is_stored, other=0.0)
            values = tl.load(stored + kv_heads * PAGE * size, mask=is_stored, other=0.0)

            scores = tl.dot(query, tl.trans(keys), input_precision="ieee") * scale
            is_seen = (steps[None, :] <= last_seen - start) & (steps[None, :] > last_unseen - start)
            scores = tl.where(is_seen, scores, float("-inf"))
            new_best = tl.maximum(best, tl.max(scores, 1))
            weights = tl.exp2(scores - new_best[:, None])
            fading = tl.exp2(best - new_best)
            best = new_best
            total = total * fading + tl.sum(weights, 1)
            weighted = weighted * fading[:, None]
            weighted = tl.dot(weights.to(values.dtype), values, weighted, input_precision="ieee")

        total = tl.where(is_vector, total, 1.0)
        result = (weighted / total[:, None]).to(out.dtype.element_ty)
        place = tl.load(entries + 2, mask=is_vector, other=0) * query_heads + heads
        target = out + (place.to(tl.int64) * size)[:, None] + columns
        tl.store(target, result, mask=is_vector[:, None] & in_head)
        tl.store(logs + place, best + tl.log2(total), mask=is_vector)

    # One program is enough. More would keep their multiprocessors from further tiles.
    if OVERLAPS:  # noqa: SIM102 - the outer test is made when compiling.
        if tl.program_id(0) + kv_head == 0:
            gdc_wait()


@triton.jit
def merge(
    upload: tl.tensor,
    out: tl.tensor,
    logs: tl.tensor,
    which: tl.tensor,
    query_heads: tl.tensor,
    size: tl.tensor,
    HEADS: tl.constexpr,
    SIZE: tl.constexpr,
) -> None:
    """Each program joins the parts of one row, in the order of their keys, for some heads."""
    row = tl.program_id(0).to(tl.int64)
    bounds = upload + tl.load(upload + which) + HEADER_WORDS + row
    first = tl.load(bounds)
    end = tl.load(bounds + 1)
    if first < end:
        heads = tl.program_id(1) * HEADS + tl.arange(0, HEADS)[:, None]
        columns = tl.arange(0, SIZE)[None, :]
        is_head = heads < query_heads
        is_value = is_head & (columns < size)
        best = tl.full([HEADS, 1], LOWEST, tl.float32)
        total = tl.zeros([HEADS, 1], tl.float32)
        weighted = tl.zeros([HEADS, SIZE], tl.float32)
        for part in range(first, end):
            place = heads.to(tl.int64) + part * query_heads
            log = tl.load(logs + place, mask=is_head, other=0.0)
            values = tl.load(out + place * size + columns, mask=is_value, other=0.0)
            new_best = tl.maximum(best, log)
            fading = tl.exp2(best - new_best)
            weight = tl.exp2(log - new_best)
            best = new_best
            total = total * fading + weight
            weighted = weighted * fading + values.to(tl.float32) * weight
        result = (weighted / total).to(out.dtype.element_ty)
        tl.store(out + (row * query_heads + heads) * size + columns, result, mask=is_value)
