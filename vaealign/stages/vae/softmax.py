"""The softmax. With s(w, y) the decoder's score for word w from latent y:

    log p(w | y) / p(w) = s(w, y) - log sum_v p(v) exp s(v, y)

The sum runs over the *negatives*: a sample of running text, or for the exact softmax the whole vocabulary.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from vaealign.arrays import Array, Ints
from vaealign.lattice.autograd import IMPOSSIBLE

_CHUNK = 1 << 21  # scores held at once


class Negatives(NamedTuple):
    """The batch is cut into equal groups of sentences, and each group has its own sample."""

    vectors: Tensor  # (groups, words, latent + 1)
    log_share: Tensor  # (groups, words)

    @classmethod
    def fixed(cls, decoder: Callable[[Tensor], Tensor], bags: Tensor, log_share: Tensor) -> Negatives:
        """Use the same words as negatives for every sentence."""
        return cls(decoder(bags)[None], log_share[None])

    @classmethod
    def from_batch(cls, vectors: Tensor, mask: Tensor, group_size: int) -> Negatives:
        """Use each group's own tokens as negatives.

        A word is then among its own negatives, which bounds its ratio. The batch must be whole groups, or
        less than one.
        """
        mask = mask.view(max(1, len(mask) // group_size), -1)
        log_share = torch.where(mask, -mask.sum(1, keepdim=True).log(), IMPOSSIBLE)
        return cls(vectors.view(*mask.shape, -1), log_share)


def weighted_bags(bags: Ints, shares: Array) -> tuple[Tensor, Tensor]:
    """Return the bags that have any share, and its logarithm: what `Negatives.fixed` takes."""
    return torch.from_numpy(bags[shares > 0]), torch.from_numpy(np.log(shares[shares > 0])).float()


def word_scores(latent: Tensor, vectors: Tensor) -> Tensor:
    """Return s for each word of `vectors` from each latent, as (batch, generated, given)."""
    return torch.baddbmm(vectors[..., -1:], vectors[..., :-1], latent.mT)


def log_normaliser(latent: Tensor, negatives: Negatives) -> Tensor:
    """Return the log of the softmax's denominator, as (batch, position)."""
    grouped = latent.view(len(negatives.vectors), -1, latent.shape[2])
    bias = negatives.vectors[..., -1] + negatives.log_share
    result: Tensor = _LogSumExp.apply(grouped, negatives.vectors[..., :-1], bias)
    return result.view(latent.shape[:2])


def likeliest(latent: Tensor, negatives: Negatives) -> Tensor:
    """Return the best of one group of negatives for each latent."""
    bias = negatives.vectors[..., -1] + negatives.log_share
    scores = _scores(latent[None], negatives.vectors[..., :-1], bias)
    return torch.cat([chunk[0].argmax(1) for chunk in scores])


def _scores(latent: Tensor, weights: Tensor, bias: Tensor) -> Iterator[Tensor]:
    """Yield latent @ weights.T + bias, a few rows at a time."""
    for rows in torch.split(latent, max(_CHUNK // bias.numel(), 1), 1):
        yield torch.baddbmm(bias[:, None], rows, weights.mT)


class _LogSumExp(torch.autograd.Function):
    """Of `_scores`, in half of autograd's passes over them. Unless they are one chunk, none is kept."""

    @staticmethod
    def forward(ctx: Any, latent: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        results = []
        for scores in _scores(latent, weights, bias):
            shares = scores.softmax(2)
            results.append(scores.amax(2) - shares.amax(2).log())
        ctx.save_for_backward(latent, weights, bias, *([shares] if len(results) == 1 else []))
        return torch.cat(results, 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        latent, weights, bias, *kept = ctx.saved_tensors
        by_latent, by_weights, by_bias = map(torch.zeros_like, (latent, weights, bias))
        rows = slice(0, 0)
        for shares in kept or (scores.softmax(2) for scores in _scores(latent, weights, bias)):
            rows = slice(rows.stop, rows.stop + shares.shape[1])
            column = gradient[:, rows, None]
            by_latent[:, rows] = column * (shares @ weights)
            by_weights += shares.mT @ (column * latent[:, rows])
            by_bias += (column.mT @ shares)[:, 0]
        return by_latent, by_weights, by_bias
