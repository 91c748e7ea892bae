"""Training by agreement: a link's count is the product of its posteriors in the two directions.

Nothing here depends on a seed, and sums run in batch order, so a corpus always gives the same model.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Floats, Ints
from vaealign.corpus.batches import Batch
from vaealign.corpus.corpus import Corpus
from vaealign.corpus.spool import Spool
from vaealign.counts.habits import HabitCounter, Habits, Observed
from vaealign.counts.model import NOTHING_HIDDEN, CountModel, CountScorer, Words
from vaealign.counts.stems import Stems
from vaealign.counts.tally import NO_ENTRIES, Entries, Tally
from vaealign.lattice.cpu import posteriors
from vaealign.progress import Progress
from vaealign.settings import CountSettings
from vaealign.threads import ordered_map

_LONG = 60  # tokens


class _Pass(NamedTuple):
    name: str
    hmm: bool
    cut: float
    batches: Sequence[int]


class _OwnCounts:
    """Each pair's counts from one pass, sparse and on disk."""

    def __init__(self) -> None:
        self._spool = Spool()
        self._records: dict[int, int] = {}

    def keep(self, index: int, cells: Ints, counts: Floats) -> None:
        self._records[index] = len(self._spool)
        self._spool.append(cells, counts)

    def matrix(self, index: int, batch: Batch, share: float) -> Floats:
        if index not in self._records:
            return NOTHING_HIDDEN
        cells, counts = self._spool[self._records[index]]
        matrix = np.zeros((*batch.source.ids.shape, batch.target.ids.shape[1]), np.float32)
        matrix.put(cells, counts * share)
        return matrix


def train_counts(corpus: Corpus, settings: CountSettings, threads: int, progress: Progress) -> CountModel:
    stems = Stems(corpus.source, settings.prefixes), Stems(corpus.target, settings.prefixes)
    habits = Habits.untrained(corpus.source, settings), Habits.untrained(corpus.target, settings)
    words = Words.of(corpus.source, stems[0]), Words.of(corpus.target, stems[1])
    model, own = CountModel(settings, stems, NO_ENTRIES, habits), _OwnCounts()
    passes = _schedule(corpus, settings)
    for this, following in zip(passes, [*passes[1:], None]):
        levels = tuple(ordered_map(model.level, range(len(settings.prefixes) + 1), threads))
        fresh = _OwnCounts()
        counts, learnt = _count(
            corpus, this, CountScorer(model, levels, words), own, following and fresh, threads, progress
        )
        del levels
        # Habits are for the HMM; the last IBM-1 pass gives it its first.
        model = replace(model, counts=counts, habits=habits if following and not following.hmm else learnt)
        own = fresh
    return model


def _schedule(corpus: Corpus, settings: CountSettings) -> list[_Pass]:
    """Iterate on a sample, then count everything once."""
    sample = corpus.sample(settings.sample_cells / corpus.cells, np.random.default_rng(0))
    kinds = [("IBM-1", cut) for cut in settings.ibm1_cuts] + [("HMM", cut) for cut in settings.hmm_cuts]
    passes = [
        _Pass(f"counts {number}/{len(kinds)}, {kind}", kind == "HMM", cut, sample)
        for number, (kind, cut) in enumerate(kinds, 1)
    ]
    return [*passes[:-1], passes[-1]._replace(batches=range(len(corpus.batch_sizes)))]


def _count(
    corpus: Corpus, this: _Pass, scorer: CountScorer, own: _OwnCounts, fresh: _OwnCounts | None,
    threads: int, progress: Progress,
) -> tuple[Entries, tuple[Habits, Habits]]:  # fmt: skip
    def expect(index: int) -> tuple[Ints, Entries, Observed, Observed]:
        batch = corpus.batch(index)
        scores = scorer(batch, own.matrix(index, batch, scorer.model.settings.leave_out), this.hmm)
        forward, reverse = (posteriors(direction, count_jumps=True) for direction in scores)
        product = np.multiply(reverse.links, forward.links.transpose(0, 2, 1), out=reverse.links)
        observed = Observed.of(batch.source, forward, reverse), Observed.of(batch.target, reverse, forward)
        return *_agreed(batch, product, this), *observed

    tally = Tally(len(corpus.source), len(corpus.target))
    source, target = map(HabitCounter, scorer.model.habits)
    done, total = 0, sum(corpus.batch_sizes[index] for index in this.batches)
    for index, (cells, entries, *observed) in zip(this.batches, ordered_map(expect, this.batches, threads)):
        tally.add(entries)
        source.add(observed[0])
        target.add(observed[1])
        if fresh:
            fresh.keep(index, cells, entries.value)
        done += corpus.batch_sizes[index]
        progress(this.name, done, total)
    return tally.total(), (source.habits(), target.habits())


def _agreed(batch: Batch, product: Floats, this: _Pass) -> tuple[Ints, Entries]:
    """The counts that pass the cut, and their flat indices in `product` (batch, source, target)."""
    _, height, width = product.shape
    # IBM-1's posteriors are flat, the more so in long pairs: it counts their root, and has a lower cut there.
    cut = this.cut if this.hmm else (this.cut * min(1, _LONG / max(height, width))) ** 2
    cells = np.flatnonzero(product >= cut).astype(np.int32)
    counts = product.take(cells) if this.hmm else np.sqrt(product.take(cells))
    rows = cells // width
    targets = batch.target.ids.take(cells + (rows // height - rows) * width)
    return cells, Entries(batch.source.ids.take(rows), targets, counts)
