"""The trained networks, and the scores that they and any teacher give a text."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from vaealign.arrays import Anywhere, Array, Floats, Ints, Tensors, on_host, part
from vaealign.corpus.batches import Batch, Sentences
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.lattice.autograd import LogScores, usable
from vaealign.lattice.scores import Jumps, Scores
from vaealign.settings import CPU, VaeSettings, validated
from vaealign.stages.protocol import BothScores, Languages, Scorer
from vaealign.stages.vae.network import Language, SubwordBatch, to_device
from vaealign.stages.vae.softmax import Negatives, log_normaliser, word_scores
from vaealign.stages.vae.units import Inventory, Units, open_inventory

_SIDES = ("source", "target")
_MAX_LOG_RATIO = 40.0  # far above any real one, and within float32


def mixed(teacher: Floats, neural: Tensor, share: float, settled: Array | None = None) -> Tensor:
    """Mix log scores: `share` of the network's, except where `settled`, and the rest of the teacher's."""
    # The teacher's padding is unset, and may be negative or NaN.
    from_teacher = to_device(teacher, neural.device).nan_to_num().clamp_(min=1e-9).log_()
    both = torch.lerp(from_teacher, neural, share)
    return both if settled is None else torch.where(to_device(settled, neural.device), from_teacher, both)


@dataclass
class Side:
    inventory: Inventory
    network: Language
    negative_bags: Tensor  # stored, so that a pair's scores do not depend on its batch
    negative_log_share: Tensor


@dataclass
class VaeModel:
    uses_torch: ClassVar[bool] = True

    settings: VaeSettings
    sides: list[Side]  # source, then target
    jump_weight: float  # beside a teacher, the network's share of the log jumps
    share: float  # and of the log emissions
    device: str = CPU

    def move(self, device: str) -> None:
        self.device = device
        for side in self.sides:
            side.network.to(device)
            side.negative_bags = side.negative_bags.to(device)
            side.negative_log_share = side.negative_log_share.to(device)

    @torch.inference_mode()
    def scorer(self, source: Vocabulary, target: Vocabulary) -> Scorer:
        """Make the scorer for batches whose ids number these words. It mixes in the teacher's scores."""
        kind = self.settings.units
        units = [Units(kind, side.inventory, text) for side, text in zip(self.sides, (source, target))]
        networks = [side.network for side in self.sides]
        negatives = [
            Negatives.fixed(side.network.decoder, side.negative_bags, side.negative_log_share)
            for side in self.sides
        ]

        def direction(
            split: tuple[Sentences, ...], words: list[SubwordBatch], given: int, from_teacher: Scores | None
        ) -> Scores:
            encoder, generated = networks[given], 1 - given
            state, latent, _ = encoder(words[given])
            emission = word_scores(latent, networks[generated].decoder.vectors(words[generated]))
            emission -= log_normaliser(latent, negatives[generated])[:, None]
            if from_teacher is None:
                scores = encoder.standalone_scores(latent, emission, words[given], words[generated], hmm=True)
                return _as_weights(scores, *(split[side].lengths for side in (given, generated)))
            assert from_teacher.jumps is not None and encoder.jumps is not None
            emission = mixed(from_teacher.emission, emission, self.share, from_teacher.settled)
            band = mixed(from_teacher.jumps.band, encoder.jumps(state), self.jump_weight).softmax(2)
            jumps = Jumps(usable(band), from_teacher.jumps.start)
            return from_teacher._replace(emission=_ratios(emission), jumps=jumps, teacher=from_teacher)

        @torch.inference_mode()
        def mix(batch: Batch, teacher: BothScores | None = None, /) -> BothScores:
            split, sizes = zip(*map(Units.split, units, batch))
            words = [SubwordBatch.of(each, side.bags, self.device) for each, side in zip(split, units)]
            forward, reverse = (
                direction(split, words, given, teacher and teacher[given]) for given in (0, 1)
            )
            forward = forward._replace(word_sizes=sizes[0], device=self.device)
            return forward, reverse._replace(word_sizes=sizes[1], device=self.device)

        return mix

    def tensors(self) -> Tensors:
        tensors: Tensors = {"jump_weight": np.array([self.jump_weight]), "share": np.array([self.share])}
        for name, side in zip(_SIDES, self.sides):
            tensors[f"{name}.inventory"] = np.frombuffer(side.inventory.serialised, np.uint8)
            tensors[f"{name}.negative_bags"] = on_host(side.negative_bags)
            tensors[f"{name}.negative_log_share"] = on_host(side.negative_log_share)
            tensors |= {f"{name}.{key}": on_host(value) for key, value in side.network.state_dict().items()}
        return tensors


def load(stored: dict[str, Any], languages: Languages, tensors: Tensors) -> VaeModel:
    settings, sides = validated(VaeSettings, stored), []
    for arrays in (part(tensors, name) for name in _SIDES):
        inventory = open_inventory(arrays["inventory"].tobytes(), settings)
        with torch.random.fork_rng(devices=[]):
            network = Language(len(inventory), settings)
        network.load_state_dict({key: torch.tensor(arrays[key]) for key in network.state_dict()})
        negatives = (torch.tensor(arrays[key]) for key in ("negative_bags", "negative_log_share"))
        sides.append(Side(inventory, network, *negatives))
    return VaeModel(settings, sides, tensors["jump_weight"].item(), tensors["share"].item())


def _ratios(logarithms: Tensor) -> Anywhere:
    return usable(logarithms.clamp(-_MAX_LOG_RATIO, _MAX_LOG_RATIO).exp_())


def _as_weights(scores: LogScores, given: Ints, generated: Ints) -> Scores:
    lengths = given, generated
    jumps = None
    if scores.band is not None and scores.start is not None:
        jumps = Jumps(_ratios(scores.band), _ratios(scores.start))
    return Scores(_ratios(scores.emission), _ratios(scores.null), *lengths, scores.null_probability, jumps)
