"""One language's encoder, and its decoder, which reconstruction and alignment share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vaealign.corpus.batches import Sentences
from vaealign.corpus.subwords import NO_PIECE
from vaealign.lattice.autograd import within
from vaealign.settings import VaeSettings


class Spelt(NamedTuple):
    """A batch of one language, with each distinct word spelt once."""

    bags: Tensor  # (distinct words, pieces)
    places: Tensor  # (batch, position): rows of `bags`
    lengths: Tensor
    mask: Tensor  # (batch, position): true at real words

    @classmethod
    def of(cls, sentences: Sentences, bags: Tensor) -> "Spelt":
        words, places = torch.unique(torch.from_numpy(sentences.ids), return_inverse=True)
        lengths = torch.from_numpy(sentences.lengths)
        return cls(bags[words], places, lengths, within(lengths, places.shape[1]))


class Language(nn.Module):
    def __init__(self, pieces: int, settings: VaeSettings) -> None:
        super().__init__()
        self.dropout = settings.dropout
        self.embedding = nn.EmbeddingBag(pieces, settings.embedding, mode="sum", padding_idx=NO_PIECE)
        self.decoder = nn.EmbeddingBag(pieces, settings.latent + 1, mode="sum", padding_idx=NO_PIECE)
        self.rightward = nn.LSTM(settings.embedding, settings.hidden, batch_first=True)
        self.leftward = nn.LSTM(settings.embedding, settings.hidden, batch_first=True)
        state = 2 * settings.hidden + settings.embedding
        self.mean = nn.Linear(state, settings.latent)
        self.spread = nn.Linear(state, settings.latent)
        self.jumps = nn.Linear(state, 2 * settings.max_jump + 1)
        nn.init.normal_(self.embedding.weight, std=0.3)
        nn.init.normal_(self.decoder.weight, std=0.05)
        nn.init.constant_(self.spread.bias, -2)

    def encode(self, words: Spelt, noise: torch.Generator | None = None) -> Tensor:
        """(batch, position, state): each word in its context. Training passes `noise`, for dropout."""
        embedded = self.embedding(words.bags)
        if noise is not None:
            embedded = (
                embedded * (torch.rand(embedded.shape, generator=noise) >= self.dropout) / (1 - self.dropout)
            )
        embedded = functional.embedding(words.places, embedded)
        # Each sentence is reversed within its own length, so that neither LSTM reads padding first.
        flat = torch.arange(words.places.numel()).view_as(words.places)
        mirror = (2 * flat[:, :1] + words.lengths[:, None] - 1 - flat).where(words.mask, flat)
        leftward = self.leftward(functional.embedding(mirror, embedded.flatten(0, 1)))[0]
        leftward = functional.embedding(mirror, leftward.flatten(0, 1))
        return torch.cat([self.rightward(embedded)[0], leftward, embedded], 2)

    def sample(self, state: Tensor, noise: torch.Generator) -> tuple[Tensor, Tensor]:
        """A latent for each word, and its distribution's KL divergence from N(0, I)."""
        mean, spread = self.mean(state), functional.softplus(self.spread(state)) + 1e-6
        divergence = ((mean**2 + spread**2 - 1) / 2 - spread.log()).sum(2)
        return mean + spread * torch.randn(spread.shape, generator=noise), divergence

    def vectors(self, words: Spelt) -> Tensor:
        """(batch, position, latent + 1): the decoder's weights for each word, and last its bias."""
        return functional.embedding(words.places, self.decoder(words.bags))
