"""Training one of the link scorer's networks, by logistic regression on cells."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from vaealign.arrays import Array, Ints
from vaealign.decoding.scorer.inputs import SWAPPED_CELL, SWAPPED_WORD, Inputs
from vaealign.decoding.scorer.network import Network
from vaealign.runtime.adam import Adam

_BATCH, _WARM_STEPS = 512, 20
_NOISE_ROWS = 8192  # drawing fresh noise for every step would take most of the time


class Schedule(NamedTuple):
    steps: int
    rate: float
    decay: float  # towards the start
    embedding_decay: float
    jitter: (
        float  # on every input; it hides the faint embeddings of rare words, which would be learnt by heart
    )
    symmetric: bool = False  # the network stays one that gives the same odds with the sides exchanged


def log_odds(
    weights: Sequence[Tensor], seen: Sequence[Tensor], picked: Tensor, noise: Tensor | float = 0
) -> Tensor:
    """Score the `picked` cells, from a `Network` and `as_tensors` of the inputs."""
    embedding, cell, windows, first_bias, second, second_bias, last, last_bias = weights
    cells, ends, words, keys = seen
    rows = (ends.index_select(0, picked).unsqueeze(2) + torch.arange(-1, 2)).flatten()  # cell, side, place
    words = words.index_select(0, rows)
    if embedding.numel():
        word, ending = (embedding.index_select(0, key) for key in keys.index_select(0, rows).T)
        # The last number is 0 in a blank row, which keeps the unknown word's embedding at zero.
        words = torch.cat([words, (word + ending) * words[:, -1:]], 1)
    inputs = torch.cat([cells.index_select(0, picked), words.view(len(picked), -1)], 1) + noise
    hidden = torch.addmm(first_bias, inputs, torch.cat([cell, windows.flatten(0, 2)])).relu()
    return torch.addmm(second_bias, hidden, second).relu() @ last + last_bias


def as_tensors(seen: Inputs, keys: Ints) -> list[Tensor]:
    """Convert inputs, with the `key_rows` of their text, to what `log_odds` takes."""
    return list(
        map(torch.from_numpy, (seen.cells, seen.ends, seen.words, keys.take(seen.ids, 0, mode="wrap")))
    )


def swapped(weights: Sequence[Tensor]) -> list[Tensor]:
    """Return the network that gives these odds with the sides exchanged. Its units are in reverse order."""
    embedding, cell, windows, first_bias, second, second_bias, last, last_bias = weights
    first = (
        cell[SWAPPED_CELL[: len(cell)]].flip(1),
        windows[:, :, SWAPPED_WORD].flip(0, 3),
        first_bias.flip(0),
    )
    return [embedding, *first, second.flip(0, 1), second_bias.flip(0), last.flip(0), last_bias]


def _symmetric(weights: Sequence[Tensor]) -> list[Tensor]:
    return [(own + other) / 2 for own, other in zip(weights, swapped(weights))]


def train_network(
    start: Network, seen: Sequence[Tensor], pool: Array, sure: Array, schedule: Schedule, seed: int
) -> Network:
    """Train on cells drawn evenly from `pool`. `sure` is true at every cell that is a link.

    The units that `start` leaves without inputs get random ones.
    """
    random, optimiser = torch.Generator().manual_seed(seed), Adam()
    anchors = list(map(torch.from_numpy, start))
    weights = _woken(anchors, random)
    weights = [weight.requires_grad_() for weight in (_symmetric(weights) if schedule.symmetric else weights)]
    inputs = len(start.cell) + start.windows[..., 0].size
    noise = schedule.jitter * torch.randn(_NOISE_ROWS + _BATCH, inputs, generator=random)
    cells, labels, steps = torch.from_numpy(pool), torch.from_numpy(sure), schedule.steps
    for step, offset in enumerate(torch.randint(_NOISE_ROWS, (steps,), generator=random).tolist()):
        share = min((step + 1) / _WARM_STEPS, 1 - step / steps)
        picked = cells[torch.randint(len(cells), (_BATCH,), generator=random)]
        odds = log_odds(weights, seen, picked, noise[offset : offset + _BATCH])
        loss = functional.binary_cross_entropy_with_logits(odds, labels[picked].float())
        gradients = torch.autograd.grad(loss, weights, materialize_grads=True)
        for weight, anchor, gradient in zip(
            weights, anchors, _symmetric(gradients) if schedule.symmetric else gradients
        ):
            decay = schedule.embedding_decay if weight is weights[0] else schedule.decay
            weight.detach().lerp_(anchor, share * min(schedule.rate * decay, 0.5))
            optimiser.step(weight, gradient, share * schedule.rate)
    return Network(*(weight.detach().numpy() for weight in weights))


def _woken(weights: Sequence[Tensor], random: torch.Generator) -> list[Tensor]:
    """Return a copy with small random values in place of the zeros that would keep a part from learning."""
    embedding, cell, windows, first_bias, second, second_bias, last, last_bias = weights

    def drawn(weight: Tensor) -> Tensor:
        return weight.where(weight != 0, torch.rand(weight.shape, generator=random) * 0.2 - 0.1)

    later = (second, second_bias, last, last_bias)
    return [
        embedding.clone(),
        *map(drawn, (cell, windows, first_bias)),
        *map(torch.clone if last.any() else drawn, later),
    ]
