"""Cells with their gold labels, for the link scorer to learn from."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.token_map import TokenMaps, over_tokens
from vaealign.decoding.evidence import Cells, Evidence
from vaealign.decoding.masks import listed
from vaealign.decoding.scorer.inputs import Inputs, nearby_cells
from vaealign.decoding.scorer.scorer import Judged
from vaealign.links import Gold
from vaealign.metrics import score_pair

POSSIBLE, SURE = 1, 2  # labels of links; a wrong one has 0


class Annotated(NamedTuple):
    """A batch with gold. Its cells join words, and the gold joins tokens. A word may have many or none."""

    evidence: Evidence
    maps: TokenMaps
    gold: Sequence[Gold]

    def judged_by(self, judge: Callable[[Evidence], Judged]) -> Annotated:
        """Return the batch as the link scorer's next round sees it."""
        return self._replace(evidence=self.evidence._replace(mean=judge(self.evidence).probabilities))

    def labels(self, cells: Cells) -> Array:
        """Label links between words. The gold says nothing of attached punctuation, as it has no token."""
        ends = (side.ranges[cells[0], at].tolist() for side, at in zip(self.maps, cells[1:]))
        covered = (set(product(range(*i), range(*j))) for i, j in zip(*ends))
        gold = map(self.gold.__getitem__, cells[0].tolist())
        found = (
            sum(not own.isdisjoint(kind) for kind in pair) if own else POSSIBLE
            for own, pair in zip(covered, gold)
        )
        return np.fromiter(found, np.int8)

    def tally(self, linked: Array) -> Array:
        """Return the numerator and the denominator of 1 - AER for a mask of links, as (2, pair)."""
        found = listed(over_tokens(linked, self.maps))
        return np.array([score_pair(set(links), gold).tally for links, gold in zip(found, self.gold)]).T


class Examples(NamedTuple):
    cells: list[Cells]  # of each batch
    seen: Inputs
    labels: Array

    @classmethod
    def of(cls, batches: Sequence[Annotated], reach: int) -> Examples:
        cells = [nearby_cells(batch.evidence, reach) for batch in batches]
        seen = Inputs.joined([Inputs.of(batch.evidence, own) for batch, own in zip(batches, cells)])
        return cls(cells, seen, np.concatenate(list(map(Annotated.labels, batches, cells))))
