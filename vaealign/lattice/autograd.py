"""The compiled lattice as a differentiable torch function."""

from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from vaealign.arrays import Anywhere
from vaealign.lattice.cpu import Posteriors
from vaealign.lattice.scores import Jumps, Scores
from vaealign.lattice.solve import kernels
from vaealign.settings import CPU

IMPOSSIBLE = -1e9  # finite, so that a row of padding still has a softmax


class LogScores(NamedTuple):
    """`Scores` as tensors of logarithms. IBM-1 has no band and no start."""

    emission: Tensor
    null: Tensor
    given_lengths: Tensor
    generated_lengths: Tensor
    null_probability: float | None
    band: Tensor | None = None
    start: Tensor | None = None
    tension: float = 0.0


def within(lengths: Tensor, width: int) -> Tensor:
    """Return a (batch, width) mask that is true at real positions."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


def lattice(scores: LogScores) -> tuple[Tensor, Tensor]:
    """Return the log-likelihood (batch,) and the posteriors (batch, generated, given), with gradients."""
    given = scores.emission.shape[2]
    real = within(scores.given_lengths, given)
    band, start = scores.band, scores.start
    if band is not None and start is not None:
        # Normalised here, so that the kernel's expected counts are the whole gradient.
        edge = band.shape[2] // 2
        landing = torch.arange(-edge, given + edge, device=band.device).unfold(0, 2 * edge + 1, 1)
        possible = (landing >= 0) & (landing < scores.given_lengths[:, None, None]) & real[..., None]
        band = band.where(possible, IMPOSSIBLE).log_softmax(2)
        start = start.where(real, IMPOSSIBLE).log_softmax(1)
    log_likelihood, links = _Lattice.apply(scores.emission, scores.null, band, start, scores, real)
    return log_likelihood, links


def usable(values: Tensor) -> Anywhere:
    """Convert a tensor to what the kernels of its device take."""
    return values.detach().numpy() if values.device.type == CPU else values.detach()


class _Lattice(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        emission: Tensor,
        null: Tensor,
        band: Tensor | None,
        start: Tensor | None,
        scores: LogScores,
        real: Tensor,
    ) -> tuple[Tensor, Tensor]:
        def weights(logarithms: Tensor) -> Anywhere:
            return usable(logarithms.exp().float())

        # The padding has no posterior, and so no gradient, so autograd need not follow its masks.
        active = within(scores.generated_lengths, emission.shape[1])
        emission = emission.where(active[..., None] & real[:, None], IMPOSSIBLE)
        null = null.where(active, 0)
        # Scaling all of a word's scores changes no posterior, and keeps them within float32.
        shift = torch.maximum(emission.amax(2), null)
        ctx.scores = Scores(
            weights(emission.sub_(shift[..., None])),
            weights(null - shift),
            usable(scores.given_lengths),
            usable(scores.generated_lengths),
            scores.null_probability,
            None if band is None or start is None else Jumps(weights(band), weights(start)),
            scores.tension,
            device=str(emission.device),
        )
        found = kernels(ctx.scores.device).posteriors(ctx.scores, any(ctx.needs_input_grad[2:4]))
        ctx.counts = _by_input(found, emission)
        ctx.set_materialize_grads(False)
        return torch.as_tensor(found.log_likelihood).to(emission) + shift.sum(1), ctx.counts[0].detach()

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, by_likelihood: Tensor | None, by_links: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        terms = []
        if by_likelihood is not None:
            terms.append([part * by_likelihood.view(-1, *[1] * (part.dim() - 1)) for part in ctx.counts])
        if by_links is not None:
            terms.append(_through_posteriors(ctx.scores, ctx.counts[0], ctx.counts[1], by_links))
        gradients = [reduce(torch.add, parts) for parts in zip(*terms)]
        return tuple(part if need else None for need, part in zip_longest(ctx.needs_input_grad, gradients))


def _through_posteriors(scores: Scores, links: Tensor, unlinked: Tensor, weights: Tensor) -> list[Tensor]:
    """Return the gradient of sum(weights * links).

    The log-likelihood's Hessian is symmetric, so this is how fast each posterior changes as the log
    emissions move along `weights`.
    """
    # A word's choices can all move by the same amount for free. Centred, they leave the evidence as it is.
    mean = (links * weights).sum(2)
    along, null_along = weights - mean[..., None], -mean
    if scores.jumps is None:
        return [links * along, unlinked * null_along]
    rates = kernels(scores.device).hmm_rates(scores, usable(along.float()), usable(null_along.float()))
    return _by_input(rates, weights)


def _by_input(found: Posteriors, like: Tensor) -> list[Tensor]:
    return [torch.as_tensor(array).to(like) for array in (found.links, found.unlinked, *(found.jumps or ()))]
