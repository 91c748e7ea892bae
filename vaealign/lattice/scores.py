"""What every model gives the lattice: emission, NULL and jump scores for a batch of pairs.

A direction explains each *generated* word by one *given* word or by NULL. Forward is given the source
and generates the target; reverse is the opposite. Padding may hold anything.
"""

from typing import NamedTuple

from vaealign.arrays import Anywhere, Ints
from vaealign.settings import CPU


class Jumps(NamedTuple):
    """The HMM's weights, which the lattice normalises over each sentence's real positions."""

    band: Anywhere  # (batch, given, 2W + 1): jumps of -W or less, ..., +W or more from each position
    start: Anywhere  # (batch, given)


class Scores(NamedTuple):
    """One direction. Emissions are ratios to the unigram, p(word | given) / p(word)."""

    emission: Anywhere  # (batch, generated, given)
    null: Anywhere  # (batch, generated)
    given_lengths: Anywhere
    generated_lengths: Anywhere
    null_probability: float | None  # None, in IBM-1 only: NULL is one more position, 1 / (given + 1)
    jumps: Jumps | None = None  # None: IBM-1
    tension: float = 0.0  # IBM-1's prior is exp(-tension * distance from the diagonal)
    word_sizes: Ints | None = None  # if positions are pieces, (batch, given word): how many; 0 in the padding
    teacher: Scores | None = None  # the earlier stage's, if these are mixed with them
    settled: Anywhere = None  # like `emission`: true where a network must leave the ratio as it is
    cosines: Anywhere = None  # like `emission`: an encoder's, if these are mixed with its evidence
    device: str = CPU  # where the lattice is solved; on a GPU, any of the arrays may be a tensor there
