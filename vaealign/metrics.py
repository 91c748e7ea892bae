"""Alignment error rate, precision, recall and F1, from counts summed over a corpus."""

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


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
