"""The numbers by which a pair is judged: how well it aligns, and how its two sides compare."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats
from vaealign.corpus.batches import Batch, Sentences
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.lattice.cpu import posteriors
from vaealign.stages.counts.model import NOTHING_HIDDEN, CountScorer

_TAIL = 0.6  # the last part of a sentence begins here


class Signs(NamedTuple):
    """Of some pairs. A last axis of two has the source's and the target's."""

    gains: Array  # (pair, 2): the nats that the other side saves in predicting this one
    words: Array
    characters: Array
    linked: Array  # the mean, over its words, of the links on which both directions agree
    tail_linked: Array
    closed: Array  # whether it ends in punctuation

    @classmethod
    def joined(cls, parts: list[Signs]) -> Signs:
        return cls(*map(np.concatenate, zip(*parts)))


class Examiner:
    """Finds the signs of batches of one text. `learnt` says that the model was trained on that text."""

    def __init__(self, scorer: CountScorer, text: tuple[Vocabulary, Vocabulary], learnt: bool) -> None:
        self._scorer, self._learnt = scorer, learnt
        self._traits = [(np.fromiter(map(len, side.words), np.int32) + 1, side.punctuation) for side in text]

    def __call__(self, batch: Batch, made_up: bool = False) -> Signs:
        """Examine a batch. The model knows even noise by heart, so the counts of a real pair are hidden."""
        found = self._align(batch, NOTHING_HIDDEN)
        gains, agreed = self._align(batch, found[1]) if self._learnt and not made_up else found
        sides = [
            _side(sentences, agreed.sum(axis), *traits)
            for sentences, axis, traits in zip(batch, (2, 1), self._traits)
        ]
        return Signs(gains, *np.stack(sides, 2, dtype=np.float32))

    def _align(self, batch: Batch, hidden: Floats) -> tuple[Array, Floats]:
        forward, reverse = map(posteriors, self._scorer.score(batch, hidden))
        gains = np.stack([reverse.log_likelihood, forward.log_likelihood], 1, dtype=np.float32)
        return gains, np.multiply(forward.links.mT, reverse.links, out=reverse.links)


def _side(sentences: Sentences, links: Floats, sizes: Array, marks: Array) -> Array:
    (ids, lengths), mask = sentences, sentences.mask
    tail = mask & (np.arange(1, ids.shape[1] + 1) > _TAIL * lengths[:, None])
    linked = links.sum(1) / lengths, (links * tail).sum(1) / tail.sum(1)
    return np.array(
        [lengths, (sizes.take(ids) * mask).sum(1), *linked, marks[ids[np.arange(len(ids)), lengths - 1]]]
    )
