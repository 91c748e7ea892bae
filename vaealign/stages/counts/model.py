"""The count model, and the scores that it gives a text."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints, Tensors, joined
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.lattice.scores import Scores
from vaealign.runtime.job import Job
from vaealign.settings import CountSettings, validated
from vaealign.stages.counts import spelling, table
from vaealign.stages.counts.copies import Copies, Known, Ratios, favour_copies, keep_repeats_in_order
from vaealign.stages.counts.emission import Level, Margin, Tables, emissions
from vaealign.stages.counts.jumps_and_null import JumpAndNullTables
from vaealign.stages.counts.sparse import NO_ENTRIES, Entries, add_at, merged
from vaealign.stages.counts.stems import Stems
from vaealign.stages.protocol import BothScores, Languages

NOTHING_HIDDEN = np.empty((0, 0, 0), np.float32)

_TABLES = ("links", "reverse_links")


class Words(NamedTuple):
    """What the model needs to know of a text's source and target words, by the text's own word ids."""

    stems: tuple[Ints, Ints]  # (level, word); the last level holds the model's word ids
    letters: tuple[Array, Array]
    copies: Copies

    @classmethod
    def of(cls, stems: tuple[Stems, Stems], source: Vocabulary, target: Vocabulary) -> Words:
        one, other = spelling.without_accents(source.words), spelling.without_accents(target.words)
        letters = spelling.spell(one), spelling.spell(other)
        return cls((stems[0].find(source), stems[1].find(target)), letters, Copies.between(one, other))


@dataclass
class CountModel:
    uses_torch: ClassVar[bool] = False

    settings: CountSettings
    stems: tuple[Stems, Stems]  # source, then target, as in every pair here
    # Between whole words; the coarser levels are their sums. One table, or forward's and then reverse's.
    counts: tuple[Entries, ...]
    jumps_and_null: tuple[JumpAndNullTables, JumpAndNullTables]

    @classmethod
    def untrained(cls, settings: CountSettings, source: Vocabulary, target: Vocabulary) -> CountModel:
        """Make a model that knows only that links run onward, and join words that are spelt alike."""
        stems = Stems(source, settings.prefixes), Stems(target, settings.prefixes)
        one, other = (JumpAndNullTables.untrained(words, settings) for words in (source, target))
        return cls(settings, stems, (NO_ENTRIES,) * (1 + settings.independent), (one, other))

    def move(self, device: str) -> None:
        """Do nothing, as counts are always looked up on the CPU."""

    def scorer(self, source: Vocabulary, target: Vocabulary) -> CountScorer:
        """Make the scorer for batches whose ids number these words."""
        return CountScorer(self, self.levels, Words.of(self.stems, source, target))

    @cached_property
    def levels(self) -> list[tuple[Level, ...]]:
        return self.build_levels(Job())

    @property
    def links_by_word(self) -> tuple[Floats, Floats]:
        """For each side, how many links each word had in training, and last none for an unknown word."""
        return self.levels[0][-1].source.totals, self.levels[0][-1].target.totals

    def build_levels(self, job: Job) -> list[tuple[Level, ...]]:
        """Build the back-off levels of each table."""
        depths = range(len(self.settings.prefixes) + 1)
        return [tuple(job.map(partial(self._level, counts), depths)) for counts in self.counts]

    def _level(self, counts: Entries, depth: int) -> Level:
        source, target = (side.of_words[depth].take(ids) for side, ids in zip(self.stems, counts[:2]))
        sizes = [len(side.levels[depth]) + 1 for side in self.stems]
        entries = merged([Entries(source, target, counts.value)], *sizes)
        levels = (side.levels[depth] for side in self.stems)
        margins = (_margin(level, ids, entries.value) for level, ids in zip(levels, entries[:2]))
        return Level(table.build(entries, sizes[0]), *margins)

    def tensors(self) -> Tensors:
        parts = {name: counts._asdict() for name, counts in zip(_TABLES, self.counts)}
        parts |= {"source": self.jumps_and_null[0]._asdict(), "target": self.jumps_and_null[1]._asdict()}
        return joined(parts)

    @classmethod
    def from_tensors(
        cls, settings: CountSettings, source: Vocabulary, target: Vocabulary, tensors: Tensors
    ) -> CountModel:
        """Build the model from stored arrays. Raise ValueError if they would lead a kernel out of bounds."""
        tables = tuple(
            Entries(*(tensors[f"{name}.{field}"] for field in Entries._fields))
            for name in _TABLES[: 1 + settings.independent]
        )
        jumps_and_null = [
            JumpAndNullTables(*(tensors[f"{side}.{field}"] for field in JumpAndNullTables._fields))
            for side in ("source", "target")
        ]
        checks = []
        for counts in tables:
            checks += [counts.value.ndim == 1, counts.value.dtype == np.float32, np.all(counts.value > 0)]
            checks += [
                ids.shape == counts.value.shape and np.all((ids >= 0) & (ids < len(words)))
                for ids, words in zip(counts[:2], (source, target))
            ]
        for words, side in zip((source, target), jumps_and_null):
            checks += [
                words.counts.shape == (len(words),),
                side.null.shape == side.jump_rows.shape == (len(words) + 1,),
                np.all((side.jump_rows >= 0) & (side.jump_rows < len(side.jumps)))
                and len(side.neighbours) in (0, 2),
                side.jumps.shape[1:] == (2 * max(settings.max_jump, 1) + 1,),
                side.neighbours.shape[1:] == (len(side.jumps) + 1, *side.jumps.shape[1:]),
            ]
        if not all(checks):
            raise ValueError("its counts do not fit its vocabularies")
        stems = Stems(source, settings.prefixes), Stems(target, settings.prefixes)
        return cls(settings, stems, tables, (jumps_and_null[0], jumps_and_null[1]))


class CountScorer(NamedTuple):
    model: CountModel
    levels: list[tuple[Level, ...]]
    words: Words

    def __call__(self, batch: Batch, earlier: BothScores | None = None, /) -> BothScores:
        return self.score(batch)

    def score(self, batch: Batch, own: Floats = NOTHING_HIDDEN, hmm: bool = True) -> BothScores:
        """Score a batch in both directions.

        `own` (batch, source, target) holds counts to hide from each pair. An IBM-1 model ignores `hmm`.
        """
        settings, jumps_and_null, words = self.model.settings, self.model.jumps_and_null, self.words
        hmm = hmm and bool(settings.hmm_cuts)
        base = spelling.ratios(batch, *words.letters, settings.spelling)
        if len(self.model.counts[0].value):
            shared = *words.stems, float(settings.backoff), float(settings.discount)
            found = [emissions(batch, Tables(levels, *shared), base, own) for levels in self.levels]
            forward, reverse = found[0][0], found[-1][1]
        else:
            forward, reverse = base.copy(), base.copy()
        ids = [stems[-1].take(sentences.ids) for stems, sentences in zip(words.stems, batch)]
        settled = None
        if settings.copies:
            ratios = Ratios(forward, reverse, settled := np.zeros(base.shape, np.bool_))
            known = Known(self.levels[0][-1], ids[0], ids[1], np.float32(settings.backoff))
            favour_copies(batch, words.copies, known, base, ratios)
            if hmm:  # IBM-1 counts a word pair alike whichever uses it links
                keep_repeats_in_order(batch, ratios)

        def direction(emission: Floats, given: int, generated: int) -> Scores:
            return Scores(
                np.ascontiguousarray(emission),
                jumps_and_null[generated].null.take(ids[generated]),
                batch[given].lengths,
                batch[generated].lengths,
                settings.null_probability if hmm or settings.tension else None,
                jumps_and_null[given].jumps_from(batch[given]._replace(ids=ids[given])) if hmm else None,
                settings.tension,
                settled=settled.mT if settled is not None and given == 0 else settled,
            )

        return direction(forward.transpose(0, 2, 1), 0, 1), direction(reverse, 1, 0)


def load(settings: dict[str, Any], languages: Languages, tensors: Tensors) -> CountModel:
    return CountModel.from_tensors(validated(CountSettings, settings), *languages, tensors)


def _margin(stems: Vocabulary, ids: Ints, counts: Floats) -> Margin:
    add_at(totals := np.zeros(len(stems) + 1), ids, counts)
    rarity = stems.counts.sum() / np.append(stems.counts, 1).clip(1)
    return Margin(totals.astype(np.float32), rarity.astype(np.float32))
