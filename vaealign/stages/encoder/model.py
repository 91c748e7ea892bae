"""From an encoder's word vectors to one more emission score."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from vaealign.arrays import Floats, Tensors, joined, on_host, part
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.errors import UsageError, VaealignError
from vaealign.lattice.scores import Scores
from vaealign.settings import CPU, EncoderSettings, validated
from vaealign.stages.encoder.adapters import general_adapters
from vaealign.stages.protocol import BothScores, Languages, Scorer

if TYPE_CHECKING:
    from vaealign.stages.encoder.pretrained import Pretrained, Spellings

_LEAST = 1e-12
_CPU_WORDS = 4096  # on a side, whose vectors a thread holds at once


@dataclass
class Encoder:
    """A model stores the settings and the adapters. The network is opened once for each device."""

    uses_torch: ClassVar[bool] = True

    settings: EncoderSettings
    general: Tensors = field(default_factory=dict)  # the package's adapters, when the model was trained
    tuned: Tensors = field(default_factory=dict)  # more adapters, from a tuning on gold
    device: str = CPU
    opened: dict[str, Pretrained] = field(default_factory=dict, repr=False)

    @classmethod
    def named(cls, name: str | os.PathLike[str], device: str, known: Encoder | None = None) -> Encoder:
        """Open an encoder that the user names. One that only a stored model names is never downloaded.

        If it has the weights of a `known` one, it is used as that one was.
        """
        from vaealign.stages.encoder.pretrained import Pretrained

        if not (name := os.fspath(name)):
            raise UsageError("--encoder needs the name of a model or of a folder")
        name = os.path.realpath(name) if os.path.isdir(name) else name
        network = Pretrained.open(name, True, device)
        if known is None or known.settings.checksum != network.checksum:
            general, layers = general_adapters(network.checksum)
            known = cls(EncoderSettings(name, network.checksum, layers), general)
        settings = replace(known.settings, name=name)
        return cls(settings, known.general, known.tuned, device, {device: known._adapted(network)})

    def open(self, device: str) -> Pretrained:
        from vaealign.stages.encoder.pretrained import Pretrained

        if device not in self.opened:
            network = Pretrained.open(self.settings.name, False, device)
            if self.settings.checksum not in (None, network.checksum):
                raise VaealignError(
                    f"the model's encoder, {self.settings.name}, has changed since training; restore it, "
                    "name it with --encoder to use it as it is now, or pass --no-encoder"
                )
            self.opened[device] = self._adapted(network)
        return self.opened[device]

    def _adapted(self, network: Pretrained) -> Pretrained:
        return network.adapted([self.general, self.tuned], self.settings.layers)

    def tuned_with(self, adapters: Tensors) -> Encoder:
        """Return a copy with these in place of any adapters from an earlier tuning."""
        other = replace(self, tuned=adapters, opened={})
        other.opened[self.device] = other._adapted(self.open(self.device))
        return other

    def move(self, device: str) -> None:
        self.open(device)
        self.device = device

    def tensors(self) -> Tensors:
        return joined({"general": self.general, "tuned": self.tuned})

    def speller(self, source: Vocabulary, target: Vocabulary) -> Callable[[Batch], list[list[Spellings]]]:
        """Make the function that spells each side's sentences, for batches whose ids number these words."""
        spellings = [self.open(self.device).spell(side.words) for side in (source, target)]

        def spell(batch: Batch) -> list[list[Spellings]]:
            return [
                [[known[word] for word in ids[:length].tolist()] for ids, length in zip(*side)]
                for side, known in zip(batch, spellings)
            ]

        return spell

    def reader(self, source: Vocabulary, target: Vocabulary) -> Callable[[Batch], Floats]:
        """Make the function that gives the cosines of such a batch's words, as (batch, source, target)."""
        network, spell = self.open(self.device), self.speller(source, target)

        def read(batch: Batch) -> Floats:
            (sources, targets), (pairs, width) = spell(batch), batch.source.ids.shape
            cosines = np.zeros((pairs, width, batch.target.ids.shape[1]), np.float32)
            size = pairs if self.device != CPU else max(_CPU_WORDS // max(cosines.shape[1:]), 1)
            for rows in (slice(first, first + size) for first in range(0, pairs, size)):
                found = on_host(network.cosines(sources[rows], targets[rows]))
                cosines[rows, : found.shape[1], : found.shape[2]] = found
            return cosines

        return read

    def scorer(self, source: Vocabulary, target: Vocabulary) -> Scorer:
        read = self.reader(source, target)

        def score(batch: Batch, earlier: BothScores | None = None, /) -> BothScores:
            assert earlier is not None
            cosines = read(batch)
            forward, reverse = guided(
                earlier, evidence(cosines, batch, self.settings.sharpness), self.settings
            )
            return forward._replace(cosines=cosines.mT), reverse._replace(cosines=cosines)

        return score


def load(settings: dict[str, Any], languages: Languages, tensors: Tensors) -> Encoder:
    return Encoder(validated(EncoderSettings, settings), part(tensors, "general"), part(tensors, "tuned"))


def evidence(cosines: Floats, batch: Batch, sharpness: float) -> Floats:
    """Turn cosines into ratios, as (batch, source, target).

    A ratio is the geometric mean of a row's and a column's softmax, against a flat one's. Each pair's cosines
    are standardised, so that one sharpness serves every encoder.
    """
    real = batch.source.mask[:, :, None] & batch.target.mask[:, None]
    spread = cosines.std((1, 2), where=real, keepdims=True) + 1e-6
    scores = np.where(real, cosines / spread * sharpness, -np.inf)
    weights = np.exp(np.maximum(scores - scores.max((1, 2), keepdims=True), -300), dtype=np.float64) * real
    rows, columns = (weights.sum(axis, keepdims=True) + 1e-150 for axis in (2, 1))
    ratios = weights * np.sqrt(real.sum((1, 2), keepdims=True) / (rows * columns))
    return np.asarray(np.maximum(ratios, _LEAST), np.float32)


def guided(
    scores: BothScores, found: Floats, settings: EncoderSettings, rows: slice | list[int] = slice(None)
) -> BothScores:
    """Mix into the scores the evidence that was `found` for these `rows` of their batch."""

    def direction(plain: Scores, ratios: Floats) -> Scores:
        emission, null = on_host(plain.emission).copy(), on_host(plain.null).copy()
        with np.errstate(all="ignore"):  # the padding holds anything
            emission[rows] = emission[rows] ** np.float32(settings.own_share) * ratios
        null[rows] *= settings.null
        return plain._replace(emission=emission, null=null, teacher=plain)

    return direction(scores[0], found.mT), direction(scores[1], found)
