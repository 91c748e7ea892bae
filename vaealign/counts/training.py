"""EM. A link's count is the product of its two posteriors, unless the directions are trained apart.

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
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.counts.habits import HabitCounter, Habits, Observed
from vaealign.counts.model import NOTHING_HIDDEN, CountModel, CountScorer, Words
from vaealign.counts.stems import Stems
from vaealign.counts.tally import NO_ENTRIES, Entries, Tally
from vaealign.lattice.cpu import posteriors
from vaealign.progress import Progress
from vaealign.settings import CountSettings
from vaealign.team import Team
from vaealign.threads import ordered_map

_LONG = 60  # tokens
_GLOSSARY_WEIGHT = np.float32(2)  # an entry is worth this many pairs
_Expected = tuple[list[tuple[Ints, Entries]], Observed, Observed]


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


def train_counts(
    corpus: Corpus, glossary: Corpus | None, languages: tuple[Vocabulary, Vocabulary],
    settings: CountSettings, threads: int, progress: Progress, team: Team,
) -> CountModel:  # fmt: skip
    """`languages` have the corpus's words, with their ids, and then any others of the glossary."""
    stems = Stems(languages[0], settings.prefixes), Stems(languages[1], settings.prefixes)
    habits = Habits.untrained(languages[0], settings), Habits.untrained(languages[1], settings)
    words = Words.of(languages[0], stems[0]), Words.of(languages[1], stems[1])
    entries = _renumbered(glossary, languages) if glossary else []
    model, own = CountModel(settings, stems, (NO_ENTRIES,) * (1 + settings.apart), habits), _OwnCounts()
    passes = _schedule(corpus, settings)
    for this, following in zip(passes, [*passes[1:], None]):
        scorer, fresh = CountScorer(model, model.build_levels(threads), words), _OwnCounts()
        counts, learnt = _count(
            corpus,
            entries,
            this,
            scorer,
            own,
            fresh if following and settings.leave_out else None,
            threads,
            progress,
            team,
        )
        del scorer
        # With agreement, habits are for the HMM; the last IBM-1 pass gives it its first.
        waiting = following and not following.hmm and not settings.apart
        model = replace(model, counts=counts, habits=habits if waiting else learnt)
        own = fresh
    return model


def _renumbered(glossary: Corpus, languages: tuple[Vocabulary, Vocabulary]) -> list[Batch]:
    ids = [language.find(side.words) for language, side in zip(languages, glossary.sides)]
    batches = map(glossary.batch, range(len(glossary.batch_sizes)))
    return [
        Batch(*(side._replace(ids=new.take(side.ids)) for new, side in zip(ids, batch))) for batch in batches
    ]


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
    corpus: Corpus, glossary: list[Batch], this: _Pass, scorer: CountScorer, own: _OwnCounts,
    fresh: _OwnCounts | None, threads: int, progress: Progress, team: Team,
) -> tuple[tuple[Entries, ...], tuple[Habits, Habits]]:  # fmt: skip
    settings = scorer.model.settings

    def expect(batch: Batch, hidden: Floats = NOTHING_HIDDEN) -> _Expected:
        scores = scorer(batch, hidden, this.hmm)
        forward, reverse = (posteriors(direction, count_jumps=True) for direction in scores)
        both = forward.links.transpose(0, 2, 1), reverse.links
        if settings.apart:
            tables = [_sparse(batch, np.ascontiguousarray(links), this.cut) for links in both]
        else:
            tables = [_agreed(batch, np.multiply(*both, out=reverse.links), this)]
        observed = Observed.of(batch.source, forward, reverse), Observed.of(batch.target, reverse, forward)
        return tables, *observed

    def expect_text(index: int) -> _Expected:
        batch = corpus.batch(index)
        return expect(batch, own.matrix(index, batch, settings.leave_out))

    tallies = [Tally(*(len(side.levels[-1]) for side in scorer.model.stems)) for _ in scorer.levels]
    # A glossary's terms are aligned as pairs are, but weigh more, hide nothing and say nothing of habits.
    for tables, *_ in ordered_map(expect, team.share(glossary), threads):
        for tally, (_, entries) in zip(tallies, tables):
            tally.add(entries._replace(value=entries.value * _GLOSSARY_WEIGHT))
    source, target = map(HabitCounter, scorer.model.habits)
    mine = [index for index in this.batches if index % team.size == team.rank]  # whoever has its own counts
    done, total = 0, sum(corpus.batch_sizes[index] for index in mine)
    for index, (tables, *observed) in zip(mine, ordered_map(expect_text, mine, threads)):
        for tally, (cells, entries) in zip(tallies, tables):
            tally.add(entries)
            if fresh:
                fresh.keep(index, cells, entries.value)
        source.add(observed[0])
        target.add(observed[1])
        done += corpus.batch_sizes[index]
        progress(this.name, done, total)
    return tuple(tally.team_total(team) for tally in tallies), (source.habits(team), target.habits(team))


def _agreed(batch: Batch, product: Floats, this: _Pass) -> tuple[Ints, Entries]:
    if this.hmm:
        return _sparse(batch, product, this.cut)
    # IBM-1's posteriors are flat, the more so in long pairs: it counts their root, and has a lower cut there.
    cells, entries = _sparse(batch, product, (this.cut * min(1, _LONG / max(product.shape[1:]))) ** 2)
    return cells, entries._replace(value=np.sqrt(entries.value))


def _sparse(batch: Batch, counts: Floats, cut: float) -> tuple[Ints, Entries]:
    """The counts (batch, source, target) that reach the cut, and their flat indices."""
    _, height, width = counts.shape
    cells = np.flatnonzero(counts >= cut).astype(np.int32)
    rows = cells // width
    targets = batch.target.ids.take(cells + (rows // height - rows) * width)
    return cells, Entries(batch.source.ids.take(rows), targets, counts.take(cells))
