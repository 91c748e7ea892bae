"""The HMM's transition matrix, and its products with a vector over the positions.

`move` is kept by diagonals, transitions[W + d, k] = move[k, k + d], and vectors run along the positions. The
edge diagonals hold the weight of each jump of W or more, so they apply to running sums and a product costs
length * W. Every row has a margin of zeros on both sides, which lets a shifted load run off the sentence.
"""

from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from vaealign.arrays import Floats, Ints
from vaealign.runtime.jit import inlined, kernel
from vaealign.runtime.simd import LANES, load, load_first, maximum, splat, store

ZERO, ONE, TINY = np.float32(0), np.float32(1), np.float32(1e-30)

# Rows of the `work` array: one vector over the positions, its running sums from either end, and beta.
VALUES, _FROM_LEFT, _FROM_RIGHT, BETA = range(4)


class Scratch(NamedTuple):
    """What the kernels work in, one pair at a time. Its rows start on a cache line."""

    alpha: Floats
    real: Floats
    scale: Floats
    transitions: Floats
    flows: Floats  # like `transitions`: the expected use of each move, over its probability
    work: Floats

    @classmethod
    def sized(cls, generated: int, given: int, buckets: int) -> Scratch:
        width = _round_up(given) + 2 * _round_up(buckets // 2)
        rows = np.zeros((2 * buckets + 4 + 2 * generated + 1) * width + LANES, np.float32)
        aligned = rows[-rows.ctypes.data // 4 % LANES :][: len(rows) - LANES].reshape(-1, width)
        ends = accumulate([0, buckets, buckets, 4, generated, generated + 1])
        transitions, flows, work, real, alpha = (aligned[begin:end] for begin, end in pairwise(ends))
        return cls(alpha, real, np.empty(generated, np.float32), transitions, flows, work)


@register_jitable  # type: ignore[untyped-decorator]
def _round_up(size: int) -> int:
    return (size + LANES - 1) // LANES * LANES


@inlined
def margin(transitions: Floats) -> int:
    return int(_round_up(len(transitions) // 2))


@inlined
def join(first: Any, second: Any, best: bool) -> Any:
    return maximum(first, second) if best else first + second


@inlined
def push_edges(alpha: Floats, j: int, transitions: Floats, size: int, work: Floats, best: bool) -> None:
    """Sum what reaches each position by a jump of W or more, indexed by the nearest place it can leave."""
    edge, first = len(transitions) // 2, margin(transitions)
    left = right = ZERO
    for step in range(size - edge):
        low, high = np.uint64(first + step), np.uint64(first + size - 1 - step)
        onward, back = alpha[j, low] * transitions[2 * edge, low], alpha[j, high] * transitions[0, high]
        left, right = (max(left, onward), max(right, back)) if best else (left + onward, right + back)
        work[_FROM_LEFT, low], work[_FROM_RIGHT, high] = left, right


@inlined
def push(alpha: Floats, j: int, transitions: Floats, size: int, work: Floats, at: int, best: bool) -> Any:
    """Return one vector of arrived[j]."""
    edge, width = len(transitions) // 2, transitions.shape[1]
    row, centre = j * width + at, edge * width + at
    onward, back = load(alpha, row) * load(transitions, centre), splat(0)
    for d in range(1, min(edge, size)):
        onward = join(load(alpha, row - d) * load(transitions, centre + d * width - d), onward, best)
        back = join(load(alpha, row + d) * load(transitions, centre - d * width + d), back, best)
    far = join(load(work, _FROM_LEFT * width + at - edge), load(work, _FROM_RIGHT * width + at + edge), best)
    return join(join(onward, back, best), far, best)


@inlined
def pull_edges(transitions: Floats, size: int, work: Floats) -> None:
    """Write running sums of the values, as far as a jump of W or more can read them."""
    edge, first = len(transitions) // 2, margin(transitions)
    left = right = ZERO
    for step in range(size - edge):
        low, high = np.uint64(first + step), np.uint64(first + size - 1 - step)
        left, right = left + work[VALUES, low], right + work[VALUES, high]
        work[_FROM_LEFT, low], work[_FROM_RIGHT, high] = left, right


@inlined
def pull(
    transitions: Floats, size: int, work: Floats, at: int, mass: Any, flows: Floats, counting: bool
) -> Any:
    """Return one vector of sum_i move[k, i] values[i]. If counting, add mass[k] values[i] to the flows."""
    edge, width = len(transitions) // 2, transitions.shape[1]
    centre, here = edge * width + at, load(work, VALUES * width + at)
    onward, back = load(transitions, centre) * here, splat(0)
    if counting:
        store(flows, centre, load(flows, centre) + mass * here)
    for d in range(1, min(edge + 1, size)):
        right = load(work, (VALUES if d < edge else _FROM_RIGHT) * width + at + d)
        left = load(work, (VALUES if d < edge else _FROM_LEFT) * width + at - d)
        up, down = centre + d * width, centre - d * width
        onward, back = onward + load(transitions, up) * right, back + load(transitions, down) * left
        if counting:
            store(flows, up, load(flows, up) + mass * right)
            store(flows, down, load(flows, down) + mass * left)
    return onward + back


@inlined
def clear(rows: Floats) -> None:
    for at in range(0, rows.size, LANES):
        store(rows, at, splat(0))


@kernel
def prepare(band: Floats, start: Floats, size: int, alpha: Floats, transitions: Floats, work: Floats) -> None:
    """Normalise one sentence's jumps into `transitions`, and its start into alpha[0]."""
    edge, width, first = len(transitions) // 2, transitions.shape[1], margin(transitions)
    clear(work)
    clear(transitions)
    weight = ZERO
    for k in range(size):
        for bucket in range(len(transitions)):
            transitions[bucket, np.uint64(first + k)] = band[k, bucket]
        transitions[0, first + k] /= max(k - edge + 1, 1)
        transitions[2 * edge, first + k] /= max(size - k - edge, 1)
        work[VALUES, first + k] = ONE
        weight += start[k]
    pull_edges(transitions, size, work)
    for k in range(0, size, LANES):
        at = first + k
        store(alpha, at, load_first(start, k, size - k) / splat(weight))
        possible = pull(transitions, size, work, at, splat(0), transitions, False)
        share = splat(1) / maximum(possible, splat(TINY))
        for row in range(at, transitions.size, width):
            store(transitions, row, load(transitions, row) * share)


@inlined
def write_jumps(flows: Floats, transitions: Floats, size: int, jumps: Floats) -> None:
    """Turn one sentence's flows into expected counts, laid out as its band is."""
    for k in range(size):
        place = np.uint64(margin(transitions) + k)
        for bucket in range(len(transitions)):
            jumps[k, bucket] = flows[bucket, place] * transitions[bucket, place]


def trace_back(
    alpha: Floats, real: Floats, transitions: Floats, layout: Any, size: int, steps: int, path: Ints
) -> None:
    """Follow the likeliest path backwards. Each device compiles this."""
    centre, width, edge, first = layout  # `transitions` is flat, with move[0, 0] at `centre`
    position = 0
    for k in range(size):
        if alpha[steps, first + k] > alpha[steps, first + position]:
            position = k
    for j in range(steps - 1, -1, -1):
        if real[j, first + position] >= alpha[j + 1, first + position]:
            path[j] = landing = position
            most = ZERO
            for k in range(size):
                jump = min(max(landing - k, -edge), edge)
                weight = alpha[j, first + k] * transitions[centre + jump * width + k]
                if weight > most:
                    position, most = k, weight
