"""A word's profile: how it behaves in the training text, in numbers that mean the same in every language.

The neighbours tell which way a function word leans. An article seldom stands before punctuation and often
before a rare word, and a postposition is the opposite.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.corpus.numbered import NumberedText
from vaealign.corpus.vocabulary import Vocabulary
from vaealign.runtime.jit import kernel
from vaealign.runtime.job import Job

# Frequency, punctuation, rarity, fertility, the four of the neighbours, and 1, which a blank lacks.
PROFILE_NUMBERS, NEIGHBOUR_NUMBERS = 9, 4
LEAST_WORDS = 100  # a text with fewer different words is unlike any that the scorer has learnt from
_EDGE_FREQUENCY = -3.0  # the edge of a sentence counts as a common punctuation mark
_USUAL_FERTILITY, _NEIGHBOUR_PRIOR = 0.7, 2


class Profiles(NamedTuple):
    """Of a text's words."""

    table: Floats  # (word, PROFILE_NUMBERS), for the source's words and then the target's
    firsts: tuple[int, int]  # each side's first row

    @classmethod
    def of(
        cls,
        text: Sequence[Vocabulary],
        known: Sequence[Vocabulary],
        links: Sequence[Floats | None],
        neighbours: Sequence[Floats | None],
    ) -> Profiles:
        """Look up a text's words among the `known` ones.

        For each side, `links` has the known words' numbers of links, and `neighbours` is `neighbours_in` the
        training text. Both have a last row for unknown words. A model may lack either.
        """
        table = np.concatenate(list(map(_profiles, text, known, links, neighbours)), dtype=np.float32)
        return cls(table, (0, len(text[0])))


def _profiles(text: Vocabulary, known: Vocabulary, links: Floats | None, neighbours: Floats | None) -> Array:
    ids = known.find(text.words)
    uses = known.uses(ids) + 1.0
    fertility = (
        np.full(len(ids), _USUAL_FERTILITY) if links is None else (links[ids] + _USUAL_FERTILITY) / uses
    )
    beside = np.zeros((len(ids), NEIGHBOUR_NUMBERS)) if neighbours is None else neighbours[ids]
    frequency = known.log_frequencies[ids] / 4 + 2
    return np.column_stack(
        [frequency, text.punctuation, uses**-0.5, 2 * fertility - 1, beside, np.ones(len(ids))]
    )


def neighbours_in(text: NumberedText, known: Sequence[Vocabulary], job: Job) -> tuple[Floats, Floats]:
    """Describe the neighbours of each side's `known` words, which begin with the text's own.

    A row says how frequent the words before and after are, and how often each is punctuation, against the
    average word's neighbours. The last row, for unknown words, is zero.
    """

    def describe(side: int) -> Floats:
        traits = np.c_[known[side].log_frequencies[:-1], known[side].punctuation].astype(np.float32)
        sums = np.zeros((len(traits) + 1, 1 + NEIGHBOUR_NUMBERS))
        for batch in map(text.batch, range(len(text.batch_sizes))):
            _add_neighbours(*batch[side], traits, sums)
        return _against_average(sums)

    source, target = job.map(describe, range(2))
    return source, target


def _against_average(sums: Array) -> Floats:
    average = sums[:, 1:].sum(0) / sums[:, 0].sum()
    means = (sums[:, 1:] + _NEIGHBOUR_PRIOR * average) / (sums[:, :1] + _NEIGHBOUR_PRIOR)
    punctuation = np.log((means[:, 2:] / average[2:] + 0.05) / 1.05) / 2
    return np.concatenate([(means[:, :2] - average[:2]) / 1.5, punctuation], 1, dtype=np.float32)


@kernel
def _add_neighbours(ids: Ints, lengths: Ints, traits: Floats, sums: Array) -> None:
    for pair in range(len(ids)):
        for at in range(lengths[pair]):
            word = np.uint64(ids[pair, at])
            sums[word, 0] += 1
            for way in range(2):
                beside = at + 2 * way - 1
                inside = 0 <= beside < lengths[pair]
                other = np.uint64(ids[pair, beside if inside else at])
                sums[word, 1 + way] += traits[other, 0] if inside else _EDGE_FREQUENCY
                sums[word, 3 + way] += traits[other, 1] if inside else 1
