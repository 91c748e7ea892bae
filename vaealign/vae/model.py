"""The trained VAE, and the scores that it and its teacher give a text."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vaealign.arrays import Floats, Tensors
from vaealign.corpus.batches import Batch
from vaealign.corpus.subwords import Subwords
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.scores import Jumps, Scorer, Scores
from vaealign.settings import VaeSettings
from vaealign.vae.network import Language, Spelt
from vaealign.vae.softmax import Rivals, log_normaliser, word_scores

_SIDES = ("source", "target")
_MAX_LOG_RATIO = 40.0  # far above any real one, and within float32


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Threads with a batch each are faster than torch's own sharing these small matrices."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def mixed(teacher: Floats, neural: Tensor, share: float) -> Tensor:
    """Log scores: `share` of the network's, and the rest of the teacher's."""
    # The teacher's padding is unset, and may be negative or NaN.
    taught = torch.from_numpy(teacher).nan_to_num().clamp_(min=1e-9).log_()
    return torch.lerp(taught, neural, share)


@dataclass
class Side:
    subwords: Subwords
    network: Language
    rival_bags: Tensor  # the stored sample, so that a pair's scores do not depend on its batch
    rival_log_share: Tensor

    def bags(self, text: Vocabulary) -> Tensor:
        return torch.from_numpy(self.subwords.bags(text.words))

    def rivals(self) -> Rivals:
        return Rivals(self.network.decoder(self.rival_bags).detach()[None], self.rival_log_share[None])


@dataclass
class VaeModel:
    settings: VaeSettings
    sides: list[Side]  # source, then target
    trust: float  # the network's share of the log jumps; it scales its share of the emissions too

    def scorer(self, source: Vocabulary, target: Vocabulary, teacher: Scorer) -> Scorer:
        """For batches whose ids number these words, as the teacher's do."""
        bags = [side.bags(text) for side, text in zip(self.sides, (source, target))]
        rivals = [side.rivals() for side in self.sides]

        def direction(taught: Scores, words: list[Spelt], given: int, generated: int) -> Scores:
            encoder, decoder = self.sides[given].network, self.sides[generated].network
            state = encoder.encode(words[given])
            latent = encoder.mean(state)
            neural = word_scores(latent, decoder.vectors(words[generated]))
            neural -= log_normaliser(latent, rivals[generated])[:, None]
            emission = mixed(taught.emission, neural, self.trust * self.settings.share)
            emission = emission.clamp_(max=_MAX_LOG_RATIO).exp_()
            assert taught.jumps is not None
            band = mixed(taught.jumps.band, encoder.jumps(state), self.trust).softmax(2)
            jumps = Jumps(band.numpy(), taught.jumps.start)
            return taught._replace(emission=emission.numpy(), jumps=jumps)

        @torch.inference_mode()
        def score(batch: Batch) -> tuple[Scores, Scores]:
            words, (forward, reverse) = list(map(Spelt.of, batch, bags)), teacher(batch)
            return direction(forward, words, 0, 1), direction(reverse, words, 1, 0)

        return score

    def threaded(self) -> AbstractContextManager[None]:
        return one_torch_thread()

    def tensors(self) -> Tensors:
        tensors: Tensors = {"trust": np.array([self.trust])}
        for name, side in zip(_SIDES, self.sides):
            tensors[f"{name}.subwords"] = np.frombuffer(side.subwords.serialised, np.uint8)
            tensors[f"{name}.rival_bags"] = side.rival_bags.numpy()
            tensors[f"{name}.rival_log_share"] = side.rival_log_share.numpy()
            tensors |= {f"{name}.{key}": value.numpy() for key, value in side.network.state_dict().items()}
        return tensors

    @classmethod
    def from_tensors(cls, settings: VaeSettings, tensors: Tensors) -> "VaeModel":
        def side(name: str) -> Side:
            def stored(key: str) -> Tensor:
                return torch.tensor(tensors[f"{name}.{key}"])

            subwords = Subwords(tensors[f"{name}.subwords"].tobytes())
            with torch.random.fork_rng(devices=[]):
                network = Language(len(subwords), settings)
            network.load_state_dict({key: stored(key) for key in network.state_dict()})
            return Side(subwords, network, stored("rival_bags"), stored("rival_log_share"))

        return cls(settings, [side(name) for name in _SIDES], tensors["trust"].item())
