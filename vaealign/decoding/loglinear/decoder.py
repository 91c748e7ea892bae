"""The log-linear decoder: its weights and any link scorer, and the links that they give a batch."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vaealign.arrays import Array, Tensors
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.evidence import Evidence, Search
from vaealign.decoding.loglinear.candidates import Candidates, likely_cells
from vaealign.decoding.loglinear.features import FEATURES, NAMES
from vaealign.decoding.loglinear.search import n_best
from vaealign.decoding.scorer.scorer import LinkScorer
from vaealign.settings import TuneSettings, validated

LEAST_ODDS = -4.0  # the link scorer prunes cells whose log odds are lower


def weights_from(named: dict[str, float]) -> Array:
    return np.array([named.get(name, 0) for name in NAMES], np.float64)


def general_weights() -> Array:
    """Return the weights that serve every language pair."""
    return weights_from({feature.name: feature.start for feature in FEATURES})


@dataclass
class LogLinear:
    weights: Array = field(default_factory=general_weights)
    prune: float = TuneSettings.prune  # without a link scorer, the least mean posterior of a candidate
    scorer: LinkScorer | None = None  # after tuning on gold, and only then

    def search(self, text: tuple[Vocabulary, ...]) -> Search:
        """Make the search for batches whose ids number these words. Several threads may call it at once."""
        judge = self.scorer and self.scorer.reader(text)

        def best_links(evidence: Evidence) -> tuple[Array, Array]:
            confidence = evidence.mean
            if judge:
                cells, odds, confidence = judge(evidence)
                kept = np.flatnonzero(odds > LEAST_ODDS)
                candidates = Candidates.of(evidence, cells := tuple(index.take(kept) for index in cells))
                candidates.links["learnt"] = odds.take(kept)
            else:
                cells = likely_cells(evidence, self.prune)
                candidates = Candidates.of(evidence, cells)
            linked = np.zeros(confidence.shape, np.bool_)
            linked[cells] = n_best(candidates, self.weights, 1).masks[0]
            return linked, confidence

        return best_links

    def tensors(self) -> Tensors:
        return self.scorer.tensors() if self.scorer else {}

    def manifest(self) -> dict[str, Any]:
        weights = dict(zip(NAMES, self.weights.tolist()))
        return {"tuned_on_gold": self.scorer is not None, "prune": self.prune, "weights": weights}

    @classmethod
    def from_stored(cls, manifest: dict[str, Any], tensors: Tensors) -> LogLinear:
        weights = weights_from(manifest["weights"])
        if manifest["weights"].keys() - NAMES or not np.isfinite(weights).all():
            raise ValueError("its decoder's weights do not fit the features")
        scorer = LinkScorer.from_tensors(tensors) if manifest["tuned_on_gold"] else None
        return cls(weights, validated(TuneSettings, manifest).prune, scorer)
