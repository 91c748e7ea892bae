"""The sampled softmax. With s(w, y) the decoder's score for word w from latent y:

    log p(w | y) / p(w) = s(w, y) - log sum_v p(v) exp s(v, y)

The sum is estimated on a sample of running text, the *rivals*.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from vaealign.lattice.autograd import IMPOSSIBLE


class Rivals(NamedTuple):
    """The batch is cut into equal groups of sentences, and each group has its own sample."""

    vectors: Tensor  # (groups, words, latent + 1)
    log_share: Tensor  # (groups, words)

    @classmethod
    def from_batch(cls, vectors: Tensor, mask: Tensor, group_size: int) -> "Rivals":
        """Each group's own tokens. A word is then among its own rivals, which bounds its ratio.

        The batch must be whole groups, or less than one.
        """
        mask = mask.view(max(1, len(mask) // group_size), -1)
        log_share = torch.where(mask, -mask.sum(1, keepdim=True).log(), IMPOSSIBLE)
        return cls(vectors.view(*mask.shape, -1), log_share)


def word_scores(latent: Tensor, vectors: Tensor) -> Tensor:
    """(batch, generated, given): s for each word of `vectors` from each latent."""
    return torch.baddbmm(vectors[..., -1:], vectors[..., :-1], latent.mT)


def log_normaliser(latent: Tensor, rivals: Rivals) -> Tensor:
    """(batch, position)."""
    grouped = latent.view(len(rivals.vectors), -1, latent.shape[2])
    bias = rivals.vectors[..., -1] + rivals.log_share
    result: Tensor = _LogSumExp.apply(grouped, rivals.vectors[..., :-1], bias)  # type: ignore[no-untyped-call]
    return result.view(latent.shape[:2])


class _LogSumExp(torch.autograd.Function):
    """logsumexp(latent @ weights.T + bias), in half of autograd's passes over that large matrix."""

    @staticmethod
    def forward(ctx: Any, latent: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        scores = torch.baddbmm(bias[:, None], latent, weights.mT)
        shares = scores.softmax(2)
        ctx.save_for_backward(latent, weights, shares)
        return scores.amax(2) - shares.amax(2).log()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        latent, weights, shares = ctx.saved_tensors
        column = gradient[..., None]
        return column * (shares @ weights), shares.mT @ (column * latent), (column.mT @ shares)[:, 0]
