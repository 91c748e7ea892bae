"""One language's encoder, and its decoder, which reconstruction and alignment share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from vaealign.corpus.batches import Sentences
from vaealign.corpus.subwords import NO_PIECE
from vaealign.lattice.autograd import within
from vaealign.settings import VaeSettings


class Rivals(NamedTuple):
    """A sample from the unigram distribution, over which the softmax is normalised."""

    vectors: Tensor  # (words, latent + 1)
    log_share: Tensor  # (words,)


class Encoded(NamedTuple):
    """A batch of one language. Each tensor starts (batch, position)."""

    mask: Tensor
    state: Tensor
    mean: Tensor  # of the latent
    band: Tensor  # log jump weights
    vectors: Tensor  # the decoder's, for the words themselves
    rivals: Rivals  # the batch's own words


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

    def forward(self, sentences: Sentences, bags: Tensor) -> Encoded:
        """`bags` (words, pieces) spells each id of the sentences."""
        ids, lengths = torch.from_numpy(sentences.ids), torch.from_numpy(sentences.lengths)
        mask = within(lengths, ids.shape[1])
        words, places = ids.unique(return_inverse=True)
        embedded = functional.embedding(places, self.embedding(bags[words]))
        embedded = functional.dropout(embedded, self.dropout, self.training)
        # Each sentence is reversed within its own length, so that neither LSTM reads padding first.
        flat = torch.arange(ids.numel()).view_as(ids)
        mirror = (2 * flat[:, :1] + lengths[:, None] - 1 - flat).where(mask, flat)
        leftward = self.leftward(functional.embedding(mirror, embedded.flatten(0, 1)))[0]
        leftward = functional.embedding(mirror, leftward.flatten(0, 1))
        state = torch.cat([self.rightward(embedded)[0], leftward, embedded], 2)
        vectors = self.decoder(bags[words])
        uses = torch.bincount(places[mask], minlength=len(words))
        rivals = Rivals(vectors, (uses / uses.sum()).log())
        return Encoded(
            mask, state, self.mean(state), self.jumps(state), functional.embedding(places, vectors), rivals
        )

    def sample(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """A latent for each word, and the KL divergence of their distribution from N(0, I)."""
        mean, spread = encoded.mean, functional.softplus(self.spread(encoded.state)) + 1e-6
        divergence = ((mean**2 + spread**2 - 1) / 2 - spread.log()).sum(2)
        return mean + spread * torch.randn_like(spread), (divergence * encoded.mask).sum()


def log_normaliser(latent: Tensor, rivals: Rivals) -> Tensor:
    """(batch, position): log sum_w p(w) exp(score(w, latent)), estimated on the rivals."""
    return functional.linear(
        latent, rivals.vectors[:, :-1], rivals.vectors[:, -1] + rivals.log_share
    ).logsumexp(2)


def log_emission(latent: Tensor, vectors: Tensor, rivals: Rivals) -> Tensor:
    """(batch, generated, given): log p(word | latent) / p(word). A vector's last element is its bias."""
    scores = torch.baddbmm(vectors[..., -1:], vectors[..., :-1], latent.mT)
    return scores - log_normaliser(latent, rivals)[:, None]


def log_reconstruction(latent: Tensor, encoded: Encoded) -> Tensor:
    """The same ratio for each word from its own latent, summed."""
    scores = (latent * encoded.vectors[..., :-1]).sum(2) + encoded.vectors[..., -1]
    return ((scores - log_normaliser(latent, encoded.rivals)) * encoded.mask).sum()
