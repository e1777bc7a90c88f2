"""Draws a token as the CPU's sampler does, with no sort. sampler.h describes a request.

A token's gap is the best logit less its own. Gaps are never negative, so their bits order them.
`summarise` reads all logits once, on the whole card. Without filters, `sample` then reads only one
chunk of its row.
"""

import triton
import triton.language as tl

REQUEST_WORDS = tl.constexpr(8)
# The tokens of a chunk, and the most chunks of a row.
CHUNK = tl.constexpr(2048)
# A chunk's best logit, and the sums of its weights at a temperature of 1 and at the request's.
SUMMARY_WORDS = tl.constexpr(3)
WIDEST_GAP = tl.constexpr(3e38)
RAW = tl.constexpr(0)
PROCESSED = tl.constexpr(2)


@triton.jit
def float_at(word: tl.tensor) -> tl.tensor:
    return tl.load(word).to(tl.float32, bitcast=True)


@triton.jit
def bits_of(gaps: tl.tensor) -> tl.tensor:
    return gaps.to(tl.int32, bitcast=True)


@triton.jit
def gaps_below(best: tl.tensor, logits: tl.tensor) -> tl.tensor:
    gaps = best - logits
    # Unlike a minimum, this keeps a NaN. A best logit of -0 would give a gap with a sign.
    return tl.where(gaps > WIDEST_GAP, WIDEST_GAP, tl.abs(gaps))


@triton.jit
def read_chunk(row: tl.tensor, chunk: tl.tensor, vocabulary: tl.tensor) -> tl.tensor:
    """Its logits, and which of them are tokens."""
    at = chunk * CHUNK + tl.arange(0, CHUNK)
    return tl.load(row + at, mask=at < vocabulary, other=float("-inf")), at < vocabulary


@triton.jit
def summarise(
    logits: tl.tensor, requests: tl.tensor, summaries: tl.tensor, vocabulary: tl.tensor
) -> None:
    """Each program takes one chunk for one request. Weights are relative to the chunk's best."""
    request = requests + tl.program_id(0) * REQUEST_WORDS
    row = logits + tl.load(request).to(tl.int64) * vocabulary
    values, is_token = read_chunk(row, tl.program_id(1), vocabulary)
    best = tl.max(values)
    gaps = gaps_below(tl.maximum(best, -WIDEST_GAP), values)
    tempered = tl.where(is_token, tl.exp(-gaps * float_at(request + 3)), 0.0)
    place = tl.program_id(0).to(tl.int64) * tl.num_programs(1) + tl.program_id(1)
    summary = summaries + place * SUMMARY_WORDS
    tl.store(summary, best)
    tl.store(summary + 1, tl.sum(tl.exp(-gaps)))
    tl.store(summary + 2, tl.sum(tempered))


@triton.jit
def kept_weights(
    logits: tl.tensor,
    is_token: tl.tensor,
    best: tl.tensor,
    scale: tl.tensor,
    last_gap: tl.tensor,
    min_p: tl.tensor,
) -> tl.tensor:
    gaps = gaps_below(best, logits)
    weights = tl.exp(-gaps * scale)
    return tl.where(is_token & (gaps <= last_gap) & (weights >= min_p), weights, 0.0)


@triton.jit
def kept_by_chunk(
    row: tl.tensor,
    summary: tl.tensor,
    vocabulary: tl.tensor,
    best: tl.tensor,
    scale: tl.tensor,
    last_gap: tl.tensor,
    min_p: tl.tensor,
) -> tl.tensor:
    sums = tl.zeros([CHUNK], tl.float32)
    for chunk in range(tl.cdiv(vocabulary, CHUNK)):
        top = tl.load(summary + chunk * SUMMARY_WORDS)
        if kept_weights(top, True, best, scale, last_gap, min_p) > 0:
            logits, is_token = read_chunk(row, chunk, vocabulary)
            kept = tl.sum(kept_weights(logits, is_token, best, scale, last_gap, min_p))
            sums = tl.where(tl.arange(0, CHUNK) == chunk, kept, sums)
    return sums


@triton.jit
def gap_that_holds(
    wanted: tl.tensor,
    row: tl.tensor,
    vocabulary: tl.tensor,
    best: tl.tensor,
    scale: tl.tensor,
    last_gap: tl.tensor,
) -> tl.tensor:
    """The least gap up to which the weights reach `wanted`. With a scale of 0, it counts tokens.

    It bisects the bits, and moves each bound on to a token's gap. So it reads the row at most 31
    times, and only a few times where a few tokens hold most of the weight.
    """
    high = bits_of(last_gap)
    low = high * 0
    while low < high:
        middle = low + (high - low) // 2
        sums = tl.zeros([CHUNK], tl.float32)
        below = tl.zeros([CHUNK], tl.int32)
        above = tl.zeros([CHUNK], tl.int32) + high
        # It fetches ahead. Skipping chunks prevents that, which is slow on flat logits.
        for chunk in tl.range(0, tl.cdiv(vocabulary, CHUNK), num_stages=4):
            logits, is_token = read_chunk(row, chunk, vocabulary)
            gaps = gaps_below(best, logits)
            bits = bits_of(gaps)
            is_within = is_token & (bits <= middle)
            sums += tl.where(is_within, tl.exp(-gaps * scale), 0.0)
            below = tl.where(is_within, tl.maximum(below, bits), below)
            above = tl.where(bits > middle, tl.minimum(above, bits), above)
        is_enough = tl.sum(sums) >= wanted
        high = tl.where(is_enough, tl.max(below), high)
        low = tl.where(is_enough, low, tl.min(above))
    return high.to(tl.float32, bitcast=True)


