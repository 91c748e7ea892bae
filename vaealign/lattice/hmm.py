"""The HMM kernels. With i, k given positions, j a generated position and p the NULL probability:

    arrived[j, i] = sum_k state[j, k] move[k, i]        (state[0] = start, and no move at j = 0)
    real[j, i]    = arrived[j, i] (1 - p) emission[j, i] scale[j]
    state[j + 1]  = real[j] + state[j] p null[j] scale[j]       (NULL keeps the position)

where scale[j] makes state[j + 1] sum to one. Viterbi takes maxima for these sums. Backwards, from beta = 1:

    link[j, i] = real[j, i] beta[i]
    ahead[i]   = (1 - p) emission[j, i] scale[j] beta[i]
    beta[k]   <- sum_i move[k, i] ahead[i] + p null[j] scale[j] beta[k]

`move` is kept by diagonals, moves[W + d, k] = move[k, k + d], and vectors run along the positions. The
edge diagonals hold the weight of each jump of W or more, so they apply to running sums and a step costs
length * W. Every row has a margin of zeros on both sides, which lets a shifted load run off the sentence.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from vaealign.arrays import Array, Floats, Ints
from vaealign.compiled.jit import inlined, kernel
from vaealign.compiled.simd import LANES, load, load_first, maximum, splat, store, store_first, total

ZERO, ONE, TINY = np.float32(0), np.float32(1), np.float32(1e-30)

# Rows of the `work` array: one vector over the positions, and its running sums from either end.
_VALUES, _FROM_LEFT, _FROM_RIGHT, _BETA = range(4)


class Scratch(NamedTuple):
    """What the kernels work in, one pair at a time. Its rows start on a cache line."""

    state: Floats
    real: Floats
    scale: Floats
    moves: Floats
    flows: Floats  # like `moves`: the expected use of each move, over its probability
    work: Floats

    @classmethod
    def sized(cls, generated: int, given: int, buckets: int) -> "Scratch":
        width = _round_up(given) + 2 * _round_up(buckets // 2)
        rows = np.zeros((2 * buckets + 4 + 2 * generated + 1) * width + LANES, np.float32)
        aligned = rows[-rows.ctypes.data // 4 % LANES :][: len(rows) - LANES].reshape(-1, width)
        moves, flows, work, real, state = np.split(aligned, np.cumsum([buckets, buckets, 4, generated]))
        return cls(state, real, np.empty(generated, np.float32), moves, flows, work)


@register_jitable  # type: ignore[untyped-decorator]
def _round_up(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@inlined
def _margin(moves: Floats) -> int:
    return int(_round_up(len(moves) // 2))


@inlined
def _join(first: Any, second: Any, best: bool) -> Any:
    return maximum(first, second) if best else first + second


@inlined
def _push_edges(state: Floats, j: int, moves: Floats, size: int, work: Floats, best: bool) -> None:
    """What reaches each position by a jump of W or more, indexed by the nearest place it can leave."""
    edge, first = len(moves) // 2, _margin(moves)
    left = right = ZERO
    for step in range(size - edge):
        low, high = np.uint64(first + step), np.uint64(first + size - 1 - step)
        onward, back = state[j, low] * moves[2 * edge, low], state[j, high] * moves[0, high]
        left, right = (max(left, onward), max(right, back)) if best else (left + onward, right + back)
        work[_FROM_LEFT, low], work[_FROM_RIGHT, high] = left, right


@inlined
def _push(state: Floats, j: int, moves: Floats, size: int, work: Floats, at: int, best: bool) -> Any:
    """One vector of arrived[j]."""
    edge, width = len(moves) // 2, moves.shape[1]
    row, centre = j * width + at, edge * width + at
    onward, back = load(state, row) * load(moves, centre), splat(0)
    for d in range(1, min(edge, size)):
        onward = _join(load(state, row - d) * load(moves, centre + d * width - d), onward, best)
        back = _join(load(state, row + d) * load(moves, centre - d * width + d), back, best)
    far = _join(load(work, _FROM_LEFT * width + at - edge), load(work, _FROM_RIGHT * width + at + edge), best)
    return _join(_join(onward, back, best), far, best)


@inlined
def _pull_edges(moves: Floats, size: int, work: Floats) -> None:
    """Running sums of the values, as far as a jump of W or more can read them."""
    edge, first = len(moves) // 2, _margin(moves)
    left = right = ZERO
    for step in range(size - edge):
        low, high = np.uint64(first + step), np.uint64(first + size - 1 - step)
        left, right = left + work[_VALUES, low], right + work[_VALUES, high]
        work[_FROM_LEFT, low], work[_FROM_RIGHT, high] = left, right


@inlined
def _pull(moves: Floats, size: int, work: Floats, at: int, mass: Any, flows: Floats, counting: bool) -> Any:
    """One vector of sum_i move[k, i] values[i]. If counting, add mass[k] values[i] to the flows."""
    edge, width = len(moves) // 2, moves.shape[1]
    centre, here = edge * width + at, load(work, _VALUES * width + at)
    onward, back = load(moves, centre) * here, splat(0)
    if counting:
        store(flows, centre, load(flows, centre) + mass * here)
    for d in range(1, min(edge + 1, size)):
        right = load(work, (_VALUES if d < edge else _FROM_RIGHT) * width + at + d)
        left = load(work, (_VALUES if d < edge else _FROM_LEFT) * width + at - d)
        up, down = centre + d * width, centre - d * width
        onward, back = onward + load(moves, up) * right, back + load(moves, down) * left
        if counting:
            store(flows, up, load(flows, up) + mass * right)
            store(flows, down, load(flows, down) + mass * left)
    return onward + back


@inlined
def _clear(rows: Floats) -> None:
    for at in range(0, rows.size, LANES):
        store(rows, at, splat(0))


@kernel
def _prepare(band: Floats, start: Floats, size: int, state: Floats, moves: Floats, work: Floats) -> None:
    """Normalise one sentence's jumps into `moves`, and its start into state[0]."""
    edge, width, first = len(moves) // 2, moves.shape[1], _margin(moves)
    _clear(work)
    _clear(moves)
    weight = ZERO
    for k in range(size):
        for bucket in range(len(moves)):
            moves[bucket, np.uint64(first + k)] = band[k, bucket]
        moves[0, first + k] /= max(k - edge + 1, 1)
        moves[2 * edge, first + k] /= max(size - k - edge, 1)
        work[_VALUES, first + k] = ONE
        weight += start[k]
    _pull_edges(moves, size, work)
    for k in range(0, size, LANES):
        at = first + k
        store(state, at, load_first(start, k, size - k) / splat(weight))
        share = splat(1) / maximum(_pull(moves, size, work, at, splat(0), moves, False), splat(TINY))
        for row in range(at, moves.size, width):
            store(moves, row, load(moves, row) * share)


