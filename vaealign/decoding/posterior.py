"""From a batch's scores to its links."""

from functools import reduce

import numpy as np

from vaealign.arrays import Array, Floats
from vaealign.corpus.token_map import TokenMap, TokenMaps, best_words, over_tokens
from vaealign.decoding.masks import as_block, as_mask
from vaealign.lattice.scores import Scores
from vaealign.lattice.solve import Lattice
from vaealign.settings import DEFAULT_HEURISTIC, DEFAULT_THRESHOLD, ORDERS, Decoding
from vaealign.symmetrize import symmetrize_block


def link_posteriors(forward: Lattice, reverse: Lattice, direction: str) -> Floats:
    """Return one direction's posteriors, or the mean of both, as (batch, source word, target word)."""
    links = forward.posteriors.links.mT if direction == "forward" else reverse.posteriors.links
    if direction == "both":
        links = links + forward.posteriors.links.mT
        links *= 0.5
    return by_word(links, forward.scores, reverse.scores)


def by_word(links: Array, forward: Scores, reverse: Scores) -> Array:
    """Give two words the most that `links` (batch, source, target) has for any two of their pieces."""
    if forward.word_sizes is None or reverse.word_sizes is None:
        return links
    pairs = np.arange(len(links))[:, None]
    for sizes in (forward.word_sizes, reverse.word_sizes):
        last = sizes.cumsum(1) - 1
        pieces = (links[pairs, last - back * (back < sizes)] for back in range(sizes.max()))
        links = (reduce(np.maximum, pieces) * (sizes > 0)[..., None]).transpose(0, 2, 1)
    return links


def decode(forward: Lattice, reverse: Lattice, decoding: Decoding, maps: TokenMaps) -> Array:
    """Return a (batch, source, target) mask of the links between tokens."""
    threshold = DEFAULT_THRESHOLD if decoding.threshold is None else decoding.threshold
    threshold += threshold == 1  # rounding can lift a posterior a little above 1
    if decoding.decoder != "viterbi" and decoding.direction == "both" and decoding.heuristic is None:
        return over_tokens(link_posteriors(forward, reverse, "both") > threshold, maps)

    def one_way(lattice: Lattice, opposite: Lattice, given: TokenMap, generated: TokenMap) -> Array:
        """Return a (batch, given, generated) mask of tokens, with the link of each token's surest word."""
        scores, posteriors = lattice.scores, lattice.posteriors.links
        if not threshold and scores.word_sizes is None:  # then every token must keep a link
            posteriors *= given.counted[:, None]
        # IBM-1 splits a posterior evenly between two uses of a word, so the default threshold drops both.
        classic = decoding.decoder == "viterbi" or (scores.jumps is None and decoding.threshold is None)
        path = lattice.viterbi() if classic else lattice.best_links(threshold)
        pairs, position = np.argwhere(path >= 0).T
        partner = path[pairs, position]
        strength = 1 + posteriors[pairs, position, partner]
        partner, word = _word_at(scores, pairs, partner), _word_at(opposite.scores, pairs, position)
        counted, confidence = given.counted[pairs, partner], np.zeros_like(generated.counted, np.float32)
        np.maximum.at(confidence.ravel(), pairs * confidence.shape[1] + word, strength * counted)
        best_words(confidence, generated.ranges, kept := np.zeros(confidence.shape, np.bool_))
        linked = np.zeros((*given.ranges.shape[:2], generated.ranges.shape[1]), np.bool_)
        linked[pairs, partner, word] = kept[pairs, word]
        return over_tokens(linked, (given, generated))

    found = []
    if decoding.direction != "reverse":
        found.append(one_way(forward, reverse, *maps))
    if decoding.direction != "forward":
        found.append(one_way(reverse, forward, maps[1], maps[0]).mT)
    if len(found) == 1:
        return found[0]
    heuristic, order = decoding.heuristic or DEFAULT_HEURISTIC, decoding.order or ORDERS[0]
    return as_mask(symmetrize_block(as_block(found[0]), as_block(found[1]), heuristic, order), found[0].shape)


def _word_at(scores: Scores, pairs: Array, positions: Array) -> Array:
    """Return the words at some given positions, which may be pieces."""
    if scores.word_sizes is None:
        return positions
    return np.asarray((scores.word_sizes.cumsum(1)[pairs] <= positions[:, None]).sum(1))
