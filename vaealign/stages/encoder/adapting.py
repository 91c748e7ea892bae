"""Training adapters, so that the words that a gold links have the greatest cosines."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from vaealign.arrays import Array, Tensors, on_host
from vaealign.links import POSSIBLE, SURE
from vaealign.runtime.adam import Adam
from vaealign.runtime.job import Job
from vaealign.runtime.torch_threads import one_torch_thread
from vaealign.stages.encoder.linear import linear_layers, with_layers
from vaealign.stages.encoder.pretrained import Pretrained, Spellings

_RANK, _RATE, _WARM_UP = 8, 0.003, 0.1
_STEP_PIECES, _STEPS_AT_ONCE = 300, 6
_LONGEST = 400  # pieces of a pair; the gradient of a longer one would take much memory
_SHARPNESS, _UNLINKED = 1.8, 1.5  # the second is the standardised cosine that stands for NULL


class LabelledPair(NamedTuple):
    source: Spellings
    target: Spellings
    labels: Array  # (source, target): 0, POSSIBLE or SURE

    @property
    def pieces(self) -> int:
        return sum(map(len, self.source)) + sum(map(len, self.target))


class _Adapted(nn.Module):
    def __init__(self, frozen: nn.Linear, random: torch.Generator) -> None:
        super().__init__()
        self.frozen, device = frozen, frozen.weight.device
        down = torch.randn(_RANK, frozen.in_features, generator=random) / frozen.in_features**0.5
        self.down = nn.Parameter(down.to(device))
        self.up = nn.Parameter(torch.zeros(frozen.out_features, _RANK, device=device))

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.frozen(inputs) + inputs @ self.down.T @ self.up.T
        return outputs


def train_adapters(
    encoder: Pretrained,
    golds: Sequence[Sequence[LabelledPair]],
    epochs: int,
    most_pieces: int,
    seed: int,
    job: Job,
) -> list[Tensors]:
    """Learn adapters from each of some golds, to be added to the encoder's own. Threads take a gold each."""
    trainers = [_Trainer(encoder, pairs, epochs, most_pieces, seed) for pairs in golds]
    total = sum(trainer.pairs for trainer in trainers)
    with one_torch_thread():
        while working := [trainer for trainer in trainers if trainer.done < 1]:
            done = sum(int(min(trainer.done, 1) * trainer.pairs) for trainer in trainers)
            job.progress("adapting the encoder", done, total)
            list(job.map(_Trainer.advance, working))
    job.progress("adapting the encoder", total, total)
    return [
        {key: on_host(weight.detach()).astype(np.float16) for key, weight in trainer.weights.items()}
        for trainer in trainers
    ]


class _Trainer:
    """`done` is the fraction of its work that is done, and `pairs` is about how many it will read in all."""

    def __init__(
        self, encoder: Pretrained, pairs: Sequence[LabelledPair], epochs: int, most_pieces: int, seed: int
    ) -> None:
        random, self._optimiser = torch.Generator().manual_seed(seed), Adam()
        layers = {name: _Adapted(layer, random) for name, layer in linear_layers(encoder.network).items()}
        self.weights = {
            f"{name}.{end}": getattr(layers[name], end) for name in layers for end in ("up", "down")
        }
        self._encoder = encoder.running(with_layers(encoder.network, dict(layers)))
        pairs = [pair for pair in pairs if pair.pieces <= _LONGEST]
        pieces = sum(pair.pieces for pair in pairs)
        self._steps, self._pieces = (
            _steps(pairs, np.random.default_rng(seed)),
            min(epochs * pieces, most_pieces),
        )
        self.pairs, self.done = len(pairs) * self._pieces // max(pieces, 1), float(not pairs)

    def advance(self) -> None:
        """Take a few steps, so that progress and an interrupt need not wait for them all."""
        weights = list(self.weights.values())
        for step in islice(self._steps, _STEPS_AT_ONCE):
            if self.done >= 1:
                return
            part, (sources, targets, labels) = sum(pair.pieces for pair in step) / self._pieces, zip(*step)
            share = min((self.done + part) / _WARM_UP, (1 - self.done) / (1 - _WARM_UP), 1)
            loss = torch.stack(list(map(_loss, self._encoder.cosines(sources, targets), labels))).sum()
            gradients = torch.autograd.grad(loss / _STEP_PIECES, weights, materialize_grads=True)
            clipping = 1 / torch.nn.utils.get_total_norm(gradients).clamp(min=1)
            for weight, gradient in zip(weights, gradients):
                self._optimiser.step(weight, gradient * clipping, share * _RATE)
            self.done += part


def _steps(pairs: Sequence[LabelledPair], random: np.random.Generator) -> Iterator[list[LabelledPair]]:
    """Yield endless groups of pairs, which are of similar length so that there is little padding."""
    sizes = np.array([pair.pieces for pair in pairs])
    while True:
        order = np.argsort(sizes * random.uniform(0.9, 1.1, len(sizes)))
        groups = np.split(order, np.flatnonzero(np.diff(sizes[order].cumsum() // _STEP_PIECES)) + 1)
        for index in random.permutation(len(groups)):
            yield [pairs[row] for row in groups[index]]


def _loss(cosines: Tensor, labels: Array) -> Tensor:
    """Return the cross-entropy of one pair's gold, as each word of either side chooses a partner or NULL."""
    cosines = cosines[: len(labels), : labels.shape[1]]
    given = torch.from_numpy(labels).to(cosines.device)
    standardised = (cosines - cosines.mean()) / (cosines.var(correction=0) + 1e-6).sqrt()
    scores = ((standardised - _UNLINKED) * _SHARPNESS).masked_fill(given == POSSIBLE, -1e4)

    def by_rows(scores: Tensor, given: Tensor) -> Tensor:
        chosen = torch.cat([given == SURE, (given == 0).all(1, keepdim=True)], 1)
        return -(nn.functional.pad(scores, (0, 1)).log_softmax(1) * chosen).sum()

    return by_rows(scores, given) + by_rows(scores.T, given.T)
