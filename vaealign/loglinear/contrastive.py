"""Unsupervised training: each real pair x should be likelier than its noisy twin x'.

    J = sum of log P(x) - log P(x'),    dJ / dw = sum of E[f | x] - E[f | x']

J grows without end as the weights do, so their L1 norm is kept as it starts.
"""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.batches import Batch
from vaealign.errors import VaealignError
from vaealign.loglinear import sampling
from vaealign.loglinear.candidates import Candidates, likely_cells
from vaealign.loglinear.decoder import LogLinear, general_weights, weights_from
from vaealign.loglinear.evidence import Witness
from vaealign.loglinear.features import FEATURES, NAMES
from vaealign.loglinear.noise import corrupt
from vaealign.progress import Progress
from vaealign.settings import TuneSettings, check_choice
from vaealign.threads import ordered_map

_STEP_PAIRS = 50
_MOST_EXACT = 10  # candidate links in a pair that training enumerates


def starting_weights(start: str, encoded: bool = False) -> Array:
    if start == "posterior":  # these link where the mean posterior exceeds 0.5
        return weights_from({"forward_posterior": 1, "reverse_posterior": 1, "links": -1})
    signs = np.array([feature.sign for feature in FEATURES])
    return signs / abs(signs).sum() if start == "slides" else general_weights(encoded)


def free_weights(settings: TuneSettings) -> Array:
    """True for those that training may change."""
    if not settings.free:
        return np.array([settings.start != "slides" or feature.sign != 0 for feature in FEATURES])
    for name in settings.free.split(","):
        check_choice("each name in free", name, NAMES)
    return np.isin(NAMES, settings.free.split(","))


def train_contrastive(
    witness: Witness, batches: list[Batch], settings: TuneSettings, free: Array, random: np.random.Generator,
    threads: int, progress: Progress,
) -> LogLinear:  # fmt: skip
    twins = _twins(witness, batches, settings, random, threads)
    pairs = np.flatnonzero(
        (np.maximum(*(twin.sizes for twin in twins)) <= _MOST_EXACT) | (settings.sampler != "exact")
    )
    if not len(pairs):
        raise VaealignError(f"the exact sampler needs pairs with at most {_MOST_EXACT} candidate links")
    start = starting_weights(settings.start, witness.encoded)
    weights, squares, seen = start.copy(), np.zeros(len(start)), 0
    for epoch in range(settings.epochs):
        for chosen in np.array_split(random.permutation(pairs), -(-len(pairs) // _STEP_PAIRS)):
            jobs = [
                partial(_expectation(settings, stream), twin.take(chosen), weights)
                for twin, stream in zip(twins, random.spawn(2))
            ]
            gradients = np.subtract(*ordered_map(operator.call, jobs, min(threads, 2))) * free
            squares, seen = squares + np.square(gradients).sum(0), seen + len(chosen)
            gradient = gradients.mean(0) / (squares / seen + 1 if settings.scaled else 1)
            step = settings.rate / (epoch + 1) * len(chosen) / len(pairs)
            # The pull is an implicit step, so that no strength of it overshoots.
            weights = (weights + step * (gradient + settings.pull * start)) / (1 + step * settings.pull)
            weights *= abs(start).sum() / abs(weights).sum()
            progress("tuning", seen, settings.epochs * len(pairs))
    return LogLinear(weights, settings.prune)


def _twins(
    witness: Witness, batches: list[Batch], settings: TuneSettings, random: np.random.Generator, threads: int
) -> list[Candidates]:
    """The real pairs' candidates, and the noisy ones'. Noise is drawn once, for both sides."""

    def noisy(batch: Batch) -> Batch:
        return Batch(
            *(corrupt(side, settings.noise, len(text), random) for side, text in zip(batch, witness.text))
        )

    def candidates(batch: Batch) -> Candidates:
        evidence = witness(batch)
        return Candidates.of(evidence, likely_cells(evidence, settings.prune))

    return [
        Candidates.joined(list(ordered_map(candidates, twin, threads)))
        for twin in (batches, map(noisy, batches))
    ]


def _expectation(settings: TuneSettings, random: np.random.Generator) -> Callable[[Candidates, Array], Array]:
    if settings.sampler == "gibbs":
        return partial(sampling.gibbs, n=settings.samples, random=random)
    return sampling.exact if settings.sampler == "exact" else partial(sampling.top_n, n=settings.samples)
