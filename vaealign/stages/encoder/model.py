"""From an encoder's word vectors to one more emission score."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from vaealign.arrays import Floats, Tensors, on_host
from vaealign.corpus.batches import Batch
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.errors import UsageError, VaealignError
from vaealign.lattice.scores import Scores
from vaealign.settings import CPU, EncoderSettings, validated
from vaealign.stages.protocol import BothScores, Languages, Scorer

if TYPE_CHECKING:
    from vaealign.stages.encoder.pretrained import Pretrained

_LEAST = 1e-12


@dataclass
class Encoder:
    """A model stores only the settings. The network is opened once for each device."""

    uses_torch: ClassVar[bool] = True

    settings: EncoderSettings
    device: str = CPU

    @classmethod
    def named(cls, name: str | os.PathLike[str], device: str) -> Encoder:
        """Open an encoder that the user names. One that only a stored model names is never downloaded."""
        if not (name := os.fspath(name)):
            raise UsageError("--encoder needs the name of a model or of a folder")
        encoder = cls(EncoderSettings(os.path.realpath(name) if os.path.isdir(name) else name), device)
        encoder.settings = replace(encoder.settings, checksum=encoder.open(device, download=True).checksum)
        return encoder

    def __post_init__(self) -> None:
        self._opened: dict[str, Pretrained] = {}

    def open(self, device: str, download: bool = False) -> Pretrained:
        from vaealign.stages.encoder.pretrained import Pretrained

        if device not in self._opened:
            network = Pretrained(self.settings.name, download, device)
            if self.settings.checksum not in (None, network.checksum):
                raise VaealignError(
                    f"the model's encoder, {self.settings.name}, has changed since training; restore it, "
                    "name it with --encoder to use it as it is now, or pass --no-encoder"
                )
            self._opened[device] = network
        return self._opened[device]

    def move(self, device: str) -> None:
        self.open(device)
        self.device = device

    def tensors(self) -> Tensors:
        return {}

    def reader(self, source: Vocabulary, target: Vocabulary) -> Callable[[Batch], Floats]:
        """Make the function that gives the evidence for batches whose ids number these words."""
        network = self.open(self.device)
        spellings = network.spell(source.words), network.spell(target.words)

        def read(batch: Batch) -> Floats:
            one, other = map(network.vectors, batch, spellings)
            return evidence(on_host(one @ other.mT), batch, self.settings.sharpness)

        return read

    def scorer(self, source: Vocabulary, target: Vocabulary) -> Scorer:
        read = self.reader(source, target)

        def score(batch: Batch, earlier: BothScores | None = None, /) -> BothScores:
            assert earlier is not None
            return guided(earlier, read(batch), self.settings)

        return score


def load(settings: dict[str, Any], languages: Languages, tensors: Tensors) -> Encoder:
    return Encoder(validated(EncoderSettings, settings))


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