@kernel
def _sweep(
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
    width, first, stride = moves.shape[1], _margin(moves), emission.shape[1]
    linked, log_likelihood, product = splat(1 - null_probability), 0.0, 1.0
    for j in range(steps):
        if j:
            _push_edges(state, j, moves, size, work, best)
        idle, mass = splat(null_probability * null[j]), splat(0)
        for i in range(0, size, LANES):
            at = first + i
            before = load(state, j * width + at)
            arrived = _push(state, j, moves, size, work, at, best) if j else before
            emitted = arrived * linked * load_first(emission, j * stride + i, size - i)
            after = _join(emitted, before * idle, best)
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
    width, first, stride = moves.shape[1], _margin(moves), emission.shape[2]
    counting = len(jumps) > 0
    for pair in range(len(sizes)):
        size, steps, emit, link = sizes[pair], lengths[pair], emission[pair], links[pair]
        _prepare(band[pair], start[pair], size, state, moves, work)
        log_likelihood[pair] = _sweep(emit, null[pair], size, steps, null_probability, scratch, False)
        for at in range(first, first + size, LANES):
            store(work, _BETA * width + at, splat(1))
        if counting:
            _clear(flows)
        for j in range(steps - 1, -1, -1):
            linked = splat((1 - null_probability) * scale[j])
            idle, stayed = splat(null_probability * null[pair, j] * scale[j]), splat(0)
            for i in range(0, size, LANES):
                at, cell, left = first + i, j * stride + i, size - i
                beta = load(work, _BETA * width + at)
                store_first(link, cell, left, load(real, j * width + at) * beta)
                store(work, _VALUES * width + at, load_first(emit, cell, left) * linked * beta)
                stayed += load(state, j * width + at) * beta
            unlinked[pair, j] = total(stayed * idle)
            if j:
                _pull_edges(moves, size, work)
            for at in range(first, first + size, LANES):
                moved = load(work, _VALUES * width + at)
                if j:
                    moved = _pull(moves, size, work, at, load(state, j * width + at), flows, counting)
                store(work, _BETA * width + at, moved + idle * load(work, _BETA * width + at))
        if counting:
            for k in range(size):
                place = np.uint64(first + k)
                starts[pair, k] = state[0, place] * work[_BETA, place]
                for bucket in range(len(moves)):
                    jumps[pair, k, bucket] = flows[bucket, place] * moves[bucket, place]


@kernel
def viterbi(
    emission: Floats, null: Floats, band: Floats, start: Floats, sizes: Ints, lengths: Ints,
    null_probability: float, scratch: Scratch, path: Ints,
) -> None:  # fmt: skip
    """Write into `path` the given position of each linked word."""
    state, real, _, moves, _, work = scratch
    edge, first = len(moves) // 2, _margin(moves)
    for pair in range(len(sizes)):
        size, steps = sizes[pair], lengths[pair]
        _prepare(band[pair], start[pair], size, state, moves, work)
        _sweep(emission[pair], null[pair], size, steps, null_probability, scratch, True)
        position = 0
        for k in range(size):
            if state[steps, first + k] > state[steps, first + position]:
                position = k
        for j in range(steps - 1, -1, -1):
            if real[j, first + position] >= state[j + 1, first + position]:
                path[pair, j] = landing = position
                most = ZERO
                for k in range(size):
                    weight = state[j, first + k] * moves[min(max(landing - k, -edge), edge) + edge, first + k]
                    if weight > most:
                        position, most = k, weight
