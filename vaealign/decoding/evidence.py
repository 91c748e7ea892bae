"""What a model's stages say about a batch, word by word."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, on_host
from vaealign.corpus.batches import Batch, Sentences
from vaealign.decoding.posterior import by_word, link_posteriors
from vaealign.decoding.scorer.profiles import Profiles
from vaealign.lattice.scores import Scores
from vaealign.lattice.solve import Lattice
from vaealign.stages.protocol import Languages, Scorer

Cells = tuple[Array, ...]  # the (pair, source, target) indices of some cells of a batch, in that order

_SMALLEST = 1e-20


class Side(NamedTuple):
    """Arrays are (batch, word)."""

    sentences: Sentences
    null: Floats  # the log ratio under NULL
    log_frequency: Floats  # in the training text


class Evidence(NamedTuple):
    """Matrices are (batch, source, target). Posteriors are zero in the padding, and ratios are unset."""

    source: Side
    target: Side
    forward: Floats
    reverse: Floats
    mean: Floats  # what posterior decoding sees
    first_stage: Floats  # the mean under the stage before the last
    forward_ratio: Floats
    reverse_ratio: Floats
    profiles: Profiles  # of the whole text's words
    cosines: Floats | None = None  # an encoder's

    @property
    def batch(self) -> Batch:
        return Batch(self.source.sentences, self.target.sentences)


# Gives a (batch, source, target) mask of the links, and a confidence for each in the same shape.
Search = Callable[[Evidence], tuple[Array, Array]]


class FeatureExtractor:
    """Gives the evidence for batches of a text, from its scorer and the (model's, text's) vocabularies."""

    def __init__(
        self, scorer: Scorer, known: Languages, text: Languages, profiles: Callable[[], Profiles]
    ) -> None:
        self.scorer, self._known, self.text = scorer, known, text
        self._profiles = cache(profiles)

    @cached_property
    def log_frequency(self) -> list[Floats]:
        """Of each side's words, in the training text."""
        return [known.log_frequency(side).astype(np.float32) for known, side in zip(self._known, self.text)]

    def __call__(self, batch: Batch, lattices: tuple[Lattice, ...] = ()) -> Evidence:
        """Gather the evidence for a batch. `lattices` are its forward and reverse ones, if at hand."""
        onward, back = lattices or map(Lattice, self.scorer(batch))
        forward, reverse = onward.scores, back.scores
        nulls = logarithm(_null(reverse, forward)), logarithm(_null(forward, reverse))
        frequencies = (known.take(side.ids) for known, side in zip(self.log_frequency, batch))
        source, target = map(Side, batch, nulls, frequencies)
        one, other, mean = (link_posteriors(onward, back, way) for way in ("forward", "reverse", "both"))
        first_stage = mean
        if forward.teacher and reverse.teacher:
            first_stage = link_posteriors(Lattice(forward.teacher), Lattice(reverse.teacher), "both")
        emissions = on_host(forward.emission.mT), on_host(reverse.emission)
        ratios = (by_word(emission, forward, reverse) for emission in emissions)
        matrices = one, other, mean, first_stage, next(ratios), next(ratios)
        return Evidence(source, target, *matrices, self._profiles(), reverse.cosines)


def logarithm(values: Array) -> Floats:
    """Take logarithms that are finite even at zero."""
    return np.log(np.maximum(values, _SMALLEST), dtype=np.float32)


def _null(generating: Scores, given: Scores) -> Array:
    """Return each word's NULL ratio. A word of several pieces has that of its last piece."""
    if given.word_sizes is None:
        return on_host(generating.null)
    return np.take_along_axis(on_host(generating.null), given.word_sizes.cumsum(1) - 1, 1)
