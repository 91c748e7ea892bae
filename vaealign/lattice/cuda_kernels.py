"""The lattice for a GPU: a block for each pair, whose threads share out the given positions.

`hmm` and `ibm1` state the recursions. Everything is in one file, as numba's cache and simulator need.

The HMM's working rows lie end to end in `work`, which is shared memory unless the sentences are too long:
the rows named below, the transitions by diagonals, and the flows. Only its own thread writes a
position, and a barrier comes before any other thread reads it.

`forward_backward` also runs on complex numbers. If the scores' imaginary parts are a tiny step in some
direction, the results' are their derivatives along it, which is the gradient through the posteriors.
"""

import math
from collections.abc import Callable
from typing import Any

from numba import cuda
from numpy import float32

from vaealign.arrays import Array, Floats, Ints
from vaealign.lattice.transitions import ONE, TINY, ZERO, trace_back
from vaealign.runtime.jit import cached

_VALUES, _BETA, _SUMS, _FROM_LEFT, _FROM_RIGHT, _SPARE_LEFT, _SPARE_RIGHT, _BAND = range(8)

_Pair = tuple[Array, Array, int, int, int, Any, Array, Array]  # what both passes read and write

_kernel = cached(cuda.jit)
_device: Callable[[Callable[..., Any]], Callable[..., Any]] = cuda.jit(device=True)
_trace_back = _device(trace_back)


def work_rows(buckets: int, counting: bool) -> int:
    """Count the working rows. Each is as wide as the longest sentence, or as the block if that is wider."""
    return _BAND + buckets * (1 + counting)


@_device
def _join(first: Any, second: Any, best: bool) -> Any:
    if best:
        return first if first.real > second.real else second
    return first + second


@_device
def _total(work: Array, width: int, mine: Any) -> Any:
    """Return the sum of every thread's value. The number of threads is a power of two."""
    at, step = _SUMS * width + cuda.threadIdx.x, cuda.blockDim.x // 2
    work[at] = mine
    cuda.syncthreads()
    while step:
        if cuda.threadIdx.x < step:
            work[at] += work[at + step]
        step //= 2
        cuda.syncthreads()
    result = work[_SUMS * width]
    cuda.syncthreads()
    return result


@_device
def _running_sums(work: Array, width: int, size: int, edge: int, best: bool) -> int:
    """Sum the two edge rows, each from its own end, as far as a jump of W or more can read them.

    Returns where the left one starts; the right one is a row on. Either way, all threads have met.
    """
    rows, spare, step = _FROM_LEFT * width, _SPARE_LEFT * width, 1
    cuda.syncthreads()
    while step < size - edge:
        for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
            left, right = work[rows + k], work[rows + width + k]
            work[spare + k] = _join(left, work[rows + k - step], best) if k >= step else left
            further = k + step < size
            work[spare + width + k] = _join(right, work[rows + width + k + step], best) if further else right
        rows, spare, step = spare, rows, 2 * step
        cuda.syncthreads()
    return rows


@_device
def _prepare(band: Floats, start: Floats, size: int, alpha: Array, work: Array, width: int) -> None:
    """Normalise the jumps into the transitions, and the start into alpha[0]."""
    edge, weight = band.shape[1] // 2, ZERO
    for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
        possible = ZERO
        for bucket in range(max(edge - k, 0), min(edge + size - k, 2 * edge + 1)):
            possible += band[k, bucket]
        share = ONE / max(possible, TINY)
        for bucket in range(2 * edge + 1):
            landing = k + bucket - edge
            sharers = landing + 1 if bucket == 0 else size - landing if bucket == 2 * edge else 1
            move = band[k, bucket] * share / float32(sharers) if 0 <= landing < size else ZERO
            work[(_BAND + bucket) * width + k] = move
        weight += start[k]
    share = ONE / _total(work, width, weight).real
    for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
        alpha[0, k] = start[k] * share


