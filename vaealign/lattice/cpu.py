"""The compiled lattice, on numpy arrays. Kernels release the GIL, so threads take a batch each."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.compiled.simd import LANES
from vaealign.lattice import hmm, hmm_tangent, ibm1
from vaealign.lattice.moves import Scratch
from vaealign.scores import Jumps, Scores

UNLINKED = -1


class Posteriors(NamedTuple):
    """Zero in the padding. Each is the log-likelihood's gradient in the logarithm of its probability."""

    log_likelihood: Array  # (batch,)
    links: Floats  # (batch, generated, given)
    unlinked: Floats  # (batch, generated)
    jumps: Jumps | None  # expected counts, if asked for


def posteriors(scores: Scores, count_jumps: bool = False) -> Posteriors:
    emission, null = _floats(scores.emission), _floats(scores.null)
    results = np.empty(len(emission)), np.zeros_like(emission), np.zeros_like(null)
    if scores.jumps is None:
        place, weights = np.empty((2, emission.shape[2] + LANES), np.float32)
        (given, generated), fixed, tension = _sizes(scores), scores.null_probability, float(scores.tension)
        idle = 1 / (given + 1) if fixed is None else np.full(len(given), fixed)
        ibm1.posteriors(emission, null, given, generated, idle, tension, place, weights, *results)
        return Posteriors(*results, None)
    counted = len(emission) if count_jumps else 0
    jumps = Jumps(*(np.zeros((counted, *part.shape[1:]), np.float32) for part in scores.jumps))
    hmm.forward_backward(*_hmm_arguments(scores, scores.jumps), *results, *jumps)
    return Posteriors(*results, jumps if count_jumps else None)


def posterior_gradient(scores: Scores, found: Posteriors, weights: Floats) -> Posteriors:
    """The gradient of sum(weights * found.links), in the same logarithms as the posteriors are.

    The log-likelihood's Hessian is symmetric, so this is also how fast each part of `found` changes as
    the log emissions move along `weights`.
    """
    # A word's choices can all move by the same amount for free. Centred, they leave the evidence as it is.
    mean = np.einsum("bji,bji->bj", found.links, weights)
    along, null_along = _floats(weights - mean[..., None]), _floats(-mean)
    if scores.jumps is None:
        return Posteriors(mean.sum(1), found.links * along, found.unlinked * null_along, None)
    links, unlinked = np.zeros_like(found.links), np.zeros_like(found.unlinked)
    jumps = Jumps(*(np.zeros(part.shape, np.float32) for part in scores.jumps))
    arguments, rates = _hmm_arguments(scores, scores.jumps), _scratch(scores, scores.jumps)
    hmm_tangent.forward_backward(*arguments, rates, along, null_along, links, unlinked, *jumps)
    return Posteriors(mean.sum(1), links, unlinked, jumps)


def viterbi(scores: Scores) -> Ints:
    """(batch, generated): the given position of each word on the likeliest path, or UNLINKED."""
    if scores.jumps is None:
        found = posteriors(scores)
        return best_links(found.links, found.unlinked)
    path = np.full(scores.null.shape, UNLINKED, np.int32)
    hmm.viterbi(*_hmm_arguments(scores, scores.jumps), path)
    return path


def best_links(links: Floats, to_beat: Floats | float) -> Ints:
    """(batch, generated): each word's likeliest link if its posterior exceeds `to_beat`, or UNLINKED."""
    best = links.argmax(2)
    posterior = np.take_along_axis(links, best[..., None], 2)[..., 0]
    return np.where(posterior > to_beat, best, UNLINKED).astype(np.int32)


def _floats(array: Array) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def _sizes(scores: Scores) -> tuple[Ints, Ints]:
    """The kernels do not check their indices, so the lengths are checked here."""
    batch, generated, given = scores.emission.shape
    for lengths, limit in ((scores.given_lengths, given), (scores.generated_lengths, generated)):
        if len(lengths) != batch or lengths.min() < 1 or lengths.max() > limit:
            raise ValueError("each sentence needs a length between 1 and the width of its batch")
    lengths = np.array([scores.given_lengths, scores.generated_lengths], np.int32)
    return lengths[0], lengths[1]


def _scratch(scores: Scores, jumps: Jumps) -> Scratch:
    _, generated, given = scores.emission.shape
    return Scratch.sized(generated, given, jumps.band.shape[2])


def _hmm_arguments(
    scores: Scores, jumps: Jumps
) -> tuple[Floats, Floats, Floats, Floats, Ints, Ints, float, Scratch]:
    if scores.null_probability is None:
        raise ValueError("the HMM needs a NULL probability")
    emission, null, band, start = map(_floats, (scores.emission, scores.null, *jumps))
    idle = float(scores.null_probability)
    return emission, null, band, start, *_sizes(scores), idle, _scratch(scores, jumps)
