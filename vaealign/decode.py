"""From a batch's scores to its links."""

from itertools import pairwise, repeat

import numpy as np

from vaealign.arrays import Array, Floats
from vaealign.lattice.cpu import best_links, posteriors, viterbi
from vaealign.links import Links
from vaealign.scores import Scores
from vaealign.settings import DEFAULT_HEURISTIC, DEFAULT_THRESHOLD, Decoding
from vaealign.symmetrize import symmetrize


def link_posteriors(forward: Scores, reverse: Scores, direction: str) -> Floats:
    """(batch, source, target): one direction's posteriors, or the mean of both."""
    if direction == "forward":
        return posteriors(forward).links.transpose(0, 2, 1)
    links = posteriors(reverse).links
    if direction == "both":
        links += link_posteriors(forward, reverse, "forward")
        links *= 0.5
    return links


def decode(forward: Scores, reverse: Scores, decoding: Decoding) -> list[Links]:
    """Each pair's (source, target) links, sorted."""
    threshold = DEFAULT_THRESHOLD if decoding.threshold is None else decoding.threshold
    if decoding.decoder == "posterior" and decoding.direction == "both" and decoding.heuristic is None:
        return _listed(link_posteriors(forward, reverse, "both") > threshold)

    def one_way(scores: Scores) -> Array:
        """(batch, generated, given), true at each word's link."""
        path = (
            viterbi(scores)
            if decoding.decoder == "viterbi"
            else best_links(posteriors(scores).links, threshold)
        )
        return np.equal.outer(path, np.arange(scores.emission.shape[2]))

    found = []
    if decoding.direction != "reverse":
        found.append(_listed(one_way(forward).transpose(0, 2, 1)))
    if decoding.direction != "forward":
        found.append(_listed(one_way(reverse)))
    if len(found) == 1:
        return found[0]
    heuristic = decoding.heuristic or DEFAULT_HEURISTIC
    return [symmetrize(set(one), set(other), heuristic) for one, other in zip(*found)]


def _listed(linked: Array) -> list[Links]:
    """From a (batch, source, target) mask. Pairs share their tuples, as making one a link holds the GIL."""
    pairs, cells = np.divmod(np.flatnonzero(linked), linked[0].size)
    used = np.flatnonzero(linked.any(0))
    tuples = np.fromiter(map(divmod, used.tolist(), repeat(linked.shape[2])), object)
    links = tuples.take(np.searchsorted(used, cells)).tolist()
    bounds = np.searchsorted(pairs, np.arange(len(linked) + 1)).tolist()
    return [links[begin:end] for begin, end in pairwise(bounds)]
