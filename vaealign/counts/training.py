"""Training by agreement: a link's count is the product of its posteriors in the two directions."""

import logging
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats
from vaealign.corpus.batches import Batch, Sentences
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.spool import Spool
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.counts.model import NOTHING_HIDDEN, CountModel, Habits, Words
from vaealign.counts.stems import Stems
from vaealign.counts.tally import NO_ENTRIES, Entries, Tally, add_rows
from vaealign.lattice.cpu import Posteriors, posteriors
from vaealign.progress import Progress
from vaealign.settings import CountSettings
from vaealign.threads import ordered_map

log = logging.getLogger(__name__)

# Pseudo-counts that pull a word towards the average word.
_NULL_PRIOR = 5.0
_JUMP_PRIOR = 20.0


def train_counts(corpus: Corpus, settings: CountSettings, threads: int, progress: Progress) -> CountModel:
    """Nothing here is random, and sums run in batch order, so a corpus always gives the same model."""
    vocabularies = corpus.source, corpus.target
    stems = Stems(corpus.source, settings.prefixes), Stems(corpus.target, settings.prefixes)
    habits = _first_habits(corpus.source, settings), _first_habits(corpus.target, settings)
    model = CountModel(settings, stems, NO_ENTRIES, habits)
    words = Words.of(corpus.source, stems[0]), Words.of(corpus.target, stems[1])
    sample = corpus.sample(settings.sample_tokens / corpus.tokens, np.random.default_rng(0))
    schedule = [(False, cut) for cut in settings.ibm1_cuts] + [(True, cut) for cut in settings.hmm_cuts]
    own = _OwnCounts()
    for number, (hmm, cut) in enumerate(schedule, 1):
        last = number == len(schedule)
        batches = range(len(corpus.batch_sizes)) if last else sample
        stage = f"counts {number}/{len(schedule)}, {'HMM' if hmm else 'IBM-1'}"
        done, total = 0, sum(corpus.batch_sizes[index] for index in batches)
        tally, fresh = Tally(*map(len, vocabularies)), _OwnCounts()
        behaviours = [_Behaviour(side) for side in model.habits]
        model.levels  # noqa: B018

        def expect(index: int) -> _Expectation:
            batch = corpus.batch(index)
            return _expect(model, words, batch, own.matrix(index, batch, settings.leave_out), hmm, cut)

        for index, found in zip(batches, ordered_map(expect, batches, threads)):
            tally.add(found.entries)
            if not last:
                fresh.keep(index, found.cells, found.entries.count)
            for behaviour, seen in zip(behaviours, found.sides):
                behaviour.add(*seen)
            done += corpus.batch_sizes[index]
            progress(stage, done, total)
        # IBM-1's NULL counts are first used by the HMM.
        if number >= len(settings.ibm1_cuts):
            habits = behaviours[0].habits(), behaviours[1].habits()
        model, own = replace(model, counts=tally.total(), habits=habits), fresh
        log.debug("%s %d", stage, len(model.counts.count))
    return model


class _Expectation(NamedTuple):
    cells: Array  # flat indices into (batch, source, target)
    entries: Entries
    sides: list[tuple[Array, Floats, Floats | None]]  # the arguments of _Behaviour.add


def _expect(
    model: CountModel, words: tuple[Words, Words], batch: Batch, own: Floats, hmm: bool, cut: float
) -> _Expectation:
    forward, reverse = (
        posteriors(scores, count_jumps=True) for scores in model.score(words, batch, own, hmm)
    )
    product = np.multiply(reverse.links, forward.links.transpose(0, 2, 1), out=reverse.links)
    # IBM-1's posteriors are flat, so their product would count for too little.
    cells = np.flatnonzero(product >= (cut if hmm else cut**2))
    cells = cells.astype(np.int32)
    counts = product.take(cells) if hmm else np.sqrt(product.take(cells))
    _, height, width = product.shape
    rows = cells // width
    targets = batch.target.ids.take(cells + (rows // height - rows) * width)
    entries = Entries(batch.source.ids.take(rows), targets, counts)
    return _Expectation(
        cells, entries, [_seen(batch.source, forward, reverse), _seen(batch.target, reverse, forward)]
    )


def _seen(
    sentences: Sentences, given: Posteriors, generated: Posteriors
) -> tuple[Array, Floats, Floats | None]:
    """For each position: its word; (1, how likely it is unlinked), or zeros in the padding; its jumps."""
    usage = np.stack([sentences.mask, generated.unlinked], 2).reshape(-1, 2)
    return sentences.ids.ravel(), usage, given.jumps and given.jumps.band.reshape(len(usage), -1)


class _OwnCounts:
    """Each pair's counts from the last pass, sparse and on disk."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._records: dict[int, int] = {}

    def keep(self, index: int, cells: Array, counts: Floats) -> None:
        self._records[index] = len(self._spool)
        self._spool.append(cells, counts)

    def matrix(self, index: int, batch: Batch, share: float) -> Floats:
        if index not in self._records:
            return NOTHING_HIDDEN
        cells, counts = self._spool[self._records[index]]
        matrix = np.zeros((*batch.source.ids.shape, batch.target.ids.shape[1]), np.float32)
        matrix.put(cells, counts * share)
        return matrix


class _Behaviour:
    """Sums what one language's words did in a pass."""

    def __init__(self, previous: Habits) -> None:
        self._previous = previous
        self._usage = np.zeros((len(previous.null), 2))
        self._jumps = np.zeros(previous.jumps.shape)

    def add(self, words: Array, usage: Floats, jumps: Floats | None) -> None:
        add_rows(self._usage, words, usage)
        if jumps is not None:
            add_rows(self._jumps, self._previous.jump_rows.take(words), jumps)

    def habits(self) -> Habits:
        seen, unlinked = self._usage.T
        null = (unlinked * (seen.sum() / unlinked.sum()) + _NULL_PRIOR) / (seen + _NULL_PRIOR)
        jumps = self._previous.jumps
        if self._jumps.any():
            overall = self._jumps.sum(0) + 1
            jumps = _normalised(self._jumps + _JUMP_PRIOR * overall / overall.sum())
        return Habits(null.astype(np.float32), self._previous.jump_rows, jumps)


def _first_habits(vocabulary: Vocabulary, settings: CountSettings) -> Habits:
    common = np.argsort(-vocabulary.counts, kind="stable")[: settings.jump_words]
    rows = np.zeros(len(vocabulary) + 1, np.int32)
    rows[common] = np.arange(1, len(common) + 1)
    onward = np.exp(-0.5 * abs(np.arange(-settings.max_jump, settings.max_jump + 1) - 1)) + 0.02
    return Habits(np.ones(len(rows), np.float32), rows, _normalised(np.tile(onward, (len(common) + 1, 1))))


def _normalised(rows: Array) -> Floats:
    return (rows / rows.sum(1, keepdims=True)).astype(np.float32)
