"""A bilingual list of terms of one word or several, from a text's links."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from numbers import Integral

import numpy as np

from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.phrases.extraction import Block, PhraseCounts
from vaealign.decoding.phrases.ranking import Ranked, ranked
from vaealign.errors import UsageError
from vaealign.formats.words import join_words
from vaealign.links import Link
from vaealign.settings import LONGEST_PHRASE
from vaealign.tasks.lexicon import Entry

log = logging.getLogger(__name__)

Linked = tuple[list[str], list[str], Collection[Link]]

_BLOCK_PAIRS = 2048


class _Numbers(dict[str, int]):
    """Numbers words as they are first asked for, and counts them. Number 0 is the padding."""

    def __init__(self) -> None:
        self["\n"], self._counts = 0, np.zeros(1, np.int64)

    def __missing__(self, word: str) -> int:
        self[word] = number = len(self)
        return number

    def add(self, sentences: Iterable[list[str]]) -> np.ndarray:
        ids = np.fromiter(map(self.__getitem__, chain.from_iterable(sentences)), np.int32)
        if len(self) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self)))
        np.add.at(self._counts, ids, 1)
        return ids

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(list(self), self._counts[: len(self)])


def terms(pairs: Iterable[Linked], longest: int, *, raw: bool = False) -> Iterator[Entry]:
    """Yield the phrase pairs of up to `longest` words a side, with the likeliest terms first.

    Each of the `pairs` begins with its source's words, its target's, and its links, as those of
    `Aligner.details` do. A phrase's words have spaces between them, or if `raw`, only where they are written.
    """
    if not isinstance(longest, Integral) or not 1 <= longest <= LONGEST_PHRASE:
        raise UsageError(f"--phrases must be a whole number from 1 to {LONGEST_PHRASE}, not {longest!r}")
    counts, numbers, remaining = PhraseCounts(longest), (_Numbers(), _Numbers()), iter(pairs)
    while block := [pair[:3] for pair in islice(remaining, _BLOCK_PAIRS)]:
        sources, targets, links = zip(*block)
        sizes = np.array([[0, *map(len, part)] for part in (sources, targets, links)]).T
        ends = np.fromiter(chain.from_iterable(chain.from_iterable(links)), np.int32).reshape(-1, 2)
        if ((ends < 0) | (ends >= sizes[:, :2].repeat(sizes[:, 2], 0))).any():
            raise UsageError("a link is outside its pair")
        counts.add(Block(numbers[0].add(sources), numbers[1].add(targets), ends, sizes.cumsum(0)))
    if counts.forgotten:
        log.info(
            "to bound the memory, pairs were forgotten while they had %s uses or fewer", counts.forgotten
        )
    rows, words = counts.rows(), (numbers[0].vocabulary(), numbers[1].vocabulary())
    del counts
    return _entries(ranked(rows, words), words, join_words if raw else " ".join) if len(rows) else iter(())


def _entries(found: Ranked, words: Sequence[Vocabulary], join: Callable[[list[str]], str]) -> Iterator[Entry]:
    sources, targets = (side.words for side in words)
    for begin in range(0, len(found.counts), _BLOCK_PAIRS):
        for source, target, *figures in zip(
            *(column[begin : begin + _BLOCK_PAIRS].tolist() for column in found)
        ):
            yield Entry(
                join([sources[at] for at in source if at]),
                join([targets[at] for at in target if at]),
                *figures,
            )
