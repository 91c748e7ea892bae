"""What training reports about itself."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import torch

from vaealign.corpus.batches import Sentences
from vaealign.stages.vae.network import Language, SubwordBatch, to_device
from vaealign.stages.vae.objective import Costs
from vaealign.stages.vae.softmax import Negatives, likeliest, weighted_bags
from vaealign.stages.vae.units import Units


class Size(NamedTuple):
    """Of a batch's text."""

    tokens: int
    surprisal: float  # -log p(text) under the unigram, which the objective's ratios leave out

    @classmethod
    def of(cls, sentences: Sentences, units: Units) -> Size:
        ids = sentences.ids[sentences.mask]
        return cls(len(ids), float(-np.log(units.shares[ids]).sum()))


class Meter:
    """The means of one direction's costs, for each token."""

    def __init__(self) -> None:
        self._sums: dict[str, torch.Tensor | float] = defaultdict(float)  # read late, so that no GPU waits
        self._tokens: dict[str, int] = defaultdict(int)

    def add(self, costs: Costs, given: Size, generated: Size, monolingual: Size | None = None) -> None:
        texts = dict.fromkeys(("mono_reconstruction", "mono_kl"), monolingual)
        texts = dict.fromkeys(("reconstruction", "kl"), given) | texts
        texts |= dict.fromkeys(("alignment", "agreement", "null_agreement"), generated)
        for name, text in texts.items():
            if text and name in costs:
                likelihood = name.endswith(("reconstruction", "alignment"))
                self._sums[name] += costs[name].detach().double() + likelihood * text.surprisal
                self._tokens[name] += text.tokens

    def state(self) -> dict[str, tuple[float, int]]:
        return {name: (float(total), self._tokens[name]) for name, total in self._sums.items()}

    def restore(self, state: dict[str, tuple[float, int]]) -> None:
        for name, (total, tokens) in state.items():
            self._sums[name], self._tokens[name] = total, tokens

    def flush(self) -> dict[str, float]:
        """Return the mean costs since the last call."""
        return {name: float(self._sums.pop(name)) / self._tokens.pop(name) for name in list(self._sums)}


@torch.inference_mode()
def reconstruction_accuracy(network: Language, units: Units, sentences: Sentences) -> float:
    """Measure how often a token is the likeliest of all units, given its own mean latent (Table 7)."""
    device = str(network.mean.weight.device)
    words = SubwordBatch.of(sentences, units.bags, device)
    latent = network(words).latent[:, -words.mask.shape[1] :][words.mask]
    everything = (to_device(part, device) for part in weighted_bags(units.bags, units.shares))
    guesses = likeliest(latent, Negatives.fixed(network.reconstructor, *everything)).cpu()
    return float(np.mean(np.flatnonzero(units.shares)[guesses.numpy()] == sentences.ids[sentences.mask]))
