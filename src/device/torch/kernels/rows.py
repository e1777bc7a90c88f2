"""The small operations between the products. Each computes in f32."""

import triton
import triton.language as tl

PAGE = tl.constexpr(16)


@triton.jit
def add_norm(
    state: tl.tensor,
    change: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    keeps_state: tl.tensor,
    epsilon: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    """Each program adds a block's result to one row of the state, and gives its RMS norm."""
    row = tl.program_id(0).to(tl.int64) * width
    squares = tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)
        values = tl.load(state + row + at, mask=at < width * keeps_state, other=0.0)
        values += tl.load(change + row + at, mask=at < width, other=0.0).to(tl.float32)
        tl.store(state + row + at, values, mask=at < width)
        squares += values * values
    scale = 1 / tl.sqrt(tl.sum(squares) / width + epsilon)
    # Another thread may have written what this one reads next.
    tl.debug_barrier()
    for start in range(0, width, BLOCK):
        at = start + tl.arange(0, BLOCK)
        normed = tl.load(state + row + at, mask=at < width) * scale
        normed *= tl.load(weight + at, mask=at < width)
        tl.store(out + row + at, normed.to(out.dtype.element_ty), mask=at < width)


@triton.jit
def rotate_and_store(
    projected: tl.tensor,
    angles: tl.tensor,
    norms: tl.tensor,
    slots: tl.tensor,
    queries: tl.tensor,
    cache: tl.tensor,
    query_heads: tl.tensor,
    kv_heads: tl.tensor,
    size: tl.tensor,
    has_norms: tl.tensor,
    epsilon: tl.tensor,
    HEADS: tl.constexpr,
    HALF: tl.constexpr,
) -> None:
    """Each program takes some heads of one row. Its queries come first, then keys, then values."""
    row = tl.program_id(0).to(tl.int64)
    heads = tl.program_id(1) * HEADS + tl.arange(0, HEADS)[:, None]
    half = tl.multiple_of(size // 2, 4)
    pairs = tl.arange(0, HALF)[None, :]
    is_pair = (heads < query_heads + 2 * kv_heads) & (pairs < half)
    turns = is_pair & (heads < query_heads + kv_heads)

    source = projected + (row * (query_heads + 2 * kv_heads) + heads) * size + pairs
    first = tl.load(source, mask=is_pair, other=0.0).to(tl.float32)
    second = tl.load(source + half, mask=is_pair, other=0.0).to(tl.float32)
    if has_norms != 0:
        squares = tl.sum(first * first + second * second, 1)[:, None]
        scale = tl.where(turns, 1 / tl.sqrt(squares / size + epsilon), 1.0)
        first *= scale * tl.load(norms + heads * size + pairs, mask=turns, other=1.0)
        second *= scale * tl.load(norms + heads * size + half + pairs, mask=turns, other=1.0)

    cosines = tl.load(angles + row * half + pairs, mask=pairs < half, other=0.0)
    sine_row = tl.num_programs(0) + row
    sines = tl.load(angles + sine_row * half + pairs, mask=pairs < half, other=0.0)
    dtype = cache.dtype.element_ty
    new_first = tl.where(turns, first * cosines - second * sines, first).to(dtype)
    new_second = tl.where(turns, second * cosines + first * sines, second).to(dtype)

    is_query = is_pair & (heads < query_heads)
    query = queries + (row * query_heads + heads) * size + pairs
    tl.store(query, new_first, mask=is_query)
    tl.store(query + half, new_second, mask=is_query)

    slot = tl.load(slots + row).to(tl.int64)
    first_stored = tl.where(slot >= 0, query_heads, query_heads + 2 * kv_heads)
    is_stored = is_pair & (heads >= first_stored)
    page_head = slot // PAGE * 2 * kv_heads + heads - query_heads
    stored = cache + (page_head * PAGE + slot % PAGE) * size + pairs
    tl.store(stored, new_first, mask=is_stored)
    tl.store(stored + half, new_second, mask=is_stored)


@triton.jit
def gate(halves: tl.tensor, out: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr) -> None:
    """SiLU of a row's first half, times its second."""
    row = tl.program_id(0).to(tl.int64) * width
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    gates = tl.load(halves + 2 * row + at, mask=at < width).to(tl.float32)
    values = tl.load(halves + 2 * row + width + at, mask=at < width).to(tl.float32)
    result = gates / (1 + tl.exp(-gates)) * values
    tl.store(out + row + at, result.to(out.dtype.element_ty), mask=at < width)


@triton.jit
def copy_pages(
    cache: tl.tensor, upload: tl.tensor, which: tl.tensor, width: tl.tensor, BLOCK: tl.constexpr
) -> None:
    """Each program copies some columns of all the pages, so the copies keep their order."""
    copies = upload + tl.load(upload + which)
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    for index in range(tl.load(copies)):
        source = tl.load(copies + 1 + 2 * index).to(tl.int64)
        target = tl.load(copies + 2 + 2 * index).to(tl.int64)
        content = tl.load(cache + source * width + at, mask=at < width)
        tl.store(cache + target * width + at, content, mask=at < width)
        tl.debug_barrier()
