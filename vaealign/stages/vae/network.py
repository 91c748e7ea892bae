"""One language's encoder, and the decoders that generate it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vaealign.arrays import Anywhere, Ints
from vaealign.corpus.batches import Sentences
from vaealign.lattice.autograd import LogScores
from vaealign.settings import CPU, VaeSettings
from vaealign.stages.vae.lstm import both_ways, compiled_both_ways
from vaealign.stages.vae.subwords import DUMMY, NO_PIECE


def to_device(values: Anywhere, device: str | torch.device) -> Tensor:
    """Return the values as a tensor on that device. The host does not wait for it to arrive."""
    return torch.as_tensor(values).to(device, non_blocking=True)


class SubwordBatch(NamedTuple):
    """A batch of one language, with each distinct unit spelt out once."""

    bags: Tensor  # (distinct units, pieces)
    places: Tensor  # (batch, position): rows of `bags`
    lengths: Tensor
    mask: Tensor  # (batch, position): true at real positions

    @classmethod
    def of(cls, sentences: Sentences, bags: Ints, device: str = CPU) -> SubwordBatch:
        units, places = np.unique(sentences.ids, return_inverse=True)
        parts = bags.take(units, 0), places, sentences.lengths, sentences.mask
        return cls(*(to_device(part, device) for part in parts))


class Encoding(NamedTuple):
    """A network with no teacher has one more position, first: NULL's."""

    state: Tensor  # (batch, position, state)
    latent: Tensor  # (batch, position, latent)
    divergence: Tensor  # KL(q || N(0, I)), summed over the batch; zero unless the latents are sampled


class Bags(nn.EmbeddingBag):
    """Adds up the vectors of each bag's pieces."""

    def forward(self, bags: Tensor) -> Tensor:  # type: ignore[override]
        if not _only_aligning_on_cpu(bags):
            return super().forward(bags)
        # torch has a far quicker kernel for bags without padding.
        pieces = bags.numpy()
        sizes = (real := pieces != NO_PIECE).sum(1, pieces.dtype)
        flat, starts = map(torch.from_numpy, (pieces[real], sizes.cumsum(dtype=pieces.dtype) - sizes))
        return functional.embedding_bag(flat, self.weight.detach(), starts, mode="sum")


class Decoder(Bags):
    """Maps bags to their weights on the latent, and last their bias."""

    def __init__(self, pieces: int, settings: VaeSettings) -> None:
        super().__init__(pieces, settings.latent + 1, **_bag_options(settings))

    def vectors(self, words: SubwordBatch) -> Tensor:
        """Return the words' vectors, as (batch, position, latent + 1)."""
        return functional.embedding(words.places, self(words.bags))


