"""The compiled lattice, on numpy arrays. Kernels release the GIL, so threads take a batch each."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Anywhere, Floats, Ints, on_host
from vaealign.compiled.simd import LANES
from vaealign.lattice import hmm, hmm_tangent, ibm1
from vaealign.lattice.moves import Scratch
from vaealign.scores import Jumps, Scores

UNLINKED = -1


class Posteriors(NamedTuple):
    """Zero in the padding. Each is the log-likelihood's gradient in the logarithm of its probability."""

    log_likelihood: Anywhere  # (batch,)
    links: Anywhere  # (batch, generated, given)
    unlinked: Anywhere  # (batch, generated)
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


def hmm_rates(scores: Scores, along: Floats, null_along: Floats) -> Posteriors:
    """How fast the posteriors change as the log scores move in these centred directions."""
    assert scores.jumps is not None
    along, null_along = _floats(along), _floats(null_along)
    links, unlinked = np.zeros_like(along), np.zeros_like(null_along)
    jumps = Jumps(*(np.zeros(part.shape, np.float32) for part in scores.jumps))
    arguments, rates = _hmm_arguments(scores, scores.jumps), _scratch(scores, scores.jumps)
    hmm_tangent.forward_backward(*arguments, rates, along, null_along, links, unlinked, *jumps)
    return Posteriors(np.zeros(len(links)), links, unlinked, jumps)


def hmm_viterbi(scores: Scores) -> Ints:
    """(batch, generated): the given position of each word on the likeliest path, or UNLINKED."""
    assert scores.jumps is not None
    path = np.full(scores.null.shape, UNLINKED, np.int32)
    hmm.viterbi(*_hmm_arguments(scores, scores.jumps), path)
    return path


def _floats(array: Anywhere) -> Floats:
    return np.ascontiguousarray(on_host(array), np.float32)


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
