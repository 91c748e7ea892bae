"""Pairs with their links, as arrays of word ids. Words keep their spelling."""

from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.corpus.written import WordNumbers
from vaealign.errors import UsageError
from vaealign.formats.blocks import AlignedBlock, Splitter
from vaealign.links import Link

Linked = tuple[list[str], list[str], Collection[Link]]

NO_WORD = "\n"  # has the id 0, and no token can be it
_BLOCK_PAIRS = 1024


class Block(NamedTuple):
    """Some sentence pairs, laid end to end. Words are numbered from 1."""

    source: Ints
    target: Ints
    links: Ints  # (link, 2)
    starts: Array  # (pairs + 1, 3): in each of those


class AlignedText(NamedTuple):
    """An aligner's results, which are quicker to number than pairs."""

    blocks: Iterable[AlignedBlock]
    split: Splitter


class WordIds(dict[str, int]):
    """Numbers words as they are first asked for, and counts them."""

    def __init__(self) -> None:
        self[NO_WORD], self._counts = 0, np.zeros(1, np.int64)

    def __missing__(self, word: str) -> int:
        self[word] = number = len(self)
        return number

    def add(self, sentences: Iterable[list[str]]) -> Ints:
        return self.counted(np.fromiter(map(self.__getitem__, chain.from_iterable(sentences)), np.int32))

    def counted(self, ids: Ints) -> Ints:
        if len(self) > len(self._counts):
            self._counts = np.pad(self._counts, (0, len(self)))
        np.add.at(self._counts, ids, 1)
        return ids

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(list(self), self._counts[: len(self)])


def in_blocks(pairs: Iterable[Linked] | AlignedText, source: WordIds, target: WordIds) -> Iterator[Block]:
    """Number the pairs' words, a block at a time. A pair may have more fields than its first three."""
    if isinstance(pairs, AlignedText):
        yield from _numbered(pairs, source, target)
        return
    remaining = iter(pairs)
    while block := [pair[:3] for pair in islice(remaining, _BLOCK_PAIRS)]:
        try:
            sources, targets, links = zip(*block)
            sizes = np.array([[0, *map(len, part)] for part in (sources, targets, links)]).T
            ends = np.fromiter(chain.from_iterable(chain.from_iterable(links)), np.int32).reshape(-1, 2)
            if str in map(type, sources + targets) or len(ends) != sizes[:, 2].sum():
                raise TypeError
        except TypeError, ValueError:
            raise UsageError(
                "each pair must be two lists of words and their links, as `details` gives"
            ) from None
        if ((ends < 0) | (ends >= sizes[:, :2].repeat(sizes[:, 2], 0))).any():
            raise UsageError("a link is outside its pair")
        yield Block(source.add(sources), target.add(targets), ends, sizes.cumsum(0))


def _numbered(text: AlignedText, source: WordIds, target: WordIds) -> Iterator[Block]:
    def numbers(known: WordIds) -> WordNumbers:
        return WordNumbers(lambda new: (list(map(known.__getitem__, words)) for words in text.split(new)), 1)

    sides = numbers(source), numbers(target)
    for block in text.blocks:
        (one, _, sources), (other, _, targets) = map(WordNumbers.of, sides, (block.sources, block.targets))
        starts = np.column_stack([sources, targets, block.starts])
        yield Block(
            source.counted(one[:, 0]), target.counted(other[:, 0]), block.links.astype(np.int32), starts
        )
