"""The HMM kernels. With i, k given positions, j a generated position and p the NULL probability:

    arrived[j, i] = sum_k state[j, k] move[k, i]        (state[0] = start, and no move at j = 0)
    real[j, i]    = arrived[j, i] (1 - p) emission[j, i] scale[j]
    state[j + 1]  = real[j] + state[j] p null[j] scale[j]       (NULL keeps the position)

where scale[j] makes state[j + 1] sum to one. Viterbi takes maxima for these sums. Backwards, from beta = 1:

    link[j, i] = real[j, i] beta[i]
    ahead[i]   = (1 - p) emission[j, i] scale[j] beta[i]
    beta[k]   <- sum_i move[k, i] ahead[i] + p null[j] scale[j] beta[k]
"""

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.compiled.jit import inlined, kernel
from vaealign.compiled.simd import LANES, load, load_first, splat, store, store_first, total
from vaealign.lattice.moves import (
    BETA,
    ONE,
    TINY,
    VALUES,
    Scratch,
    clear,
    join,
    margin,
    prepare,
    pull,
    pull_edges,
    push,
    push_edges,
    trace_back,
    write_jumps,
)

_trace_back = inlined(trace_back)


@kernel
def sweep(
    emission: Floats,
    null: Floats,
    size: int,
    steps: int,
    null_probability: float,
    scratch: Scratch,
    best: bool,
) -> float:
    """The forward pass over one pair. Returns its log-likelihood, which means nothing if `best`.

    Callers pass `best` as a constant, for which numba compiles a version without the tests of it.
    """
    state, real, scale, moves, _, work = scratch
    width, first, stride = moves.shape[1], margin(moves), emission.shape[1]
    linked, log_likelihood, product = splat(1 - null_probability), 0.0, 1.0
    for j in range(steps):
        if j:
            push_edges(state, j, moves, size, work, best)
        idle, mass = splat(null_probability * null[j]), splat(0)
        for i in range(0, size, LANES):
            at = first + i
            before = load(state, j * width + at)
            arrived = push(state, j, moves, size, work, at, best) if j else before
            emitted = arrived * linked * load_first(emission, j * stride + i, size - i)
            after = join(emitted, before * idle, best)
            store(real, j * width + at, emitted)
            store(state, (j + 1) * width + at, after)
            mass += after
        evidence = max(total(mass), TINY)
        scale[j] = ONE / evidence
        for at in range(j * width + first, j * width + first + size, LANES):
            store(state, at + width, load(state, at + width) * splat(scale[j]))
            store(real, at, load(real, at) * splat(scale[j]))
        product *= float(evidence)
        if not 1e-200 < product < 1e200:
            log_likelihood, product = log_likelihood + np.log(product), 1.0
    return float(log_likelihood + np.log(product))


@kernel
def forward_backward(
    emission: Floats, null: Floats, band: Floats, start: Floats, sizes: Ints, lengths: Ints,
    null_probability: float, scratch: Scratch, log_likelihood: Array, links: Floats, unlinked: Floats,
    jumps: Floats, starts: Floats,
) -> None:  # fmt: skip
    """Fill the posteriors of a batch; those of jumps only if `jumps` is not empty."""
    state, real, scale, moves, flows, work = scratch
    width, first, stride = moves.shape[1], margin(moves), emission.shape[2]
    counting = len(jumps) > 0
    for pair in range(len(sizes)):
        size, steps, emit, link = sizes[pair], lengths[pair], emission[pair], links[pair]
        prepare(band[pair], start[pair], size, state, moves, work)
        log_likelihood[pair] = sweep(emit, null[pair], size, steps, null_probability, scratch, False)
        for at in range(first, first + size, LANES):
            store(work, BETA * width + at, splat(1))
        if counting:
            clear(flows)
        for j in range(steps - 1, -1, -1):
            linked = splat((1 - null_probability) * scale[j])
            idle, stayed = splat(null_probability * null[pair, j] * scale[j]), splat(0)
            for i in range(0, size, LANES):
                at, cell, left = first + i, j * stride + i, size - i
                beta = load(work, BETA * width + at)
                store_first(link, cell, left, load(real, j * width + at) * beta)
                store(work, VALUES * width + at, load_first(emit, cell, left) * linked * beta)
                stayed += load(state, j * width + at) * beta
            unlinked[pair, j] = total(stayed * idle)
            if j:
                pull_edges(moves, size, work)
            for at in range(first, first + size, LANES):
                moved = load(work, VALUES * width + at)
                if j:
                    moved = pull(moves, size, work, at, load(state, j * width + at), flows, counting)
                store(work, BETA * width + at, moved + idle * load(work, BETA * width + at))
        if counting:
            write_jumps(flows, moves, size, jumps[pair])
            for k in range(size):
                starts[pair, k] = state[0, first + k] * work[BETA, first + k]


@kernel
def viterbi(
    emission: Floats, null: Floats, band: Floats, start: Floats, sizes: Ints, lengths: Ints,
    null_probability: float, scratch: Scratch, path: Ints,
) -> None:  # fmt: skip
    """Write into `path` the given position of each linked word."""
    state, real, _, moves, _, work = scratch
    edge, width, first = len(moves) // 2, moves.shape[1], margin(moves)
    for pair in range(len(sizes)):
        size, steps = sizes[pair], lengths[pair]
        prepare(band[pair], start[pair], size, state, moves, work)
        sweep(emission[pair], null[pair], size, steps, null_probability, scratch, True)
        _trace_back(
            state, real, moves.ravel(), edge * width + first, width, edge, first, size, steps, path[pair]
        )
