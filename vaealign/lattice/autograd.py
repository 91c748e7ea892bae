"""The compiled lattice as a differentiable torch function."""

from functools import reduce
from itertools import zip_longest
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from vaealign.lattice import cpu
from vaealign.scores import Jumps, Scores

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
    """(batch, width): true at real positions."""
    return torch.arange(width, device=lengths.device) < lengths[:, None]


def lattice(scores: LogScores) -> tuple[Tensor, Tensor]:
    """The log-likelihood (batch,), and the link posteriors (batch, generated, given). Both have gradients."""
    _, generated, given = scores.emission.shape
    real, active = within(scores.given_lengths, given), within(scores.generated_lengths, generated)
    emission = scores.emission.where(active[..., None] & real[:, None], IMPOSSIBLE)
    band, start = scores.band, scores.start
    if band is not None and start is not None:
        # Normalised here, so that the kernel's expected counts are the whole gradient.
        edge = band.shape[2] // 2
        landing = torch.arange(given, device=band.device)[:, None] + torch.arange(-edge, edge + 1).to(
            real.device
        )
        possible = (landing >= 0) & (landing < scores.given_lengths[:, None, None]) & real[..., None]
        band = band.where(possible, IMPOSSIBLE).log_softmax(2)
        start = start.where(real, IMPOSSIBLE).log_softmax(1)
    result: tuple[Tensor, Tensor]
    result = _Lattice.apply(emission, scores.null.where(active, 0), band, start, scores)  # type: ignore[no-untyped-call]
    return result


class _Lattice(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, emission: Tensor, null: Tensor, band: Tensor | None, start: Tensor | None, scores: LogScores
    ) -> tuple[Tensor, Tensor]:
        def weights(logarithms: Tensor) -> Any:
            return logarithms.exp().float().cpu().numpy()

        # Scaling all of a word's scores changes no posterior, and keeps them within float32.
        shift = torch.maximum(emission.amax(2), null)
        ctx.scores = Scores(
            weights(emission - shift[..., None]),
            weights(null - shift),
            scores.given_lengths.cpu().numpy(),
            scores.generated_lengths.cpu().numpy(),
            scores.null_probability,
            None if band is None or start is None else Jumps(weights(band), weights(start)),
            scores.tension,
        )
        ctx.found = cpu.posteriors(ctx.scores, count_jumps=any(ctx.needs_input_grad[2:4]))
        ctx.set_materialize_grads(False)
        log_likelihood, links = (torch.tensor(array).to(emission) for array in ctx.found[:2])
        return log_likelihood + shift.sum(1), links

    @staticmethod
    @once_differentiable
    def backward(
        ctx: Any, by_likelihood: Tensor | None, by_links: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        terms = []
        if by_likelihood is not None:
            counts = _by_input(ctx.found, by_likelihood)
            terms.append([part * by_likelihood.view(-1, *[1] * (part.dim() - 1)) for part in counts])
        if by_links is not None:
            change = cpu.posterior_gradient(ctx.scores, ctx.found, by_links.float().cpu().numpy())
            terms.append(_by_input(change, by_links))
        gradients = [reduce(torch.add, parts) for parts in zip(*terms)]
        return tuple(
            part if needed else None for needed, part in zip_longest(ctx.needs_input_grad, gradients)
        )


def _by_input(found: cpu.Posteriors, like: Tensor) -> list[Tensor]:
    return [torch.from_numpy(array).to(like) for array in (found.links, found.unlinked, *(found.jumps or ()))]