class Language(nn.Module):
    def __init__(self, pieces: int, settings: VaeSettings) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = Bags(pieces, settings.embedding, **_bag_options(settings))
        self.decoder = Decoder(pieces, settings)
        unshared = settings.variational and not settings.variational.share
        self.unshared = Decoder(pieces, settings) if unshared else None
        *inputs, state = [settings.embedding, *[2 * settings.hidden] * settings.layers]
        self.rightward, self.leftward = (
            nn.ModuleList(nn.LSTM(size, settings.hidden, batch_first=True) for size in inputs)
            for _ in range(2)
        )
        self.narrowing = None if settings.distillation else nn.Linear(state, settings.hidden)
        state = state + settings.embedding if settings.distillation else settings.hidden
        self.mean = nn.Linear(state, settings.latent)
        self.std = nn.Linear(state, settings.latent) if settings.variational else None
        jump_inputs = state if settings.distillation else settings.latent
        self.jumps = nn.Linear(jump_inputs, 2 * settings.max_jump + 1) if settings.max_jump else None
        nn.init.normal_(self.embedding.weight, std=0.3 if settings.distillation else 0.1)
        for decoder in filter(None, (self.decoder, self.unshared)):
            nn.init.normal_(decoder.weight, std=0.05)
        if self.std:
            nn.init.constant_(self.std.bias, -2)
        if self.narrowing:
            self._start_transparent(self.narrowing)

    @torch.no_grad()
    def _start_transparent(self, narrowing: nn.Linear) -> None:
        """Let each word reach its own latent. With torch's defaults it is lost in the noise for an epoch."""
        for lstm in (*self.rightward, *self.leftward):
            weights, _, bias, _ = lstm.parameters()
            nn.init.normal_(weights, std=2 / weights.shape[1] ** 0.5)
            bias.view(4, -1).copy_(torch.tensor([[1], [-2], [0], [1]]))  # gates: input, forget, cell, output
        nn.init.orthogonal_(narrowing.weight)
        nn.init.orthogonal_(self.mean.weight)

    @property
    def reconstructor(self) -> Decoder:
        """Generates the language from its own latents, as `decoder` does from the other's (section 2.3)."""
        return self.unshared or self.decoder

    def forward(self, words: SubwordBatch, noise: torch.Generator | None = None) -> Encoding:
        """Encode sentences into latents.

        Training passes `noise`. Without it there is no dropout, and each latent is its mean. Noise is drawn
        on the CPU, so that a seed means the same on every device.
        """
        state, counted = self.encode(words, noise), words.mask
        if self.settings.standalone:
            one = words.lengths.new_ones(1, 1)
            null = self.encode(SubwordBatch(DUMMY * one, one - 1, one[0], one.bool()))
            state = torch.cat([null.expand(len(state), -1, -1), state], 1)
            counted = functional.pad(counted, (1, 0), value=True)
        mean = self.mean(state)
        if noise is None or self.std is None:
            return Encoding(state, mean, mean.new_zeros(()))
        std = functional.softplus(self.std(state)) + 1e-6
        divergence = ((mean**2 + std**2 - 1) / 2 - std.log()).sum(2)
        latent = mean + std * to_device(torch.randn(std.shape, generator=noise), std.device)
        return Encoding(state, latent, (divergence * counted).sum())

    def encode(self, words: SubwordBatch, noise: torch.Generator | None = None) -> Tensor:
        """Encode each unit in its context, as (batch, position, state)."""
        rows, places = self.embedding(words.bags), words.places
        if noise is not None and (dropout := self.settings.dropout):
            kept = to_device(torch.rand(rows.shape, generator=noise) >= dropout, rows.device)
            rows = rows * kept / (1 - dropout)
        state = embedded = functional.embedding(places, rows)
        for layer in zip(self.rightward, self.leftward):
            if _only_aligning_on_cpu(state):
                state = compiled_both_ways(*layer, rows, places, words.lengths)
                rows, places = state.flatten(0, 1), torch.arange(places.numel()).view_as(places)
            else:
                state = both_ways(*layer, state, words.lengths, words.mask)
        return self.narrowing(state) if self.narrowing else torch.cat([state, embedded], 2)

    def standalone_scores(
        self, latent: Tensor, emission: Tensor, given: SubwordBatch, generated: SubwordBatch, hmm: bool
    ) -> LogScores:
        """Build the scores for equation 3, or if `hmm` equation 4. Both tensors have NULL's position."""
        scores = LogScores(emission[..., 1:], emission[..., 0], given.lengths, generated.lengths, None)
        if not (hmm and self.jumps and self.settings.standalone):
            return scores
        # A jump that leaves every sentence has no effect on the normalised ones, so it is not computed.
        width, centre = given.mask.shape[1], self.jumps.out_features // 2
        edge = min(width, centre)
        used = slice(centre - edge, centre + edge + 1)
        band = functional.linear(latent, self.jumps.weight[used], self.jumps.bias[used])
        onward = torch.arange(1, width + 1, device=band.device).clamp(max=edge)
        start = band[:, 0, edge + onward]  # a jump from NULL's position
        p_null = self.settings.standalone.null_probability
        return scores._replace(null_probability=p_null, band=band[:, 1:], start=start)


def _only_aligning_on_cpu(values: Tensor) -> bool:
    return values.device.type == CPU and not torch.is_grad_enabled()


def _bag_options(settings: VaeSettings) -> dict[str, Any]:
    # A batch uses few of the rows of a table of words or of pieces, but most of the bags' small one.
    return {"mode": "sum", "padding_idx": NO_PIECE, "sparse": settings.units != "bag"}
