"""How one language's words behave whatever they translate: going unlinked, and where the next link falls."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints, Tensors
from vaealign.corpus.batches import Sentences
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.lattice.cpu import Posteriors
from vaealign.lattice.scores import Jumps
from vaealign.runtime.jit import kernel
from vaealign.runtime.processes import ProcessGroup
from vaealign.runtime.simd import LANES, load_first, store_onward
from vaealign.settings import CountSettings

# Pseudo-counts that pull a word towards the average word.
_NULL_PRIOR = 5.0
_JUMP_PRIOR = 20.0


class JumpAndNullTables(NamedTuple):
    """Arrays over the words have one more element, for a word that the model does not know."""

    null: Floats  # (words + 1,): how often each goes unlinked, against the average word
    jump_rows: Ints  # (words + 1,): each one's row of `jumps`; rare words share row 0
    jumps: Floats  # (rows, 2W + 1)
    # (2 or 0, rows + 1, 2W + 1): factors for the jumps of the word after, and of the word before.
    # The last row is for the sentence's edge.
    neighbours: Floats

    @classmethod
    def untrained(cls, vocabulary: Vocabulary, settings: CountSettings) -> JumpAndNullTables:
        common = vocabulary.commonest(settings.jump_words)
        rows = np.zeros(len(vocabulary) + 1, np.int32)
        rows[common] = np.arange(1, len(common) + 1)
        onward = np.exp(-0.5 * abs(np.arange(-settings.max_jump, settings.max_jump + 1) - 1)) + 0.02
        jumps = _normalised(np.tile(onward, (len(common) + 1, 1)))
        neighbours = np.ones((2 * bool(settings.neighbour_power), len(jumps) + 1, len(onward)), np.float32)
        return cls(np.ones(len(rows), np.float32), rows, jumps, neighbours)

    def jumps_from(self, sentences: Sentences) -> Jumps:
        """Look up each position's jumps. A sentence starts with a rare word's jump from just before it."""
        shape = sentences.ids.shape
        jumps = Jumps(np.empty((*shape, self.jumps.shape[1]), np.float32), np.empty(shape, np.float32))
        _look_up(self.jumps, self.neighbours, self.rows_around(sentences), *jumps)
        return jumps

    def rows_around(self, sentences: Sentences) -> Ints:
        """Return each position's row, between those of the sentence's two edges, as (batch, position + 2)."""
        framed = np.full((len(sentences.ids), sentences.ids.shape[1] + 2), len(self.jumps), np.int32)
        _frame(self.jump_rows, *sentences, framed)
        return framed


@kernel
def _frame(rows: Ints, ids: Ints, lengths: Ints, framed: Ints) -> None:
    for pair in range(len(ids)):
        for at in range(lengths[pair]):
            framed[pair, at + 1] = rows[np.uint64(ids[pair, at])]


@kernel
def _look_up(jumps: Floats, neighbours: Floats, rows: Ints, band: Floats, start: Floats) -> None:
    (pairs, width, buckets), edge = band.shape, len(jumps)
    for pair in range(pairs):
        for at in range(width):
            start[pair, at] = jumps[0, buckets // 2 + min(at + 1, buckets // 2)]
            before, own, after = (
                rows[pair, at],
                min(rows[pair, at + 1], edge - 1),
                edge + 1 + rows[pair, at + 2],
            )
            for k in range(0, buckets, LANES):
                weights = load_first(jumps, own * buckets + k, buckets - k)
                if len(neighbours):
                    weights *= load_first(neighbours, before * buckets + k, buckets - k)
                    weights *= load_first(neighbours, after * buckets + k, buckets - k)
                store_onward(band, (pair * width + at) * buckets + k, weights)


class Observed(NamedTuple):
    """What each position of one side of a batch did."""

    sentences: Sentences
    unlinked: Floats  # (batch, position)
    jumps: Floats  # (batch, position, 2W + 1); empty in IBM-1

    @classmethod
    def of(cls, sentences: Sentences, as_given: Posteriors, as_generated: Posteriors) -> Observed:
        jumps = as_given.jumps.band if as_given.jumps else np.empty((0, 0, 0), np.float32)
        return cls(sentences, as_generated.unlinked, jumps)


@kernel
def _count(observed: Observed, rows: Ints, usage: Array, counted: Array) -> None:
    (ids, lengths), unlinked, jumps = observed
    for pair in range(len(ids)):
        for at in range(lengths[pair]):
            word = np.uint64(ids[pair, at])
            usage[word, 0] += 1
            usage[word, 1] += unlinked[pair, at]
        for table in range(len(counted) if len(jumps) else 0):
            for at in range(lengths[pair]):
                row = np.uint64(rows[pair, at + (1, 0, 2)[table]])  # its own, the one before, the one after
                for k in range(jumps.shape[2]):
                    counted[table, row, k] += jumps[pair, at, k]


class JumpAndNullCounter:
    def __init__(self, previous: JumpAndNullTables, settings: CountSettings) -> None:
        self._previous, self._power = previous, settings.neighbour_power
        # Where nearly every word is linked, the few that are not would otherwise get a huge NULL ratio.
        self._least_unlinked = settings.null_probability * settings.adaptive
        self._usage = np.zeros((len(previous.null), 2))
        # By the word that a jump leaves, and then by each of its neighbours.
        self._jumps = np.zeros((1 + len(previous.neighbours), *previous.neighbours.shape[1:]))

    def add(self, observed: Observed) -> None:
        _count(observed, self._previous.rows_around(observed.sentences), self._usage, self._jumps)

    def state(self) -> Tensors:
        return {"usage": self._usage, "jumps": self._jumps}

    def restore(self, state: Tensors) -> None:
        self._usage, self._jumps = state["usage"].copy(), state["jumps"].copy()

    def tables(self, processes: ProcessGroup, null_power: float) -> JumpAndNullTables:
        usage, counted = (np.sum(processes.all_gather(own), 0) for own in (self._usage, self._jumps))
        seen, unlinked = usage.T
        average = max(unlinked.sum() / seen.sum(), self._least_unlinked)
        null = (unlinked / average + _NULL_PRIOR) / (seen + _NULL_PRIOR)
        jumps_and_null = self._previous._replace(null=(null**null_power).astype(np.float32))
        if not counted.any():
            return jumps_and_null
        overall = counted[0].sum(0) + 1
        shares = _normalised(counted + _JUMP_PRIOR * overall / overall.sum())
        neighbours = (shares[1:] / _normalised(overall)) ** np.float32(self._power)
        return jumps_and_null._replace(jumps=shares[0, :-1], neighbours=neighbours)


def _normalised(rows: Array) -> Floats:
    shares: Floats = (rows / rows.sum(-1, keepdims=True)).astype(np.float32)
    return shares
