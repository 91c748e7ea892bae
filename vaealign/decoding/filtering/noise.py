"""How likely each pair is to be noise of each kind.

Noise is made up from a sample of the corpus: its pairs are mismatched, or one side is cut short. A logistic
regression learns to tell each kind from the real pairs, and EM then finds how much of each the corpus holds.
"""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array
from vaealign.corpus.batches import Batch, Ragged, Sentences, group_by_length
from vaealign.decoding.filtering.signs import Signs
from vaealign.decoding.regression import logistic_regression

KINDS = ("misaligned", "truncated", "truncated")  # the last two are of the source and of the target
_LEAST_WORDS = 6  # in a sentence that is worth cutting short
_KEPT = 0.3, 0.65  # the least and the most of it that is left
_PULL, _ROUNDS, _EM_STEPS = 1.0, 3, 20
_SUSPECT = 0.7  # log odds
_LEAST_SHARE = 0.005
_CAUTION = 6.0  # keeping a bad pair is this many times as costly as dropping a good one


def made_up_noise(sample: list[Batch], order: Array, random: np.random.Generator) -> list[list[Batch]]:
    """Make batches of each kind of noise. `order` sorts the sample's pairs by their lines."""
    source, target = (Ragged.joined(list(side)) for side in zip(*sample))
    following = np.empty_like(order)
    following[order] = np.roll(order, -1)  # the hardest mismatch, as neighbours share their topic
    groups = group_by_length(source.lengths, target.lengths[following])
    cut = ([each for batch in sample if (each := _cut_short(batch, side, random))] for side in range(2))
    return [[Batch(source.take(rows), target.take(following[rows])) for rows in groups], *cut]


def _cut_short(batch: Batch, side: int, random: np.random.Generator) -> Batch | None:
    if not len(rows := np.flatnonzero(batch[side].lengths >= _LEAST_WORDS)):
        return None
    whole = list(batch.take(rows))
    lengths = np.ceil(whole[side].lengths * random.uniform(*_KEPT, len(rows))).astype(np.int32)
    whole[side] = Sentences(whole[side].ids, lengths).take(np.arange(len(rows)))
    return Batch(*whole)


class Lengths(NamedTuple):
    """How the logarithms of two sides' lengths usually differ, as in Gale and Church's aligner."""

    centre: float
    spread: float

    @classmethod
    def of(cls, signs: Signs) -> Lengths:
        centre = float(np.median(np.diff(np.log(signs.characters))))
        return cls(centre, max(1.48 * float(np.median(abs(cls(centre, 1).deviations(signs)))), 0.05))

    def deviations(self, signs: Signs) -> Array:
        """Say by how many spreads each target is longer than its source implies. Short pairs vary more."""
        excess = np.diff(np.log(signs.characters))[:, 0] - self.centre
        return np.asarray(excess / self.spread / np.sqrt(0.5 + 20 / signs.words.sum(1)))


def _inputs(signs: Signs, lengths: Lengths) -> Array:
    words, deviation = signs.words.sum(1, keepdims=True), lengths.deviations(signs)[:, None].clip(-8, 8)
    gains, size = (signs.gains / signs.words).clip(-2, 3), np.sqrt(words.clip(max=80) / 40)
    open_ends = signs.closed[:, ::-1] * (1 - signs.closed)
    alignment = gains, signs.linked, signs.tail_linked - signs.linked
    length = deviation, abs(deviation), deviation**2 / 4
    return np.hstack(
        [np.ones_like(size), size, *alignment, gains * size, signs.linked * size, *length, open_ends]
    )


class NoiseModel(NamedTuple):
    lengths: Lengths
    weights: Array  # (kind, input): for the log odds against a real pair

    @classmethod
    def learn(cls, real: Signs, noise: list[Signs | None]) -> NoiseModel:
        """Learn from a sample of the corpus, and from each kind of noise that could be made of it."""
        lengths = Lengths.of(real)
        inputs, clean = _inputs(real, lengths), np.ones(len(real.words), np.bool_)
        made_up = [inputs[:0] if each is None else _inputs(each, lengths) for each in noise]
        for _ in range(_ROUNDS):  # the sample has noise too, which each round leaves out of the next
            weights = np.array([_log_ratio(each, inputs[clean]) for each in made_up])
            odds = np.einsum("pi,ki->pk", inputs, weights)
            clean = odds.max(1) <= max(_SUSPECT, np.quantile(odds.max(1), 0.2))
        shares = np.full(len(KINDS), 0.05)
        for _ in range(_EM_STEPS):
            chances = _chances(odds + np.log(shares / max(1 - shares.sum(), 0.1)))
            shares = np.maximum(chances.mean(0), _LEAST_SHARE)
        weights[:, 0] += np.log(_CAUTION * shares / max(1 - shares.sum(), 0.1))
        return cls(lengths, weights)

    def chances(self, signs: Signs) -> Array:
        """Return each pair's probability of being noise of each kind, as (pair, kind)."""
        return _chances(np.einsum("pi,ki->pk", _inputs(signs, self.lengths), self.weights))


def _log_ratio(noise: Array, real: Array) -> Array:
    """Fit the weights that give log p(inputs | noise) - log p(inputs | real)."""
    weights = np.zeros(real.shape[1])
    if len(noise):
        weights = logistic_regression(
            np.vstack([noise, real]), np.arange(len(noise) + len(real)) < len(noise), weights, _PULL
        )
    weights[0] += np.log(len(real) / len(noise)) if len(noise) else -100
    return weights


def _chances(odds: Array) -> Array:
    scaled = np.exp(odds.clip(max=50))
    return np.asarray(scaled / (1 + scaled.sum(1, keepdims=True)))
