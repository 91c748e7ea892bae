"""What a model makes of the batches of one text.

Swapped sides end here: a batch is turned to the model's order on the way in, and results are turned back.
"""

import numpy as np

from vaealign.arrays import Array, Floats
from vaealign.corpus.batches import Batch
from vaealign.corpus.token_map import TokenMaps, over_tokens
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.masks import as_block, listed
from vaealign.decoding.posterior import decode, link_posteriors
from vaealign.decoding.projection import link_strengths
from vaealign.formats.blocks import packed
from vaealign.formats.pharaoh import format_block
from vaealign.lattice.solve import Lattice
from vaealign.links import Links
from vaealign.model.model import Model
from vaealign.settings import Decoding
from vaealign.stages.protocol import pair_scores

_Both = tuple[Lattice, Lattice]


class BatchAligner:
    """`sides` are the text's vocabularies in the model's order. Several threads may call at once."""

    def __init__(
        self, model: Model, sides: tuple[Vocabulary, Vocabulary], swap: bool, decoding: Decoding
    ) -> None:
        self._extractor, self._swap, self._decoding = model.feature_extractor(*sides), swap, decoding
        self._search = model.search(sides, decoding)

    def links(self, batch: Batch, maps: TokenMaps) -> list[Links]:
        return listed(self._linked(batch, maps))

    def lines(self, batch: Batch, maps: TokenMaps) -> list[str]:
        return format_block(as_block(self._linked(batch, maps))).splitlines(keepends=True)

    def posteriors(self, batch: Batch, maps: TokenMaps) -> list[Floats]:
        return _cropped(
            over_tokens(link_posteriors(*self._lattices(batch), self._decoding.direction), maps), maps
        )

    def strengths(self, batch: Batch, maps: TokenMaps) -> list[Floats]:
        """Return each pair's two matrices for projection, as (2, source, target)."""
        return _cropped(
            np.stack([over_tokens(each, maps) for each in link_strengths(*self._lattices(batch))], 1), maps
        )

    def records(self, batch: Batch, maps: TokenMaps) -> list[bytes]:
        """Return each pair's links, confidences and scores, for an `AlignedBlock`."""
        lattices = self._lattices(batch)
        if self._search:
            linked, confidence = self._searched(batch, lattices)
            linked, confidence = over_tokens(linked, maps), confidence * linked
        else:
            linked = decode(*lattices, self._decoding, maps)
            confidence = link_posteriors(*lattices, self._decoding.direction)
        cells = np.unravel_index(np.flatnonzero(linked), linked.shape)
        # Emissions are ratios, so these say how far the other sentence beats the words' own frequencies.
        gains = np.array([lattice.posteriors.log_likelihood for lattice in lattices])
        scores = -gains / np.maximum(batch.source.lengths, batch.target.lengths)
        frequencies = self._extractor.log_frequency[:: -1 if self._swap else 1]
        unigrams = [(known[side.ids] * side.mask).sum(1, float) for known, side in zip(frequencies, batch)]
        numbers = np.vstack([scores, np.minimum(gains + unigrams[::-1], 0)]).T
        return packed(cells, over_tokens(confidence, maps)[cells].clip(0, 1), numbers)

    def pair_scores(self, batch: Batch) -> Array:
        return pair_scores(batch, *(lattice.posteriors.log_likelihood for lattice in self._lattices(batch)))

    def _linked(self, batch: Batch, maps: TokenMaps) -> Array:
        lattices = self._lattices(batch)
        if self._search:
            return over_tokens(self._searched(batch, lattices)[0], maps)
        return decode(*lattices, self._decoding, maps)

    def _lattices(self, batch: Batch) -> _Both:
        scorer = self._extractor.scorer
        forward, reverse = scorer(batch.swapped())[::-1] if self._swap else scorer(batch)
        return Lattice(forward), Lattice(reverse)

    def _searched(self, batch: Batch, lattices: _Both) -> tuple[Array, Array]:
        """Return a mask of the links between words, and their confidences."""
        assert self._search is not None
        if not self._swap:
            return self._search(self._extractor(batch, lattices))
        linked, confidence = self._search(self._extractor(batch.swapped(), lattices[::-1]))
        return linked.mT, confidence.mT


def _cropped(padded: Array, maps: TokenMaps) -> list[Floats]:
    sizes = zip(maps[0].lengths, maps[1].lengths)
    return [matrix[..., :rows, :columns].clip(max=1) for matrix, (rows, columns) in zip(padded, sizes)]
