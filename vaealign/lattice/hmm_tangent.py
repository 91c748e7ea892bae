"""The HMM's posteriors, differentiated as log emission moves along `along` and log null along `null_along`.

This is the product rule on each line of the recursion in `hmm`, with ' for a rate of change. The caller
centres the directions so that the evidence does not change, which lets `scale` be a constant.

    real'[j]      = arrived'[j] (1 - p) emission[j] scale[j] + real[j] along[j]
    state'[j + 1] = real'[j] + (state'[j] + state[j] null_along[j]) p null[j] scale[j]
    link'[j]      = real'[j] beta + real[j] beta'
    ahead'        = (1 - p) emission[j] scale[j] (beta' + beta along[j])
    beta'        <- move ahead' + p null[j] scale[j] (beta' + beta null_along[j])
"""

from vaealign.arrays import Floats, Ints
from vaealign.compiled.jit import kernel
from vaealign.compiled.simd import LANES, load, load_first, splat, store, store_first, total
from vaealign.lattice.hmm import sweep
from vaealign.lattice.moves import (
    BETA,
    VALUES,
    Scratch,
    clear,
    margin,
    prepare,
    pull,
    pull_edges,
    push,
    push_edges,
    write_jumps,
)


@kernel
def forward_backward(
    emission: Floats, null: Floats, band: Floats, start: Floats, sizes: Ints, lengths: Ints,
    null_probability: float, scratch: Scratch, rates: Scratch, along: Floats, null_along: Floats,
    links: Floats, unlinked: Floats, jumps: Floats, starts: Floats,
) -> None:  # fmt: skip
    """Fill the rates of change of a batch's posteriors. `rates` holds those of `scratch`."""
    for pair in range(len(sizes)):
        size, steps = sizes[pair], lengths[pair]
        prepare(band[pair], start[pair], size, scratch.state, scratch.moves, scratch.work)
        sweep(emission[pair], null[pair], size, steps, null_probability, scratch, False)
        inputs = emission[pair], null[pair], along[pair], null_along[pair]
        _forward(*inputs, size, steps, null_probability, scratch, rates)
        _backward(*inputs, size, steps, null_probability, scratch, rates, links[pair], unlinked[pair])
        write_jumps(rates.flows, scratch.moves, size, jumps[pair])
        first = margin(scratch.moves)
        for k in range(size):
            starts[pair, k] = scratch.state[0, first + k] * rates.work[BETA, first + k]


@kernel
def _forward(
    emission: Floats, null: Floats, along: Floats, null_along: Floats, size: int, steps: int,
    null_probability: float, scratch: Scratch, rates: Scratch,
) -> None:  # fmt: skip
    """rates.state[0] is never written, and stays zero."""
    state, real, scale, moves, _, _ = scratch
    width, first, stride = moves.shape[1], margin(moves), emission.shape[1]
    clear(rates.work)
    for j in range(steps):
        push_edges(rates.state, j, moves, size, rates.work, False)
        linked, idle = splat((1 - null_probability) * scale[j]), splat(null_probability * null[j] * scale[j])
        for i in range(0, size, LANES):
            here, cell, left = j * width + first + i, j * stride + i, size - i
            arrived = push(rates.state, j, moves, size, rates.work, first + i, False)
            emitted = arrived * linked * load_first(emission, cell, left)
            emitted += load(real, here) * load_first(along, cell, left)
            stayed = load(rates.state, here) + load(state, here) * splat(null_along[j])
            store(rates.real, here, emitted)
            store(rates.state, here + width, emitted + stayed * idle)


@kernel
def _backward(
    emission: Floats, null: Floats, along: Floats, null_along: Floats, size: int, steps: int,
    null_probability: float, scratch: Scratch, rates: Scratch, links: Floats, unlinked: Floats,
) -> None:  # fmt: skip
    state, real, scale, moves, _, work = scratch
    width, first, stride = moves.shape[1], margin(moves), emission.shape[1]
    clear(rates.work)
    clear(rates.flows)
    for at in range(first, first + size, LANES):
        store(work, BETA * width + at, splat(1))
    for j in range(steps - 1, -1, -1):
        linked, idle = splat((1 - null_probability) * scale[j]), splat(null_probability * null[j] * scale[j])
        stayed = splat(0)
        for i in range(0, size, LANES):
            at, here, cell, left = first + i, j * width + first + i, j * stride + i, size - i
            beta, beta_rate = load(work, BETA * width + at), load(rates.work, BETA * width + at)
            store_first(links, cell, left, load(rates.real, here) * beta + load(real, here) * beta_rate)
            emitted = load_first(emission, cell, left) * linked
            store(work, VALUES * width + at, emitted * beta)
            store(
                rates.work, VALUES * width + at, emitted * (beta_rate + beta * load_first(along, cell, left))
            )
            kept, kept_rate = idle * beta, idle * (beta_rate + beta * splat(null_along[j]))
            stayed += load(rates.state, here) * kept + load(state, here) * kept_rate
            store(work, BETA * width + at, kept)
            store(rates.work, BETA * width + at, kept_rate)
        unlinked[j] = total(stayed)
        # A flow is state times ahead, so each one's rate meets the other's value.
        _move_back(moves, size, j, work, rates.state, rates.flows)
        _move_back(moves, size, j, rates.work, state, rates.flows)


@kernel
def _move_back(moves: Floats, size: int, j: int, work: Floats, state: Floats, flows: Floats) -> None:
    """Add move @ values to beta, and state[j] times the values to the flows. The first word has no move."""
    width, first = moves.shape[1], margin(moves)
    pull_edges(moves, size, work)
    for at in range(first, first + size, LANES):
        moved = load(work, VALUES * width + at)
        if j:
            moved = pull(moves, size, work, at, load(state, j * width + at), flows, True)
        store(work, BETA * width + at, load(work, BETA * width + at) + moved)
