"""The link scorer judges a batch in rounds. Each sees the probabilities that the one before it gave."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from vaealign.arrays import Array, Floats, Ints, Tensors, joined, part
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.decoding.evidence import Cells, Evidence, Search
from vaealign.decoding.scorer.inputs import Inputs, nearby_cells
from vaealign.decoding.scorer.network import Network, log_odds
from vaealign.runtime.jit import kernel

GENERAL_FILE, ENCODER_FILE = "general.safetensors", "encoder.safetensors"
# The error rate falls with any link whose probability exceeds (1 - AER) / 2, which is a little under a half.
_THRESHOLD = 0.45


class Round(NamedTuple):
    networks: list[Network]  # whose odds are averaged
    reach: int  # as in `nearby_cells`


class Judged(NamedTuple):
    cells: Cells
    odds: Floats  # of the cells
    probabilities: Floats  # (batch, source, target), and zero outside the cells

    @classmethod
    def of(cls, evidence: Evidence, cells: Cells, odds: Floats) -> Judged:
        matrix = np.zeros(evidence.mean.shape, np.float32)
        _scatter(cells[0], cells[1], cells[2], (1 + np.tanh(odds / 2)) / 2, matrix)
        return cls(cells, odds, matrix)


@dataclass(frozen=True)
class LinkScorer:
    rounds: list[Round]
    threshold: float = _THRESHOLD
    # The words and endings that have embeddings, which are those of the gold that it was tuned on.
    keys: Vocabulary = field(default_factory=lambda: Vocabulary([], np.zeros(0, np.int64)))

    @property
    def with_encoder(self) -> bool:
        """Whether it reads an encoder's similarities, and so cannot run without one."""
        return self.rounds[0].networks[0].with_encoder

    def reader(self, text: Sequence[Vocabulary]) -> Callable[[Evidence], Judged]:
        """Make the function that judges batches whose ids number these words. Threads may share it."""
        keys = self.key_rows(text)

        def judge(evidence: Evidence) -> Judged:
            for networks, reach in self.rounds:
                seen = Inputs.of(evidence, cells := nearby_cells(evidence, reach), self.with_encoder)
                odds = np.add.reduce([log_odds(network, seen, keys) for network in networks]) / len(networks)
                judged = Judged.of(evidence, cells, odds)
                evidence = evidence._replace(mean=judged.probabilities)
            return judged

        return judge

    def search(self, text: Sequence[Vocabulary], threshold: float | None = None) -> Search:
        """Make the decoder that links every cell whose probability exceeds the threshold."""
        judge, least = self.reader(text), self.threshold if threshold is None else threshold

        def likely_links(evidence: Evidence) -> tuple[Array, Array]:
            probabilities = judge(evidence).probabilities
            return probabilities > least, probabilities

        return likely_links

    def key_rows(self, text: Sequence[Vocabulary]) -> Ints:
        """Return the rows of the embedding for each word of a text and for a blank, as (word, 2)."""
        found = self.keys.find(_keys(text) if len(self.keys) else [])
        return np.append(found, [len(self.keys)] * 2).astype(np.int32).reshape(-1, 2)

    def tensors(self) -> Tensors:
        rounds = {
            str(number): dict(zip(Network._fields, map(np.stack, zip(*each.networks))))
            for number, each in enumerate(self.rounds)
        }
        settings = {"reaches": [each.reach for each in self.rounds], "threshold": [self.threshold]}
        return (
            self.keys.tensors() | joined(rounds) | {name: np.array(value) for name, value in settings.items()}
        )

    @classmethod
    def from_tensors(cls, tensors: Tensors) -> LinkScorer:
        """Build the scorer from stored arrays. Raise ValueError if they would lead a kernel out of bounds."""
        keys, rounds = Vocabulary.from_tensors(tensors), []
        for number, reach in enumerate(tensors["reaches"].tolist()):
            stacks = map(part(tensors, str(number)).__getitem__, Network._fields)
            rounds.append(Round([Network(*arrays) for arrays in zip(*stacks, strict=True)], reach))
            for network in rounds[-1].networks:
                network.check(len(keys) * bool(network.embedding.size))
        kinds = {network.with_encoder for each in rounds for network in each.networks}
        if len(kinds) != 1 or not all(each.networks and each.reach in range(3) for each in rounds):
            raise ValueError("its link scorer has the wrong shape")
        return cls(rounds, tensors["threshold"].item(), keys)


@cache
def general_scorer(with_encoder: bool = False) -> LinkScorer:
    """Open one of the package's scorers, which benchmarks/make_scorer.py and make_adapters.py make."""
    stored = files(__package__) / (ENCODER_FILE if with_encoder else GENERAL_FILE)
    return LinkScorer.from_tensors(safetensors.numpy.load(stored.read_bytes()))


def keys_of(text: Sequence[Vocabulary]) -> Vocabulary:
    """Return every word and ending of both sides."""
    counts = Counter(_keys(text))
    return Vocabulary(list(counts), np.array(list(counts.values())))


def _keys(text: Sequence[Vocabulary]) -> list[str]:
    sided = ((side, word) for side, words in enumerate(text) for word in words.words)
    return [key for side, word in sided for key in (f"{side}={word}", f"{side}-{word[-2:]}")]


@kernel
def _scatter(pairs: Ints, sources: Ints, targets: Ints, values: Floats, matrix: Array) -> None:
    for cell in range(len(values)):
        matrix[np.uint64(pairs[cell]), np.uint64(sources[cell]), np.uint64(targets[cell])] = values[cell]
