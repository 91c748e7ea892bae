"""Alignments of one pair that grow a link at a time, with the totals that make any link's gains cheap.

Kernels keep several in the slots of one `Alignments`. `link` indexes `links`, the pair's candidates.
"""

from typing import Any, NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.decoding.loglinear import features
from vaealign.decoding.loglinear.candidates import Candidates
from vaealign.decoding.loglinear.features import FEATURES, OF_A_LINK, OF_TWO_LINKS, Word
from vaealign.runtime.jit import inlined, kernel

# A tuple, so that its length is part of a kernel's type, and a cached kernel cannot lack a new feature.
Weights = tuple[float, ...]

# Slots. They are not plain ints, for each of which numba would compile a kernel again.
EMPTY: Any = np.int64(-1)
FIRST_SLOT: Any = np.int64(0)
_FERTILITY, _FIRST, _LAST = range(3)


class Alignments(NamedTuple):
    linked: Array  # (slot, link)
    pairings: Floats  # (slot, link, feature of two links): each candidate's gains with the links made
    words: Ints  # (slot, side, position, 3): fertility, first and last partner
    largest: Ints  # (slot, side): fertility

    @classmethod
    def sized(cls, slots: int, candidates: Candidates) -> Alignments:
        links = candidates.sizes.max(initial=0)
        length = 1 + max(candidates.links[side].max(initial=0) for side in ("source", "target"))
        return cls(
            np.zeros((slots, links), np.bool_),
            np.zeros((slots, links, OF_TWO_LINKS), np.float32),
            np.zeros((slots, 2, length, 3), np.int32),
            np.zeros((slots, 2), np.int32),
        )


@kernel
def restart(made: Alignments, slot: int, links: Array, parent: int) -> None:
    """Make a slot a copy of `parent`, or empty if that is EMPTY."""
    kept, parent = parent != EMPTY, max(parent, 0)
    for link in range(len(links)):
        made.linked[slot, link] = kept and made.linked[parent, link]
        for k in range(OF_TWO_LINKS):
            made.pairings[slot, link, k] = kept * made.pairings[parent, link, k]
    for side in range(2):
        made.largest[slot, side] = kept * made.largest[parent, side]
        for position in range(made.words.shape[2]):
            for k in range(3):
                made.words[slot, side, position, k] = kept * made.words[parent, side, position, k]


@kernel
def add(made: Alignments, slot: int, links: Array, link: int) -> None:
    ends = links[link].source, links[link].target
    made.linked[slot, link] = True
    for side in range(2):
        word, partner = made.words[slot, side, ends[side]], ends[1 - side]
        word[_FIRST] = min(word[_FIRST], partner) if word[_FERTILITY] else partner
        word[_LAST] = max(word[_LAST], partner)
        word[_FERTILITY] += 1
        made.largest[slot, side] = max(made.largest[slot, side], word[_FERTILITY])
    for other in range(len(links)):
        together = features.pairing_gains((links[other].source - ends[0], links[other].target - ends[1]))
        for k in range(OF_TWO_LINKS):
            made.pairings[slot, other, k] += together[k]


@inlined
def _word(made: Alignments, slot: int, side: int, position: int) -> Word:
    words, at = made.words, np.uint64(position)
    first, last = words[slot, side, at, _FIRST], words[slot, side, at, _LAST]
    partner = words[slot, 1 - side, np.uint64(first), _FERTILITY]
    return Word(words[slot, side, at, _FERTILITY], first, last, partner, made.largest[slot, side])


@inlined
def _own_gains(made: Alignments, slot: int, links: Array, link: int) -> tuple[float, ...]:
    candidate = links[link]
    source, target = _word(made, slot, 0, candidate.source), _word(made, slot, 1, candidate.target)
    return features.link_gains((candidate, source, target))


@inlined
def gain(made: Alignments, slot: int, links: Array, link: int, weights: Weights) -> float:
    """Return what adding a link would add to the score."""
    own, total = _own_gains(made, slot, links, link), 0.0
    for k in range(OF_A_LINK):
        total += weights[k] * own[k]
    for k in range(OF_TWO_LINKS):
        total += weights[OF_A_LINK + k] * made.pairings[slot, link, k]
    return total


def gains_in_turn(candidates: Candidates, mask: Array) -> Array:
    """Return, as (link, feature), what each candidate would add to the earlier links of the mask."""
    gains = np.empty((len(mask), len(FEATURES)))
    _replay(*candidates, mask, Alignments.sized(1, candidates), gains)
    return gains


def features_of(candidates: Candidates, masks: Array) -> Array:
    """Compute the features, as (pair, alignment, feature), of some (alignment, link) masks."""
    values = np.zeros((candidates.pairs, len(masks), len(FEATURES)))
    gains = np.empty((masks.shape[1], len(FEATURES)))
    _sum_gains(*candidates, masks, Alignments.sized(1, candidates), gains, values)
    return values


@kernel
def _replay(all_links: Array, starts: Array, mask: Array, made: Alignments, gains: Array) -> None:
    for pair in range(len(starts) - 1):
        begin, slot = starts[pair], FIRST_SLOT
        links = all_links[begin : starts[pair + 1]]
        restart(made, slot, links, EMPTY)
        for link in range(len(links)):
            own = _own_gains(made, slot, links, link)
            for k in range(OF_A_LINK):
                gains[begin + link, k] = own[k]
            for k in range(OF_TWO_LINKS):
                gains[begin + link, OF_A_LINK + k] = made.pairings[slot, link, k]
            if mask[begin + link]:
                add(made, slot, links, link)


@kernel
def _sum_gains(
    all_links: Array, starts: Array, masks: Array, made: Alignments, gains: Array, values: Array
) -> None:
    for row in range(len(masks)):
        _replay(all_links, starts, masks[row], made, gains)
        for pair in range(len(values)):
            for link in range(starts[pair], starts[pair + 1]):
                for k in range(gains.shape[1] if masks[row, link] else 0):
                    values[pair, row, k] += gains[link, k]