@_device
def _sweep(pair: _Pair, scale: Floats, work: Array, width: int, best: bool) -> float:
    """Run the forward pass, and return the log-likelihood, which means nothing if `best`."""
    emission, null, size, steps, edge, null_probability, alpha, real = pair
    values, centre, log_likelihood = _VALUES * width, (_BAND + edge) * width, 0.0
    for j in range(steps):
        for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
            work[values + k] = before = alpha[j, k]
            work[_FROM_LEFT * width + k] = before * work[centre + edge * width + k].real
            work[_FROM_RIGHT * width + k] = before * work[centre - edge * width + k].real
        far = _running_sums(work, width, size, edge, best)
        p_null, mass = null_probability * null[j], ZERO
        for i in range(cuda.threadIdx.x, size, cuda.blockDim.x):
            arrived = before = work[values + i]
            if j:
                arrived = work[far + i - edge] if i >= edge else ZERO
                if i + edge < size:
                    arrived = _join(arrived, work[far + width + i + edge], best)
                for k in range(max(i - edge + 1, 0), min(i + edge, size)):
                    arrived = _join(arrived, work[values + k] * work[centre + (i - k) * width + k].real, best)
            real[j, i] = emitted = arrived * (ONE - null_probability) * emission[j, i]
            alpha[j + 1, i] = after = _join(emitted, before * p_null, best)
            mass += after.real
        evidence = max(_total(work, width, mass).real, TINY)
        for i in range(cuda.threadIdx.x, size, cuda.blockDim.x):
            alpha[j + 1, i] *= ONE / evidence
            real[j, i] *= ONE / evidence
        if cuda.threadIdx.x == 0:
            scale[j] = ONE / evidence
        log_likelihood += math.log(evidence)
    cuda.syncthreads()
    return log_likelihood


@_device
def _sweep_back(pair: _Pair, unlinked: Array, scale: Floats, work: Array, width: int, counting: bool) -> None:
    """Run the backward pass. `links` comes in as the forward pass's `real`, and the flows must be zero."""
    emission, null, size, steps, edge, null_probability, alpha, links = pair
    values, centre, to_flows = _VALUES * width, (_BAND + edge) * width, (2 * edge + 1) * width
    for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
        work[_BETA * width + k] = ONE
    for j in range(steps - 1, -1, -1):
        linked, p_null = (ONE - null_probability) * scale[j], null_probability * null[j] * scale[j]
        stayed = ZERO
        for i in range(cuda.threadIdx.x, size, cuda.blockDim.x):
            beta = work[_BETA * width + i]
            links[j, i] *= beta
            ahead = emission[j, i] * linked * beta
            work[values + i] = work[_FROM_LEFT * width + i] = work[_FROM_RIGHT * width + i] = ahead
            stayed += alpha[j, i] * beta
        far = _running_sums(work, width, size, edge, False)
        for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
            moved, before = work[values + k], alpha[j, k]
            if j:
                moved = ZERO
                for i in range(max(k - edge, 0), min(k + edge + 1, size)):
                    ahead = work[(far if i == k - edge else far + width if i == k + edge else values) + i]
                    move = centre + (i - k) * width + k
                    moved += ahead * work[move].real
                    if counting:
                        work[move + to_flows] += before * ahead
            work[_BETA * width + k] = moved + p_null * work[_BETA * width + k]
        stayed = _total(work, width, stayed)
        if cuda.threadIdx.x == 0:
            unlinked[j] = stayed * p_null


@_device
def _length(lengths: Ints, room: int) -> Any:
    """Read this block's length and clamp it. Checking it beforehand would make the host wait for the GPU."""
    return min(max(lengths[cuda.blockIdx.x], 1), room)


