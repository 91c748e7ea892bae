"""The links that a search may make, each with what the features need to know of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.decoding.evidence import Cells, Evidence, logarithm

_NUMBERS = (
    "source_place",  # position / length
    "target_place",
    "source_frequency",  # log p(source)
    "target_frequency",
    "forward",  # posteriors
    "reverse",
    "first_stage",
    "translation",  # log p(target | source) + log p(source | target)
    "source_null",  # log (p(source | NULL) / p(source))
    "target_null",
    "learnt",  # the link scorer's log odds
)
CANDIDATE = np.dtype([("source", np.int32), ("target", np.int32), *((name, np.float32) for name in _NUMBERS)])


class Candidates(NamedTuple):
    """An alignment of all these pairs is a mask over `links`."""

    links: Array  # of CANDIDATE, pair by pair
    starts: Array  # (pairs + 1,): where each pair's links begin

    @classmethod
    def of(cls, evidence: Evidence, cells: Cells) -> Candidates:
        pairs, links = cells[0], np.zeros(len(cells[0]), CANDIDATE)
        for name in ("forward", "reverse", "first_stage"):
            links[name] = getattr(evidence, name)[cells]
        sides = (
            ("source", evidence.source, evidence.reverse_ratio),
            ("target", evidence.target, evidence.forward_ratio),
        )
        for (name, side, ratios), positions in zip(sides, cells[1:]):
            log_frequency = side.log_frequency[pairs, positions]
            links[name], links[f"{name}_frequency"] = positions, log_frequency
            links[f"{name}_place"] = (positions + 0.5) / side.sentences.lengths[pairs]
            links[f"{name}_null"] = side.null[pairs, positions]
            links["translation"] += logarithm(ratios[cells]) + log_frequency
        return cls(links, np.searchsorted(pairs, np.arange(len(evidence.mean) + 1)))

    @classmethod
    def joined(cls, parts: Sequence[Candidates]) -> Candidates:
        sizes = np.concatenate([[0], *(part.sizes for part in parts)])
        return cls(np.concatenate([part.links for part in parts]), sizes.cumsum())

    @property
    def pairs(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.starts)

    @property
    def owners(self) -> Array:
        """Each link's pair."""
        return np.repeat(np.arange(self.pairs), self.sizes)

    def where(self, kept: Array) -> Candidates:
        """Return the same pairs, with only the links in a mask."""
        indices = np.flatnonzero(kept)
        return Candidates(self.links.take(indices), np.searchsorted(indices, self.starts))

    def take(self, pairs: Array) -> Candidates:
        sizes = self.sizes[pairs]
        starts = np.append(0, sizes.cumsum())
        indices = np.repeat(self.starts[pairs] - starts[:-1], sizes) + np.arange(starts[-1])
        return Candidates(self.links.take(indices), starts)


def likely_cells(evidence: Evidence, prune: float) -> Cells:
    """Return the cells whose mean posterior is at least `prune`."""
    real = evidence.source.sentences.mask[:, :, None] & evidence.target.sentences.mask[:, None]
    return np.unravel_index(np.flatnonzero(real & (evidence.mean >= prune)), real.shape)
