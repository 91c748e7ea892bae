"""The features of an alignment. Each is written here and nowhere else, as its gain from one more link.

The empty alignment has 0 for all of them. A decorator gives the feature's weight before any tuning, and the
sign that it starts with in Liu and Sun's aligner, or 0 if that lacks it. Stored models name their weights,
and give 0 to a feature that they do not name.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

from vaealign.runtime.jit import inlined

Candidate = Any  # a record of candidates.CANDIDATE

CROSSING_REACH = 40
_MIDDLING = -8.0  # the log frequency of a word that is neither rare nor common


class Word(NamedTuple):
    """One end of the link to be added, as the alignment stands without that link."""

    fertility: int  # how many links it has
    first: int  # the first and last positions that it is linked to, if any
    last: int
    partner_fertility: int  # of the word at `first`
    largest_fertility: int  # in its sentence


class Feature(NamedTuple):
    name: str
    start: float
    sign: int
    gain: Callable[..., Any]


_OF_A_LINK: list[Feature] = []
_OF_TWO_LINKS: list[Feature] = []


def _feature[Function: Callable[..., Any]](
    start: float, sign: int, kind: list[Feature] = _OF_A_LINK
) -> Callable[[Function], Function]:
    def register(gain: Function) -> Function:
        kind.append(Feature(gain.__name__, start, sign, inlined(gain)))
        return gain

    return register


# Local features, which depend on the link alone.


@_feature(0.08, +1)
def translation(link: Candidate, source: Word, target: Word) -> Any:
    """Return both directions' log probabilities. A word's first link replaces its probability under NULL."""
    replaced = (source.fertility == 0) * (link.source_null + link.source_frequency)
    return link.translation - replaced - (target.fertility == 0) * (link.target_null + link.target_frequency)


@_feature(-1.17, +1)
def links(link: Candidate, source: Word, target: Word) -> Any:
    return 1


@_feature(-0.17, -1)
def distance(link: Candidate, source: Word, target: Word) -> Any:
    return abs(link.source_place - link.target_place)


@_feature(1.4, 0)
def forward_posterior(link: Candidate, source: Word, target: Word) -> Any:
    return link.forward


@_feature(1.4, 0)
def reverse_posterior(link: Candidate, source: Word, target: Word) -> Any:
    return link.reverse


@_feature(0.0, 0)
def first_stage_posterior(link: Candidate, source: Word, target: Word) -> Any:
    return link.first_stage


@_feature(0.0, 0)
def link_scorer(link: Candidate, source: Word, target: Word) -> Any:
    return link.learnt


# Features of each side.


@_feature(-0.02, +1)
def linked_sources(link: Candidate, source: Word, target: Word) -> Any:
    return source.fertility == 0


@_feature(-0.02, +1)
def linked_targets(link: Candidate, source: Word, target: Word) -> Any:
    return target.fertility == 0


@_feature(-0.11, +1)
def largest_source_fertility(link: Candidate, source: Word, target: Word) -> Any:
    return source.fertility == source.largest_fertility


@_feature(-0.11, +1)
def largest_target_fertility(link: Candidate, source: Word, target: Word) -> Any:
    return target.fertility == target.largest_fertility


@_feature(0.64, 0)
def rare_fertile_words(link: Candidate, source: Word, target: Word) -> Any:
    """Add a word's rarity for each link after its first: a compound may take several, an article one."""
    rarity = (_MIDDLING - link.source_frequency) / 3, (_MIDDLING - link.target_frequency) / 3
    return (source.fertility > 0) * rarity[0] + (target.fertility > 0) * rarity[1]


@_feature(-0.17, 0)
def linked_idle_words(link: Candidate, source: Word, target: Word) -> Any:
    """Return how readily each linked word goes unlinked elsewhere."""
    return (source.fertility == 0) * link.source_null + (target.fertility == 0) * link.target_null


@inlined
def _gaps(word: Word, partner: int) -> int:
    """Return the change in last - first + 1 - fertility."""
    return max(word.first - partner, partner - word.last, 0) - 1 if word.fertility else 0


@_feature(-0.64, -1)
def source_sibling_gaps(link: Candidate, source: Word, target: Word) -> Any:
    return _gaps(source, link.target)


@_feature(-0.64, -1)
def target_sibling_gaps(link: Candidate, source: Word, target: Word) -> Any:
    return _gaps(target, link.source)


# Link types: how many source words a link's target has, to how many target words its source has.


@inlined
def _of_type(source: Word, target: Word, many_sources: bool, many_targets: bool) -> int:
    """Return the change in the number of links of one type.

    The new link may also change the type of an earlier one.
    """
    gain = int((target.fertility > 0) == many_sources and (source.fertility > 0) == many_targets)
    if source.fertility == 1 and (source.partner_fertility > 1) == many_sources:
        gain += 1 if many_targets else -1
    if target.fertility == 1 and (target.partner_fertility > 1) == many_targets:
        gain += 1 if many_sources else -1
    return gain


@_feature(-0.34, +1)
def one_to_one(link: Candidate, source: Word, target: Word) -> Any:
    return _of_type(source, target, False, False)


@_feature(0.17, +1)
def one_to_many(link: Candidate, source: Word, target: Word) -> Any:
    return _of_type(source, target, False, True)


@_feature(0.17, -1)
def many_to_one(link: Candidate, source: Word, target: Word) -> Any:
    return _of_type(source, target, True, False)


@_feature(-0.02, -1)
def many_to_many(link: Candidate, source: Word, target: Word) -> Any:
    return _of_type(source, target, True, True)


# Features that are summed over every two links, from the steps between them. Their order must not matter.


@_feature(-0.04, -1, _OF_TWO_LINKS)
def crossings(source_step: int, target_step: int) -> Any:
    """Count a crossing, but only within a long sentence's reach.

    Otherwise, two paragraphs that changed places would cost one of them its links.
    """
    return (source_step * target_step < 0) & (max(abs(source_step), abs(target_step)) <= CROSSING_REACH)


@_feature(0.19, +1, _OF_TWO_LINKS)
def monotone_neighbours(source_step: int, target_step: int) -> Any:
    return source_step * target_step == 1


@_feature(0.1, -1, _OF_TWO_LINKS)
def swapped_neighbours(source_step: int, target_step: int) -> Any:
    return source_step * target_step == -1


def _together(features: list[Feature]) -> Callable[..., tuple[float, ...]]:
    """Return one compiled function that gives the tuple of their gains."""

    def extended(earlier: Callable[..., Any], feature: Feature) -> Callable[..., Any]:
        gain = feature.gain
        return inlined(lambda arguments: (*earlier(arguments), 1.0 * gain(*arguments)))

    return reduce(extended, features, inlined(lambda arguments: ()))


FEATURES = (*_OF_A_LINK, *_OF_TWO_LINKS)
NAMES = tuple(feature.name for feature in FEATURES)
OF_A_LINK, OF_TWO_LINKS = len(_OF_A_LINK), len(_OF_TWO_LINKS)
link_gains, pairing_gains = _together(_OF_A_LINK), _together(_OF_TWO_LINKS)
