"""What every model gives the lattice: emission, NULL and jump scores for a batch of pairs.

A direction explains each *generated* word by one *given* word or by NULL. Forward is given the source
and generates the target; reverse is the opposite. Padding may hold anything.
"""

from typing import NamedTuple, Protocol

from vaealign.arrays import Floats, Ints
from vaealign.corpus.batches import Batch


class Jumps(NamedTuple):
    """The HMM's weights, which the lattice normalises over each sentence's real positions."""

    band: Floats  # (batch, given, 2W + 1): jumps of -W or less, ..., +W or more from each position
    start: Floats  # (batch, given)


class Scores(NamedTuple):
    """One direction. Emissions are ratios to the unigram, p(word | given) / p(word)."""

    emission: Floats  # (batch, generated, given)
    null: Floats  # (batch, generated)
    given_lengths: Ints
    generated_lengths: Ints
    null_probability: float | None  # None, in IBM-1 only: NULL is one more position, 1 / (given + 1)
    jumps: Jumps | None = None  # None: IBM-1
    tension: float = 0.0  # IBM-1's prior is exp(-tension * distance from the diagonal)
    word_sizes: Ints | None = None  # if positions are pieces, (batch, given word): how many; 0 in the padding
    teacher: "Scores | None" = None  # the earlier stage's, if these are mixed with them

    @property
    def given_words(self) -> Ints:
        return self.given_lengths if self.word_sizes is None else (self.word_sizes > 0).sum(1, dtype="int32")


class Scorer(Protocol):
    def __call__(self, batch: Batch, /) -> tuple[Scores, Scores]:
        """The forward and the reverse scores. Several threads may call at once."""
