"""How one language's words behave whatever they translate: going unlinked, and where the next link falls."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints, Tensors
from vaealign.corpus.batches import Sentences
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.counts.tally import add_rows
from vaealign.lattice.cpu import Posteriors
from vaealign.scores import Jumps
from vaealign.settings import CountSettings
from vaealign.team import Team

# Pseudo-counts that pull a word towards the average word.
_NULL_PRIOR = 5.0
_JUMP_PRIOR = 20.0


class Habits(NamedTuple):
    """Arrays over the words have one more element, for a word that the model does not know."""

    null: Floats  # (words + 1,): how often each goes unlinked, against the average word
    jump_rows: Ints  # (words + 1,): each one's row of `jumps`; rare words share row 0
    jumps: Floats  # (rows, 2W + 1)

    @classmethod
    def untrained(cls, vocabulary: Vocabulary, settings: CountSettings) -> "Habits":
        common = vocabulary.commonest(settings.jump_words)
        rows = np.zeros(len(vocabulary) + 1, np.int32)
        rows[common] = np.arange(1, len(common) + 1)
        onward = np.exp(-0.5 * abs(np.arange(-settings.max_jump, settings.max_jump + 1) - 1)) + 0.02
        return cls(np.ones(len(rows), np.float32), rows, _normalised(np.tile(onward, (len(common) + 1, 1))))

    def jumps_from(self, ids: Ints) -> Jumps:
        """A sentence starts with a rare word's jump from just before it."""
        edge = self.jumps.shape[1] // 2
        start = self.jumps[0, edge + np.minimum(np.arange(1, ids.shape[1] + 1), edge)]
        return Jumps(self.jumps.take(self.jump_rows.take(ids), axis=0), np.tile(start, (len(ids), 1)))


class Observed(NamedTuple):
    """What each position of one side of a batch did; zeros in the padding."""

    words: Ints
    usage: Floats  # (positions, 2): one, and the posterior of going unlinked
    jumps: Floats | None

    @classmethod
    def of(cls, sentences: Sentences, as_given: Posteriors, as_generated: Posteriors) -> "Observed":
        usage = np.stack([sentences.mask, as_generated.unlinked], 2).reshape(-1, 2)
        jumps = as_given.jumps.band.reshape(len(usage), -1) if as_given.jumps else None
        return cls(sentences.ids.ravel(), usage, jumps)


class HabitCounter:
    def __init__(self, previous: Habits) -> None:
        self._previous = previous
        self._usage = np.zeros((len(previous.null), 2))
        self._jumps = np.zeros(previous.jumps.shape)

    def add(self, observed: Observed) -> None:
        add_rows(self._usage, observed.words, observed.usage)
        if observed.jumps is not None:
            add_rows(self._jumps, self._previous.jump_rows.take(observed.words), observed.jumps)

    def state(self) -> Tensors:
        return {"usage": self._usage, "jumps": self._jumps}

    def restore(self, state: Tensors) -> None:
        self._usage, self._jumps = state["usage"].copy(), state["jumps"].copy()

    def habits(self, team: Team) -> Habits:
        usage, counted = (np.sum(parts, 0) for parts in zip(*team.exchange((self._usage, self._jumps))))
        seen, unlinked = usage.T
        null = (unlinked * (seen.sum() / unlinked.sum()) + _NULL_PRIOR) / (seen + _NULL_PRIOR)
        jumps = self._previous.jumps
        if counted.any():
            overall = counted.sum(0) + 1
            jumps = _normalised(counted + _JUMP_PRIOR * overall / overall.sum())
        return Habits(null.astype(np.float32), self._previous.jump_rows, jumps)


def _normalised(rows: Array) -> Floats:
    shares: Floats = (rows / rows.sum(1, keepdims=True)).astype(np.float32)
    return shares