@triton.jit
def pick(weights: tl.tensor, target: tl.tensor) -> tl.tensor:
    """The last entry with a weight, of those before which the sum has not passed `target`.

    Also gives what is left of the target there.
    """
    at = tl.arange(0, CHUNK)
    wide = weights.to(tl.float64)
    before = tl.cumsum(wide, 0) - wide
    first = tl.min(tl.where(weights > 0, at, CHUNK - 1))
    chosen = tl.max(tl.where((weights > 0) & (before <= target), at, first))
    return chosen, target - tl.sum(tl.where(at == chosen, before, 0.0))


@triton.jit
def first_at(values: tl.tensor, best: tl.tensor) -> tl.tensor:
    """0 if none is, as among NaN."""
    return tl.min(tl.where(values == best, tl.arange(0, CHUNK), CHUNK)) % CHUNK


@triton.jit
def sample(
    logits: tl.tensor,
    requests: tl.tensor,
    summaries: tl.tensor,
    out: tl.tensor,
    vocabulary: tl.tensor,
) -> None:
    """Each program gives one request's token, its log-probability, and the likeliest token's."""
    request = requests + tl.program_id(0) * REQUEST_WORDS
    row = logits + tl.load(request).to(tl.int64) * vocabulary
    kind = tl.load(request + 1)
    top_k = tl.load(request + 2)
    scale = float_at(request + 3)
    top_p = float_at(request + 4)
    min_p = float_at(request + 5)
    uniform = float_at(request + 6).to(tl.float64) + float_at(request + 7).to(tl.float64)

    chunks = tl.cdiv(vocabulary, CHUNK)
    summary = summaries + tl.program_id(0).to(tl.int64) * chunks * SUMMARY_WORDS
    each = summary + tl.arange(0, CHUNK) * SUMMARY_WORDS
    is_chunk = tl.arange(0, CHUNK) < chunks
    tops = tl.load(each, mask=is_chunk, other=float("-inf"))
    best = tl.max(tops)
    top_gaps = gaps_below(best, tops)
    raw = tl.sum(tl.load(each + 1, mask=is_chunk, other=0.0) * tl.exp(-top_gaps))
    masses = tl.load(each + 2, mask=is_chunk, other=0.0) * tl.exp(-top_gaps * scale)
    tempered = tl.sum(masses)

    # `raw` is NaN if the logits are not numbers.
    if (scale > 0) & (raw > 0):
        nothing = scale * 0
        last_gap = nothing + WIDEST_GAP
        if (top_k < vocabulary) | (top_p < 1) | (min_p > 0):
            kept = tempered
            if top_k < vocabulary:
                count = top_k.to(tl.float32)
                last_gap = gap_that_holds(count, row, vocabulary, best, nothing, last_gap)
                in_top_k = kept_by_chunk(row, summary, vocabulary, best, scale, last_gap, nothing)
                kept = tl.sum(in_top_k)
            if top_p < 1:
                last_gap = gap_that_holds(top_p * kept, row, vocabulary, best, scale, last_gap)
            masses = kept_by_chunk(row, summary, vocabulary, best, scale, last_gap, min_p)
        chunk, rest = pick(masses, uniform * tl.sum(masses.to(tl.float64)))
        values, is_token = read_chunk(row, chunk, vocabulary)
        place, rest = pick(kept_weights(values, is_token, best, scale, last_gap, min_p), rest)
    else:
        chunk = tl.minimum(first_at(tops, best), chunks - 1)
        values, is_token = read_chunk(row, chunk, vocabulary)
        place = first_at(values, best)
    token = tl.minimum(chunk * CHUNK + place, vocabulary - 1)

    gap = best - tl.load(row + token)
    best_logprob = -tl.log(raw)
    scaled = -gap * scale - tl.log(tl.where(kind == PROCESSED, tl.sum(masses), tempered))
    logprob = tl.where(kind == RAW, best_logprob - gap, tl.where(scale > 0, scaled, 0.0))
    result = out + tl.program_id(0) * 3
    tl.store(result, token.to(tl.float32))
    tl.store(result + 1, logprob)
    tl.store(result + 2, best_logprob)
