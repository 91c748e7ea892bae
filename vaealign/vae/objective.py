"""One direction's share of the training objective."""

from typing import NamedTuple

import torch
from torch import Tensor

from vaealign.lattice.autograd import LogScores, lattice
from vaealign.scores import Scores
from vaealign.settings import VaeSettings
from vaealign.vae.model import mixed
from vaealign.vae.network import Language, Spelt
from vaealign.vae.softmax import Rivals, log_normaliser, word_scores


class Terms(NamedTuple):
    """Sums over the batch, and what the agreement term needs."""

    reconstruction: Tensor  # log p(word | its own latent) / p(word)
    divergence: Tensor
    log_likelihood: Tensor  # of the lattice; only the jumps learn from it
    emission: Tensor  # (batch, generated, given): the network's own log ratios
    links: Tensor  # (batch, generated, given): posteriors, as constants

    def loss(self, opposite_links: Tensor, settings: VaeSettings) -> Tensor:
        """The emissions learn from the product of the two directions' posteriors."""
        alignment = (self.links * opposite_links.mT * self.emission).sum() + self.log_likelihood
        return (
            settings.kl_weight * self.divergence
            - settings.reconstruction_weight * self.reconstruction
            - alignment
        )


def terms(
    networks: tuple[Language, Language], words: tuple[Spelt, Spelt], teacher: Scores, share: float,
    settings: VaeSettings, noise: torch.Generator,
) -> Terms:  # fmt: skip
    """`networks` and `words` have the given side first. `share` is the network's in the emissions."""
    encoder, given = networks[0], words[0]
    state = encoder.encode(given, noise)
    latent, divergence = encoder.sample(state, noise)
    own, translated = (network.vectors(side) for network, side in zip(networks, words))
    own_normaliser, normaliser = (
        log_normaliser(latent, Rivals.from_batch(vectors, side.mask, settings.rival_pairs))
        for vectors, side in zip((own, translated), words)
    )
    reconstruction = (latent * own[..., :-1]).sum(2) + own[..., -1] - own_normaliser
    emission = word_scores(latent, translated) - normaliser[:, None]
    assert teacher.jumps is not None
    scores = LogScores(
        mixed(teacher.emission, emission.detach(), share),
        torch.from_numpy(teacher.null).log(),
        given.lengths,
        words[1].lengths,
        teacher.null_probability,
        encoder.jumps(state),
        torch.from_numpy(teacher.jumps.start).log(),
    )
    log_likelihood, links = lattice(scores)
    return Terms(
        (reconstruction * given.mask).sum(),
        (divergence * given.mask).sum(),
        log_likelihood.sum(),
        emission,
        links.detach(),
    )
