"""Many pairs' results as arrays, so that no Python object is made for a link unless a caller asks for it."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.formats.tokens import as_text, tokens_of
from vaealign.links import INDEX_BITS, Aligned, AlignedSpans, LinkBlock, SpanLink

UNIT = 10_000  # fractions are counted in these parts, as float32 does not know the later digits

Splitter = Callable[[Sequence[str]], Iterable[list[str]]]  # gives the words of each of some lines


def split_into_tokens(lines: Sequence[str]) -> Iterable[list[str]]:
    return map(tokens_of, lines)


def packed(cells: Sequence[Array], confidences: Array, scores: Array) -> list[bytes]:
    """Make a record for each pair of a batch, from its links' (pair, source, target) indices, in order.

    `scores` (pair, 4) has the last four numbers of `Aligned`. They are a record's first row, and each link
    is another.
    """
    pairs, rows = cells[0], np.zeros((len(scores) + len(confidences), 4), np.int64)
    starts = np.searchsorted(pairs, np.arange(len(scores) + 1)) + np.arange(len(scores) + 1)
    rows[starts[:-1]] = np.rint(scores * float(UNIT))
    links = cells[1], cells[2], np.rint(confidences.astype(float) * UNIT)
    rows[np.arange(len(pairs)) + pairs + 1, :3] = np.stack(links, 1)
    whole = rows.tobytes()
    return [whole[begin:end] for begin, end in pairwise((starts * rows.strides[0]).tolist())]


# For a pair with an empty side: numbers that any filter drops.
[_NOT_ALIGNED] = packed([np.zeros(0, int)] * 3, np.zeros(0), np.array([[100, 100, -1000, -1000]]))


class AlignedBlock(NamedTuple):
    sources: Sequence[str]
    targets: Sequence[str]
    links: Array  # (link, 2), or between characters (link, 4): the source's range, and the target's
    confidences: Array  # like the scores, in parts of `UNIT`
    starts: Array  # (pairs + 1,): each pair's first link
    scores: Array

    @classmethod
    def of(cls, records: Sequence[bytes | None], pairs: Sequence[tuple[str, str]]) -> AlignedBlock:
        known = [record or _NOT_ALIGNED for record in records]
        rows = np.frombuffer(b"".join(known), np.int64).reshape(-1, 4)
        firsts = np.cumsum([0, *map(len, known)]) // len(_NOT_ALIGNED)
        links, (sources, targets) = np.delete(rows, firsts[:-1], 0), zip(*pairs)
        return cls(
            sources, targets, links[:, :2], links[:, 2], firsts - np.arange(len(firsts)), rows[firsts[:-1]]
        )

    def link_block(self) -> LinkBlock:
        codes = array("q", (self.links[:, 0] << INDEX_BITS | self.links[:, 1]).tobytes())
        return LinkBlock(codes, array("q", self.starts[1:].tolist()), int(self.links.max(initial=0)) + 1)

    def details(self, split: Splitter = split_into_tokens) -> Iterator[Aligned]:
        """Yield each pair's results, with the words that `split` finds in its lines."""
        words = split(self.sources), split(self.targets)
        links = self.link_block().lines(), self._by_pair((self.confidences / UNIT).tolist())
        forward, reverse, *log_probabilities = (self.scores.T / UNIT).tolist()
        return map(Aligned, *words, *links, forward, reverse, zip(*log_probabilities))

    def spans(self) -> Iterator[AlignedSpans]:
        """Yield each pair's results, if the links are between characters."""
        columns = self.links.T.tolist()
        links = map(SpanLink, zip(*columns[:2]), zip(*columns[2:]), (self.confidences / UNIT).tolist())
        return map(
            AlignedSpans, map(as_text, self.sources), map(as_text, self.targets), self._by_pair(list(links))
        )

    def _by_pair(self, values: list[Any]) -> Iterator[list[Any]]:
        return (values[begin:end] for begin, end in pairwise(self.starts.tolist()))
