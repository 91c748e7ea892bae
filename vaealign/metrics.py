"""The error rate and other measures of links, from counts summed over a corpus."""

from collections.abc import Iterable
from operator import add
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
    def tally(self) -> tuple[int, int]:
        """The numerator and the denominator of 1 - AER."""
        return self.sure_found + self.possible_found, self.found + self.sure

    @property
    def aer(self) -> float:
        return 1 - _share(*self.tally)

    @property
    def precision(self) -> float:
        return _share(self.possible_found, self.found)

    @property
    def recall(self) -> float:
        return _share(self.sure_found, self.sure)

    @property
    def f1(self) -> float:
        return _share(2 * self.precision * self.recall, self.precision + self.recall)


def score_pair(links: set[Link], gold: Gold) -> Score:
    return Score(1, len(links), len(gold.sure), len(links & gold.sure), len(links & gold.possible))


def score(alignments: Iterable[Iterable[Link]], gold: Iterable[Gold]) -> Score:
    """Measure alignments against their gold. Raises ValueError if the two differ in length."""
    rows = map(score_pair, map(set, alignments), gold, strict=True)
    return Score(*map(sum, zip((0, 0, 0, 0, 0), *rows)))


def added[Counts: (Score, Unaligned)](earlier: Counts | None, later: Counts) -> Counts:
    """Add up two `Score`s, or two `Unaligned`s, of parts of a corpus."""
    return type(later)(*map(add, earlier, later)) if earlier else later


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
    """Measure the words that have no link. `lengths` has each pair's numbers of source and target tokens."""
    rows = []
    for links, pair, sizes in zip(map(set, alignments), gold, lengths, strict=True):
        for side, size in enumerate(sizes):
            words = set(range(size))
            found, expected = (words - {link[side] for link in each} for each in (links, pair.possible))
            rows.append((size, len(found), len(expected), len(found & expected)))
    return Unaligned(*map(sum, zip((0, 0, 0, 0), *rows)))


class Agreement(NamedTuple):
    """Between the two directions."""

    links: int  # in both
    forward_ratio: float  # their share of the forward links
    reverse_ratio: float
    intersection_aer: float

    @classmethod
    def of(cls, forward: Score, reverse: Score, common: Score) -> Agreement:
        links = common.found
        return cls(links, _share(links, forward.found), _share(links, reverse.found), common.aer)


def agreement(
    forward: Iterable[Iterable[Link]], reverse: Iterable[Iterable[Link]], gold: Iterable[Gold]
) -> Agreement:
    directions, gold = [list(map(set, alignments)) for alignments in (forward, reverse)], list(gold)
    common = [one & other for one, other in zip(*directions, strict=True)]
    return Agreement.of(*(score(links, gold) for links in (*directions, common)))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