@_kernel
def forward_backward(
    emission: Array,
    null: Array,
    band: Floats,
    start: Floats,
    sizes: Ints,
    lengths: Ints,
    null_probability: Any,
    alphas: Array,
    scales: Floats,
    overflow: Array,
    log_likelihood: Array,
    links: Array,
    unlinked: Array,
    jumps: Array,
    starts: Array,
    counting: bool,
) -> None:
    """Fill the posteriors; those of jumps only if `counting`. `overflow` replaces shared memory if wide."""
    pair, buckets, width = cuda.blockIdx.x, band.shape[2], max(emission.shape[2], cuda.blockDim.x)
    size, steps = _length(sizes, emission.shape[2]), _length(lengths, emission.shape[1])
    shared = cuda.shared.array(0, emission.dtype)
    work, alpha, flows = overflow[pair] if overflow.shape[1] > 1 else shared, alphas[pair], _BAND + buckets
    _prepare(band[pair], start[pair], size, alpha, work, width)
    for k in range(cuda.threadIdx.x, size, cuda.blockDim.x):
        for bucket in range(buckets if counting else 0):
            work[(flows + bucket) * width + k] = ZERO
    inputs = emission[pair], null[pair], size, steps, buckets // 2, null_probability, alpha, links[pair]
    evidence = _sweep(inputs, scales[pair], work, width, False)
    _sweep_back(inputs, unlinked[pair], scales[pair], work, width, counting)
    if cuda.threadIdx.x == 0:
        log_likelihood[pair] = evidence
    for k in range(cuda.threadIdx.x, size if counting else 0, cuda.blockDim.x):
        starts[pair, k] = alpha[0, k] * work[_BETA * width + k]
        for bucket in range(buckets):
            move = work[(_BAND + bucket) * width + k].real
            jumps[pair, k, bucket] = work[(flows + bucket) * width + k] * move


@_kernel
def viterbi(
    emission: Floats,
    null: Floats,
    band: Floats,
    start: Floats,
    sizes: Ints,
    lengths: Ints,
    null_probability: Any,
    alphas: Floats,
    scales: Floats,
    overflow: Floats,
    reals: Floats,
    path: Ints,
) -> None:
    """Write into `path` the given position of each linked word."""
    pair, edge, width = cuda.blockIdx.x, band.shape[2] // 2, max(emission.shape[2], cuda.blockDim.x)
    size, steps = _length(sizes, emission.shape[2]), _length(lengths, emission.shape[1])
    shared = cuda.shared.array(0, emission.dtype)
    work, alpha, real = overflow[pair] if overflow.shape[1] > 1 else shared, alphas[pair], reals[pair]
    _prepare(band[pair], start[pair], size, alpha, work, width)
    inputs = emission[pair], null[pair], size, steps, edge, null_probability, alpha, real
    _sweep(inputs, scales[pair], work, width, True)
    if cuda.threadIdx.x == 0:
        _trace_back(alpha, real, work, ((_BAND + edge) * width, width, edge, 0), size, steps, path[pair])


@_kernel
def ibm1(
    emission: Floats,
    null: Floats,
    sizes: Ints,
    lengths: Ints,
    null_probabilities: Floats,
    tension: Any,
    log_evidence: Floats,
    links: Floats,
    unlinked: Floats,
) -> None:
    """Fill IBM-1's posteriors. Its words are independent, so threads share out the generated positions."""
    pair = cuda.blockIdx.x
    size, steps = _length(sizes, emission.shape[2]), _length(lengths, emission.shape[1])
    for j in range(cuda.threadIdx.x, steps, cuda.blockDim.x):
        priors = linked = ZERO
        for i in range(size):
            distance = float32((2 * i + 1) * steps - (2 * j + 1) * size) / float32(2 * size * steps)
            prior = math.exp(-tension * abs(distance))
            links[pair, j, i] = weight = prior * emission[pair, j, i]
            priors, linked = priors + prior, linked + weight
        share, p_null = (ONE - null_probabilities[pair]) / priors, null_probabilities[pair] * null[pair, j]
        evidence = max(share * linked + p_null, TINY)
        for i in range(size):
            links[pair, j, i] *= share / evidence
        unlinked[pair, j], log_evidence[pair, j] = p_null / evidence, math.log(evidence)
