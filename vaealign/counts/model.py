"""The count model, and the scores that it gives a text."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints, Tensors
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.counts import spelling, table
from vaealign.counts.emission import Level, Margin, emissions
from vaealign.counts.stems import Stems
from vaealign.counts.tally import Entries, add_rows, merged
from vaealign.scores import Jumps, Scorer, Scores
from vaealign.settings import CountSettings

NOTHING_HIDDEN = np.empty((0, 0, 0), np.float32)


class Habits(NamedTuple):
    """How one language's words behave, whatever the other sentence holds."""

    null: Floats  # (words + 1,): how often each goes unlinked, against the average; last, an unknown word
    jump_rows: Ints  # (words + 1,): each one's row of `jumps`; rare words share row 0
    jumps: Floats  # (rows, 2W + 1)


class Words(NamedTuple):
    """What the model knows about the words of one side of a text, by the text's own ids."""

    stems: Ints  # (level, word); the last level holds the model's word ids
    letters: Array

    @classmethod
    def of(cls, text: Vocabulary, stems: Stems) -> "Words":
        return cls(stems.find(text), spelling.spell(text.words))


@dataclass
class CountModel:
    settings: CountSettings
    stems: tuple[Stems, Stems]  # source, then target, as in every pair here
    counts: Entries  # between whole words; the coarser levels are their sums
    habits: tuple[Habits, Habits]

    def scorer(self, source: Vocabulary, target: Vocabulary) -> Scorer:
        """For batches whose ids number these words."""
        self.levels  # noqa: B018  # built here, not by each thread
        return partial(self.score, (Words.of(source, self.stems[0]), Words.of(target, self.stems[1])))

    def score(
        self, words: tuple[Words, Words], batch: Batch, own: Floats = NOTHING_HIDDEN, hmm: bool = True
    ) -> tuple[Scores, Scores]:
        """`own` (batch, source, target) holds counts to hide from each pair."""
        settings = self.settings
        forward = reverse = spelling.ratios(batch, words[0].letters, words[1].letters, settings.spelling)
        if len(self.counts.count):
            stems = words[0].stems, words[1].stems
            forward, reverse = emissions(batch, self.levels, stems, forward, own, settings.backoff)
        ids = [side.stems[-1].take(sentences.ids) for side, sentences in zip(words, batch)]

        def direction(emission: Floats, given: int, generated: int) -> Scores:
            return Scores(
                np.ascontiguousarray(emission),
                self.habits[generated].null.take(ids[generated]),
                batch[given].lengths,
                batch[generated].lengths,
                settings.null_probability,
                _jumps(self.habits[given], ids[given]) if hmm else None,
                settings.tension,
            )

        return direction(forward.transpose(0, 2, 1), 0, 1), direction(reverse, 1, 0)

    @cached_property
    def levels(self) -> tuple[Level, ...]:
        return tuple(map(self._level, range(len(self.settings.prefixes) + 1)))

    def _level(self, depth: int) -> Level:
        source, target = (side.of_words[depth].take(ids) for side, ids in zip(self.stems, self.counts))
        sizes = [len(side.levels[depth]) + 1 for side in self.stems]
        entries = merged([Entries(source, target, self.counts.count)], *sizes)
        margins = (_margin(side.levels[depth], ids, entries.count) for side, ids in zip(self.stems, entries))
        return Level(table.build(entries, sizes[0]), *margins)

    def tensors(self) -> Tensors:
        parts = {"links": self.counts, "source": self.habits[0], "target": self.habits[1]}
        return {
            f"{name}.{field}": array
            for name, part in parts.items()
            for field, array in part._asdict().items()
        }

    @classmethod
    def from_tensors(
        cls, settings: CountSettings, source: Vocabulary, target: Vocabulary, tensors: Tensors
    ) -> "CountModel":
        def habits(side: str) -> Habits:
            return Habits(*(tensors[f"{side}.{field}"] for field in Habits._fields))

        counts = Entries(*(tensors[f"links.{field}"] for field in Entries._fields))
        stems = Stems(source, settings.prefixes), Stems(target, settings.prefixes)
        return cls(settings, stems, counts, (habits("source"), habits("target")))


def _margin(stems: Vocabulary, ids: Ints, counts: Floats) -> Margin:
    totals = np.zeros(len(stems) + 1)
    add_rows(totals.reshape(-1, 1), ids, counts.reshape(-1, 1))
    rarity = stems.counts.sum() / np.append(stems.counts, 1)
    return Margin(totals.astype(np.float32), rarity.astype(np.float32))


def _jumps(habits: Habits, ids: Ints) -> Jumps:
    """A sentence starts with a rare word's jump from just before it."""
    edge = habits.jumps.shape[1] // 2
    start = habits.jumps[0, edge + np.minimum(np.arange(1, ids.shape[1] + 1), edge)]
    return Jumps(habits.jumps.take(habits.jump_rows.take(ids), axis=0), np.tile(start, (len(ids), 1)))
