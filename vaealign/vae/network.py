"""One language's encoder, and the decoders that generate it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vaealign.arrays import Anywhere, Ints
from vaealign.corpus.batches import Sentences
from vaealign.corpus.subwords import DUMMY, NO_PIECE
from vaealign.lattice.autograd import LogScores, within
from vaealign.settings import CPU, VaeSettings


def sent(values: Anywhere, device: str | torch.device) -> Tensor:
    """As a tensor on that device. The host does not wait for it to arrive."""
    return torch.as_tensor(values).to(device, non_blocking=True)


class Spelt(NamedTuple):
    """A batch of one language, with each distinct unit spelt once."""

    bags: Tensor  # (distinct units, pieces)
    places: Tensor  # (batch, position): rows of `bags`
    lengths: Tensor
    mask: Tensor  # (batch, position): true at real positions

    @classmethod
    def of(cls, sentences: Sentences, bags: Ints, device: str = CPU) -> "Spelt":
        units, places = torch.unique(torch.from_numpy(sentences.ids), return_inverse=True)
        lengths = torch.from_numpy(sentences.lengths)
        parts = torch.from_numpy(bags)[units], places, lengths, within(lengths, places.shape[1])
        return cls(*(sent(part, device) for part in parts))


class Encoding(NamedTuple):
    """A network with no teacher has one more position, first: NULL's."""

    state: Tensor  # (batch, position, state)
    latent: Tensor  # (batch, position, latent)
    divergence: Tensor  # KL(q || N(0, I)), summed over the batch; zero unless the latents are sampled


class Decoder(nn.EmbeddingBag):
    """Maps bags to their weights on the latent, and last their bias."""

    def __init__(self, pieces: int, settings: VaeSettings) -> None:
        super().__init__(
            pieces, settings.latent + 1, mode="sum", padding_idx=NO_PIECE, sparse=_sparse(settings)
        )

    def vectors(self, words: Spelt) -> Tensor:
        """(batch, position, latent + 1)."""
        return functional.embedding(words.places, self(words.bags))


class Language(nn.Module):
    def __init__(self, pieces: int, settings: VaeSettings) -> None:
        super().__init__()
        self.settings = settings
        self.embedding = nn.EmbeddingBag(
            pieces, settings.embedding, mode="sum", padding_idx=NO_PIECE, sparse=_sparse(settings)
        )
        self.decoder = Decoder(pieces, settings)
        self.unshared = Decoder(pieces, settings) if settings.variational and not settings.share else None
        *inputs, state = [settings.embedding, *[2 * settings.hidden] * settings.layers]
        self.rightward, self.leftward = (
            nn.ModuleList(nn.LSTM(size, settings.hidden, batch_first=True) for size in inputs)
            for _ in range(2)
        )
        self.narrowing = None if settings.taught else nn.Linear(state, settings.hidden)
        state = state + settings.embedding if settings.taught else settings.hidden
        self.mean = nn.Linear(state, settings.latent)
        self.spread = nn.Linear(state, settings.latent) if settings.variational else None
        heard = state if settings.taught else settings.latent
        self.jumps = nn.Linear(heard, 2 * settings.max_jump + 1) if settings.hmm else None
        nn.init.normal_(self.embedding.weight, std=0.3 if settings.taught else 0.1)
        for decoder in filter(None, (self.decoder, self.unshared)):
            nn.init.normal_(decoder.weight, std=0.05)
        if self.spread:
            nn.init.constant_(self.spread.bias, -2)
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

    def forward(self, words: Spelt, noise: torch.Generator | None = None) -> Encoding:
        """Training passes `noise`. Without it there is no dropout, and each latent is its mean.

        Noise is drawn on the CPU, so that a seed means the same on every device.
        """
        state, counted = self.encode(words, noise), words.mask
        if not self.settings.taught:
            one = words.lengths.new_ones(1, 1)
            null = self.encode(Spelt(DUMMY * one, one - 1, one[0], one.bool()))
            state = torch.cat([null.expand(len(state), -1, -1), state], 1)
            counted = functional.pad(counted, (1, 0), value=True)
        mean = self.mean(state)
        if noise is None or self.spread is None:
            return Encoding(state, mean, mean.new_zeros(()))
        spread = functional.softplus(self.spread(state)) + 1e-6
        divergence = ((mean**2 + spread**2 - 1) / 2 - spread.log()).sum(2)
        latent = mean + spread * sent(torch.randn(spread.shape, generator=noise), spread.device)
        return Encoding(state, latent, (divergence * counted).sum())

    def encode(self, words: Spelt, noise: torch.Generator | None = None) -> Tensor:
        """(batch, position, state): each unit in its context."""
        embedded = self.embedding(words.bags)
        if noise is not None and (dropout := self.settings.dropout):
            kept = sent(torch.rand(embedded.shape, generator=noise) >= dropout, embedded.device)
            embedded = embedded * kept / (1 - dropout)
        state = embedded = functional.embedding(words.places, embedded)
        # Each sentence is reversed within its own length, so that neither LSTM reads padding first.
        flat = torch.arange(words.places.numel(), device=state.device).view_as(words.places)
        mirror = (2 * flat[:, :1] + words.lengths[:, None] - 1 - flat).where(words.mask, flat)
        for rightward, leftward in zip(self.rightward, self.leftward):
            mirrored = leftward(functional.embedding(mirror, state.flatten(0, 1)))[0]
            backwards = functional.embedding(mirror, mirrored.flatten(0, 1))
            state = torch.cat([rightward(state)[0], backwards], 2)
        return self.narrowing(state) if self.narrowing else torch.cat([state, embedded], 2)

    def untaught_scores(
        self, latent: Tensor, emission: Tensor, given: Spelt, generated: Spelt, hmm: bool
    ) -> LogScores:
        """The lattice of equation 3, or if `hmm` of equation 4. Both tensors have NULL's position."""
        scores = LogScores(emission[..., 1:], emission[..., 0], given.lengths, generated.lengths, None)
        if not hmm or self.jumps is None:
            return scores
        # A jump that leaves every sentence has no effect on the normalised ones, so it is not computed.
        width, centre = given.mask.shape[1], self.settings.max_jump
        edge = min(width, centre)
        used = slice(centre - edge, centre + edge + 1)
        band = functional.linear(latent, self.jumps.weight[used], self.jumps.bias[used])
        onward = torch.arange(1, width + 1, device=band.device).clamp(max=edge)
        start = band[:, 0, edge + onward]  # a jump from NULL's position
        return scores._replace(null_probability=self.settings.null_probability, band=band[:, 1:], start=start)


def _sparse(settings: VaeSettings) -> bool:
    """A batch uses few of the rows of a table of words or of pieces, but most of the bags' small one."""
    return settings.units != "bag"
