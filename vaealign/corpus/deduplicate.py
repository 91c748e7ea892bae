"""A training text without its repeats, which would outweigh the rest of it.

A pair that is an exact repeat is left out. So is one more line of a template, such as "page 7 of 31": a pair
in which at least half the tokens have often stood at their place, in nearby pairs of the same two lengths.
Its other words may be new, so they are kept as terms, to be learnt as a glossary's are.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.corpus.batches import Batch, Ragged, Sentences
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.numbered import NumberedText
from vaealign.corpus.spool import Spool
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.runtime.jit import inlined, kernel
from vaealign.runtime.job import Job

_Both = tuple[Array, Array]
_OFTEN = 16  # uses of a word at one place, within a window of the corpus
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Deduplicated(NumberedText):
    """A view of a corpus. Words keep their ids, and are counted only where they are kept."""

    def __init__(self, corpus: Corpus, job: Job) -> None:
        self._corpus, self._terms = corpus, Spool()
        self._kept: list[tuple[int, Array | None]] = []  # a batch of the corpus, and a mask if it loses rows
        self.lines, self.batch_sizes, self.cells = corpus.lines, [], 0
        self.source, self.target = (Vocabulary(side.words, side.counts.copy()) for side in corpus.sides)
        same_in_target, first_uses = corpus.target.find(corpus.source.words), _first_uses(corpus, job)

        def sift(window: range) -> list[_Sifted]:
            tokens = sum(corpus.batch_sizes[index] * corpus.batch_widths[index] for index in window)
            uses = np.zeros(1 << (4 * tokens).bit_length(), np.uint8)
            return [_sifted(corpus.batch(index), first_uses[index], same_in_target, uses) for index in window]

        for index, found in enumerate(chain.from_iterable(job.map(sift, corpus.windows))):
            for words, ids in zip(self.sides, found.dropped):
                np.subtract.at(words.counts, ids, 1)
            if found.terms:
                self._terms.append(*found.terms)
            if size := int(np.count_nonzero(found.kept)):
                self._kept.append((index, None if size == len(found.kept) else found.kept))
                self.batch_sizes.append(size)
                self.cells += found.cells

    def numbered_batch(self, index: int) -> tuple[Array, Batch]:
        stored, kept = self._kept[index]
        lines, batch = self._corpus.numbered_batch(stored)
        return (lines, batch) if kept is None else (lines[kept], batch.take(kept))

    def terms(self) -> Iterator[Batch]:
        """Yield the new words of the lines of templates, as short pairs."""
        for index in range(len(self._terms)):
            arrays = self._terms[index]
            yield Batch(Sentences(*arrays[:2]), Sentences(*arrays[2:]))


class _Sifted(NamedTuple):
    """What becomes of a batch."""

    kept: Array  # a mask of its pairs
    cells: int  # of those
    terms: list[Array]  # the arrays of a batch of them, if there are any
    dropped: list[Ints]  # each side's words that are in neither


def _sifted(batch: Batch, kept: Array, same_in_target: Ints, uses: Array) -> _Sifted:
    novel = np.zeros(batch.source.ids.shape, np.bool_), np.zeros(batch.target.ids.shape, np.bool_)
    _find_templates(batch, same_in_target, uses, kept, novel)
    terms: list[Array] = []
    if len(rows := np.flatnonzero(novel[0].any(1))):
        for side, mask in zip(batch, novel):
            terms += Ragged(side.ids[mask], mask.sum(1, np.int32)).take(rows)
    gone = np.flatnonzero(~kept)
    sides = (Sentences(side.ids[gone], side.lengths[gone]) for side in batch)
    dropped = [side.ids[side.mask & ~mask[gone]] for side, mask in zip(sides, novel)]
    cells = int(batch.source.lengths[kept].astype(np.int64) @ batch.target.lengths[kept])
    return _Sifted(kept, cells, terms, dropped)


def _first_uses(corpus: Corpus, job: Job) -> list[Array]:
    """Mark, in each batch, the pairs that repeat no earlier one."""
    codes, ends = np.empty(corpus.pairs, np.uint64), np.cumsum(corpus.batch_sizes)[:-1]
    list(job.map(lambda part: _hash_pairs(corpus.batch(part[0]), part[1]), enumerate(np.split(codes, ends))))
    first = np.zeros(len(codes), np.bool_)
    first[np.unique(codes, return_index=True)[1]] = True
    return np.split(first, ends)


@inlined
def _mix(code: np.uint64, value: int) -> np.uint64:
    code = (code + np.uint64(value) + np.uint64(1)) * _GOLDEN
    return code ^ (code >> np.uint64(29))


@inlined
def _shape(batch: Batch, pair: int) -> np.uint64:
    return _mix(_mix(_GOLDEN, batch.source.lengths[pair]), batch.target.lengths[pair])


@kernel
def _hash_pairs(batch: Batch, codes: Array) -> None:
    for pair in range(len(codes)):
        code = _shape(batch, pair)
        for side in (batch.source, batch.target):
            for at in range(side.lengths[pair]):
                code = _mix(code, side.ids[pair, at])
        codes[pair] = code


@kernel
def _find_templates(batch: Batch, same_in_target: Ints, uses: Array, kept: Array, marks: _Both) -> None:
    """Take the lines of templates out of `kept`, and mark their new words.

    `uses` is a hash table of how often each word has stood at each place.
    """
    (source, target), (source_novel, target_novel) = batch, marks
    for pair in range(len(kept)):
        rows, columns, shape = source.lengths[pair], target.lengths[pair], _shape(batch, pair)
        one, other = source_novel[pair, :rows], target_novel[pair, :columns]
        if kept[pair]:
            novel = _mark_novel(source.ids[pair], _mix(shape, 0), uses, one)
            novel += _mark_novel(target.ids[pair], _mix(shape, 1), uses, other)
            kept[pair] = 2 * novel > rows + columns
        if not kept[pair]:
            # A copy, such as a number, is aligned by its spelling, and need not be learnt.
            for i in range(rows):
                for j in range(columns if one[i] else 0):
                    if other[j] and same_in_target[source.ids[pair, i]] == target.ids[pair, j]:
                        one[i] = other[j] = False
                        break
        if kept[pair] or not (one.any() and other.any()):
            one[:] = other[:] = False


@inlined
def _mark_novel(ids: Ints, code: np.uint64, uses: Array, novel: Array) -> int:
    """Count each word's use at its place, mark those that are not yet usual there, and return how many."""
    count = 0
    for at in range(len(novel)):
        slot = _mix(_mix(code, at), ids[at]) & np.uint64(len(uses) - 1)
        novel[at] = uses[slot] < _OFTEN
        uses[slot] += novel[at]
        count += novel[at]
    return count
