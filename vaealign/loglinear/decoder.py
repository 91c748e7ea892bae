"""The log-linear decoder: its weights and any link scorer, and the links that they give a batch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vaealign.arrays import Array, Tensors
from vaealign.corpus.batches import Batch
from vaealign.decode import listed
from vaealign.links import Links
from vaealign.loglinear.candidates import Candidates, likely_cells
from vaealign.loglinear.evidence import Witness
from vaealign.loglinear.features import FEATURES, NAMES
from vaealign.loglinear.neighbourhood import Neighbourhoods, Spellings, nearby_cells
from vaealign.loglinear.scorer import LinkScorer
from vaealign.loglinear.search import n_best
from vaealign.settings import TuneSettings

LEAST_ODDS = -4.0  # the link scorer prunes cells whose log odds are lower


def weights_from(named: dict[str, float]) -> Array:
    return np.array([named.get(name, 0) for name in NAMES], np.float64)


def general_weights() -> Array:
    """One set for every language pair."""
    return np.array([feature.start for feature in FEATURES])


@dataclass
class LogLinear:
    weights: Array = field(default_factory=general_weights)
    prune: float = TuneSettings.prune  # without a link scorer, the least mean posterior of a candidate
    scorer: LinkScorer | None = None  # after tuning on gold, and only then

    def decoder(self, witness: Witness) -> Callable[[Batch], list[Links]]:
        """For batches of the witness's text. Several threads may call it at once."""
        spellings = Spellings.of(witness.text, self.scorer.keys) if self.scorer else []

        def decode(batch: Batch) -> list[Links]:
            evidence = witness(batch)
            if self.scorer:
                cells = nearby_cells(evidence)
                odds = self.scorer(Neighbourhoods.of(evidence, cells, spellings))
                kept = np.flatnonzero(odds > LEAST_ODDS)
                candidates = Candidates.of(evidence, tuple(index.take(kept) for index in cells))
                candidates.links["learnt"] = odds.take(kept)
            else:
                candidates = Candidates.of(evidence, likely_cells(evidence, self.prune))
            best = candidates.where(n_best(candidates, self.weights, 1).masks[0])
            linked = np.zeros(evidence.mean.shape, np.bool_)
            linked[best.owners, best.links["source"], best.links["target"]] = True
            return listed(linked)

        return decode

    def tensors(self) -> Tensors:
        return self.scorer.tensors() if self.scorer else {}

    def manifest(self) -> dict[str, Any]:
        weights = dict(zip(NAMES, self.weights.tolist()))
        return {"tuned_on_gold": self.scorer is not None, "prune": self.prune, "weights": weights}

    @classmethod
    def from_stored(cls, manifest: dict[str, Any], tensors: Tensors) -> "LogLinear":
        weights = weights_from(manifest["weights"])
        if manifest["weights"].keys() - NAMES or not np.isfinite(weights).all():
            raise ValueError("its decoder's weights do not fit the features")
        scorer = LinkScorer.from_tensors(tensors) if manifest["tuned_on_gold"] else None
        return cls(weights, TuneSettings(prune=manifest["prune"]).prune, scorer)
