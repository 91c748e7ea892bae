"""The error rate and other measures of links, from counts summed over a corpus."""

from collections.abc import Iterable
from typing import NamedTuple

from vaealign.links import Gold, Link


class Score(NamedTuple):
    """With A the links found, S the sure gold links and P the possible ones, which include S."""

    pairs: int
    found: int  # |A|
    sure: int  # |S|
    sure_found: int  # |A & S|
    possible_found: int  # |A & P|

    @property
    def aer(self) -> float:
        return 1 - _share(self.sure_found + self.possible_found, self.found + self.sure)

    @property
    def precision(self) -> float:
        return _share(self.possible_found, self.found)

    @property
    def recall(self) -> float:
        return _share(self.sure_found, self.sure)

    @property
    def f1(self) -> float:
        return _share(2 * self.precision * self.recall, self.precision + self.recall)


def score(alignments: Iterable[Iterable[Link]], gold: Iterable[Gold]) -> Score:
    """Raises ValueError if the two differ in length."""
    rows = [
        (len(links), len(sure), len(links & sure), len(links & possible))
        for links, (sure, possible) in zip(map(set, alignments), gold, strict=True)
    ]
    return Score(len(rows), *map(sum, zip((0, 0, 0, 0), *rows)))


class Unaligned(NamedTuple):
    """Words of both sides that have no link; in the gold, not even a possible one."""

    words: int  # all of them
    found: int
    gold: int
    gold_found: int

    @property
    def accuracy(self) -> float:
        """Of the choice, for each word, between aligned and unaligned."""
        return 1 - _share(self.found + self.gold - 2 * self.gold_found, self.words)

    @property
    def precision(self) -> float:
        return _share(self.gold_found, self.found)

    @property
    def recall(self) -> float:
        return _share(self.gold_found, self.gold)


def unaligned(
    alignments: Iterable[Iterable[Link]], gold: Iterable[Gold], lengths: Iterable[tuple[int, int]]
) -> Unaligned:
    """`lengths` are each pair's (source, target) tokens."""
    rows = []
    for links, pair, sizes in zip(map(set, alignments), gold, lengths, strict=True):
        for side, size in enumerate(sizes):
            found, expected = (
                set(range(size)) - {link[side] for link in each} for each in (links, pair.possible)
            )
            rows.append((size, len(found), len(expected), len(found & expected)))
    return Unaligned(*map(sum, zip((0, 0, 0, 0), *rows)))


class Agreement(NamedTuple):
    """Between the two directions."""

    links: int  # in both
    forward_ratio: float  # their share of the forward links
    reverse_ratio: float
    intersection_aer: float


def agreement(
    forward: Iterable[Iterable[Link]], reverse: Iterable[Iterable[Link]], gold: Iterable[Gold]
) -> Agreement:
    directions = [list(map(set, alignments)) for alignments in (forward, reverse)]
    common = score((one & other for one, other in zip(*directions, strict=True)), gold)
    forward_ratio, reverse_ratio = (_share(common.found, sum(map(len, links))) for links in directions)
    return Agreement(common.found, forward_ratio, reverse_ratio, common.aer)


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
