"""Unsupervised training: each real pair x should be likelier than a corrupted copy x'.

    J = sum of log P(x) - log P(x'),    dJ / dw = sum of E[f | x] - E[f | x']

J grows without end as the weights do, so their L1 norm is kept as it starts.
"""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from vaealign.arrays import Array
from vaealign.corpus.batches import Batch, Sentences
from vaealign.decoding.evidence import FeatureExtractor
from vaealign.decoding.loglinear import sampling
from vaealign.decoding.loglinear.candidates import Candidates, likely_cells
from vaealign.decoding.loglinear.decoder import LogLinear, general_weights, weights_from
from vaealign.decoding.loglinear.features import FEATURES, NAMES
from vaealign.errors import VaealignError
from vaealign.runtime.job import Job
from vaealign.settings import TuneSettings, check_choice

_STEP_PAIRS = 50
_MOST_EXACT = 10  # candidate links in a pair that training enumerates


def starting_weights(start: str) -> Array:
    if start == "posterior":  # these link where the mean posterior exceeds 0.5
        return weights_from({"forward_posterior": 1, "reverse_posterior": 1, "links": -1})
    signs = np.array([feature.sign for feature in FEATURES])
    return signs / abs(signs).sum() if start == "slides" else general_weights()


def free_weights(settings: TuneSettings) -> Array:
    """Return a mask of the weights that training may change."""
    if not settings.free:
        return np.array([settings.start != "slides" or feature.sign != 0 for feature in FEATURES])
    for name in settings.free.split(","):
        check_choice("each name in free", name, NAMES)
    return np.isin(NAMES, settings.free.split(","))


def train_contrastive(
    extractor: FeatureExtractor, batches: list[Batch], settings: TuneSettings, random: Generator, job: Job
) -> LogLinear:
    def noisy(batch: Batch) -> Batch:
        sizes = map(len, extractor.text)
        return Batch(*(corrupt(side, settings.noise, size, random) for side, size in zip(batch, sizes)))

    def candidates(batch: Batch) -> Candidates:
        evidence = extractor(batch)
        return Candidates.of(evidence, likely_cells(evidence, settings.prune))

    # The real pairs, and their corrupted copies. Noise is drawn once, for both sides.
    both = [Candidates.joined(list(job.map(candidates, pairs))) for pairs in (batches, map(noisy, batches))]
    sizes, free = np.maximum(*(each.sizes for each in both)), free_weights(settings)
    pairs = np.flatnonzero((sizes <= _MOST_EXACT) | (settings.sampler != "exact"))
    if not len(pairs):
        raise VaealignError(f"the exact sampler needs pairs with at most {_MOST_EXACT} candidate links")
    start = starting_weights(settings.start)
    weights, squares, seen = start.copy(), np.zeros(len(start)), 0
    for epoch in range(settings.epochs):
        for chosen in np.array_split(random.permutation(pairs), -(-len(pairs) // _STEP_PAIRS)):
            calls = [
                partial(_expectation(settings, stream), each.take(chosen), weights)
                for each, stream in zip(both, random.spawn(2))
            ]
            gradients = np.subtract(*job.at_most(2).map(operator.call, calls)) * free
            squares, seen = squares + np.square(gradients).sum(0), seen + len(chosen)
            gradient = gradients.mean(0) / (squares / seen + 1 if settings.scaled else 1)
            step = settings.rate / (epoch + 1) * len(chosen) / len(pairs)
            # The pull is an implicit step, so that no strength of it overshoots.
            weights = (weights + step * (gradient + settings.pull * start)) / (1 + step * settings.pull)
            weights *= abs(start).sum() / abs(weights).sum()
            job.progress("tuning", seen, settings.epochs * len(pairs))
    return LogLinear(weights, settings.prune)


def _expectation(settings: TuneSettings, random: Generator) -> Callable[[Candidates, Array], Array]:
    if settings.sampler == "gibbs":
        return partial(sampling.gibbs, n=settings.samples, random=random)
    return sampling.exact if settings.sampler == "exact" else partial(sampling.top_n, n=settings.samples)


def corrupt(sentences: Sentences, kind: str, vocabulary_size: int, random: np.random.Generator) -> Sentences:
    """Add noise to sentences.

    New words are drawn evenly from the vocabulary, and no sentence loses its only word.
    """
    ids, lengths = sentences
    if kind == "shuffle":
        order = np.where(sentences.mask, random.random(ids.shape), 1).argsort(1, kind="stable")
        return Sentences(np.take_along_axis(ids, order, 1), lengths)
    change: Array = np.maximum({"delete": -1, "replace": 0, "insert": 1}[kind], 1 - lengths)
    place = random.integers(np.maximum(lengths, lengths + change))[:, None]
    lengths = (lengths + change).astype(np.int32)
    positions = np.arange(lengths.max())
    origins = positions - change[:, None] * (positions >= place)
    ids = np.take_along_axis(ids, origins.clip(0, ids.shape[1] - 1), 1)
    if kind != "delete":
        np.put_along_axis(ids, place, random.integers(vocabulary_size, size=place.shape), 1)
    return Sentences(ids * (positions < lengths[:, None]), lengths)
