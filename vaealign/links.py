"""Word links, as 0-based (source position, target position) pairs."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from vaealign.errors import UsageError, VaealignError

Link = tuple[int, int]
Links = list[Link]
Span = tuple[int, int]  # of characters or of tokens, with the end excluded

INDEX_LIMIT = 1_000_000  # no line has that many words, as it has no more characters
INDEX_BITS = 20
INDEX_MASK = (1 << INDEX_BITS) - 1

POSSIBLE, SURE = 1, 2  # a gold's labels of links; a wrong one has 0

_MEMO_SIZE = 1 << 14


class Gold(NamedTuple):
    """One pair's reference links. The sure ones are among the possible ones."""

    sure: set[Link]
    possible: set[Link]

    def swapped(self) -> Gold:
        return Gold(swapped(self.sure), swapped(self.possible))


class Aligned(NamedTuple):
    """One pair's result in full."""

    source: list[str]
    target: list[str]
    links: Links
    confidences: list[float]  # one for each link, from 0 to 1
    # Lower is better: minus the nats that one side saves in predicting the other, over the longer length.
    forward_score: float
    reverse_score: float
    log_probabilities: tuple[float, float]  # of the target given the source, and of the opposite


class SpanLink(NamedTuple):
    """A link between two ranges of characters, each with its end excluded."""

    source: Span
    target: Span
    confidence: float


class AlignedSpans(NamedTuple):
    """One pair's text, and its links."""

    source: str
    target: str
    links: list[SpanLink]


class Memo[Key, Value](dict[Key, Value]):
    """A function's results, as the same few thousand links recur on every line. `lru_cache` is slower."""

    def __init__(self, function: Callable[[Key], Value]) -> None:
        self._function = function

    def __missing__(self, key: Key) -> Value:
        if len(self) > _MEMO_SIZE:
            self.clear()
        self[key] = value = self._function(key)
        return value


_decoded = Memo[int, Link](lambda code: (code >> INDEX_BITS & INDEX_MASK, code & INDEX_MASK)).__getitem__


def integers(size: int) -> array[int]:
    return array("q", [0]) * size


class LinkBlock(NamedTuple):
    """The links of several pairs, laid end to end, as kernels take them."""

    codes: array[int]  # each is source << INDEX_BITS | target; there may be spare room after the last
    ends: array[int]  # of each pair's codes
    width: int  # is above every index

    @classmethod
    def of(cls, links: Collection[Link]) -> LinkBlock:
        """Make the block of one pair."""
        indices = [0, *chain.from_iterable(links)]
        if min(indices) < 0 or max(indices) >= INDEX_LIMIT:
            raise UsageError(f"a link's indices must be from 0 to {INDEX_LIMIT - 1:,}")
        codes = array("q", sorted(int(source) << INDEX_BITS | int(target) for source, target in links))
        return cls(codes, array("q", [len(codes)]), int(max(indices)) + 1)

    @property
    def size(self) -> int:
        return self.ends[-1]

    def lines(self) -> Iterator[Links]:
        return (list(map(_decoded, self.codes[begin:end])) for begin, end in pairwise([0, *self.ends]))


def swapped(links: Iterable[Link]) -> set[Link]:
    return {(target, source) for source, target in links}


def fit_better_swapped(pairs: Iterable[tuple[set[Link], set[Link]]]) -> bool:
    """Say whether two alignments of one text agree far better once one has its sides exchanged."""
    straight = crossed = 0
    for first, second in pairs:
        # A link on the diagonal fits either way, so it is no evidence.
        evidence = {link for link in first if link[0] != link[1]}
        straight += len(evidence & second)
        crossed += len(swapped(evidence) & second)
    return crossed > 2 * straight + 10


def check_range(lines: Iterable[tuple[int, set[Link]]], lengths: list[tuple[int, int]], place: str) -> None:
    """Refuse a numbered line that has a link past the (source, target) lengths of its pair."""
    for (number, links), (sources, targets) in zip(lines, lengths):
        if outside := [link for link in links if link[0] >= sources or link[1] >= targets]:
            size = f"of {sources} source and {targets} target tokens"
            raise VaealignError(
                f"{place} {number}: link {min(outside)[0]}-{min(outside)[1]}, counted from 0, is outside "
                f"a pair {size if sources and targets else 'with an empty side'}"
            )
