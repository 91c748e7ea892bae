"""Cells with their gold labels, for the link scorer to learn from."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.batches import Batch, number_pairs
from vaealign.corpus.token_map import TokenMaps, over_tokens
from vaealign.decoding.evidence import Cells, Evidence
from vaealign.decoding.masks import listed
from vaealign.decoding.scorer.inputs import Inputs, nearby_cells
from vaealign.decoding.scorer.scorer import Judged
from vaealign.links import POSSIBLE, Gold
from vaealign.metrics import score_pair


def link_labels(maps: TokenMaps, gold: Sequence[Gold]) -> Array:
    """Label every link between words, as (batch, source, target).

    The gold says nothing of attached punctuation, as it has no token, so its links are possible.
    """
    tokens = [np.arange(side.lengths.max()) for side in maps]
    source, target = (
        np.float32((side.ranges[..., :1] <= places) & (places < side.ranges[..., 1:]))
        for side, places in zip(maps, tokens)
    )
    links = np.zeros((2, len(gold), *map(len, tokens)), np.float32)
    for pair, kinds in enumerate(gold):
        for matrix, kind in zip(links[:, pair], kinds):
            matrix[*np.array(list(kind), int).reshape(-1, 2).T] = 1
    labels = (source @ links @ target.mT > 0).sum(0, np.int8)
    return np.where(maps[0].counted[:, :, None] & maps[1].counted[:, None], labels, np.int8(POSSIBLE))


class GoldBatch(NamedTuple):
    batch: Batch
    maps: TokenMaps
    gold: Sequence[Gold]

    def take(self, rows: list[int]) -> GoldBatch:
        maps = self.maps[0].take(rows), self.maps[1].take(rows)
        return GoldBatch(self.batch.take(rows), maps, [self.gold[row] for row in rows])


def assign_folds(batches: list[Batch], random: np.random.Generator, folds: int) -> Array:
    """Assign each pair to a fold. Duplicates share one, so that none leaks into its own test."""
    numbers = number_pairs(batches)
    return (random.permutation(max(numbers) + 1) % folds).take(numbers)


class Annotated(NamedTuple):
    """A `GoldBatch` with its evidence. Its cells join words, and the gold joins tokens."""

    evidence: Evidence
    maps: TokenMaps
    gold: Sequence[Gold]

    def judged_by(self, judge: Callable[[Evidence], Judged]) -> Annotated:
        """Return the batch as the link scorer's next round sees it."""
        return self._replace(evidence=self.evidence._replace(mean=judge(self.evidence).probabilities))

    def tally(self, linked: Array) -> Array:
        """Return the numerator and the denominator of 1 - AER for a mask of links, as (2, pair)."""
        found = listed(over_tokens(linked, self.maps))
        return np.array([score_pair(set(links), gold).tally for links, gold in zip(found, self.gold)]).T


class Examples(NamedTuple):
    cells: list[Cells]  # of each batch
    seen: Inputs
    labels: Array

    @classmethod
    def of(cls, batches: Sequence[Annotated], reach: int, with_encoder: bool = False) -> Examples:
        cells = [nearby_cells(batch.evidence, reach) for batch in batches]
        seen = Inputs.joined(
            [Inputs.of(batch.evidence, own, with_encoder) for batch, own in zip(batches, cells)]
        )
        return cls(
            cells, seen, np.concatenate([link_labels(*batch[1:])[own] for batch, own in zip(batches, cells)])
        )
