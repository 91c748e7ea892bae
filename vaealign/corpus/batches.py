"""Padded batches of pairs of similar length."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.runtime.jit import kernel

# Small enough that a short text has batches for every thread, and for a sample of all lengths.
BATCH_CELLS = 1 << 17
BATCH_TOKENS = 1 << 12

# A thread takes some 50 bytes for each cell, so only a few at a time may work on a pair this large.
_LARGE_CELLS, _LARGE_BATCHES = 1 << 20, threading.Semaphore(4)


class Sentences(NamedTuple):
    ids: Ints  # (batch, longest), padded with 0
    lengths: Ints

    @property
    def mask(self) -> Array:
        """(batch, longest): true at real words."""
        return np.arange(self.ids.shape[1]) < self.lengths[:, None]

    def take(self, rows: Array | list[int]) -> Sentences:
        return Sentences(self.ids[rows, : self.lengths[rows].max()], self.lengths[rows])


class Batch(NamedTuple):
    """Pairs of which no side is empty."""

    source: Sentences
    target: Sentences

    @classmethod
    def joined(cls, batches: Sequence[Batch]) -> Batch:
        if len(batches) == 1:
            return batches[0]
        rows = np.arange(sum(len(batch.source.ids) for batch in batches))
        return cls(*(Ragged.joined(list(parts)).take(rows) for parts in zip(*batches)))

    def pair_keys(self) -> list[bytes]:
        """Return a key for each pair. Pairs with the same words have the same key."""
        source, target = ([ids[:length].tobytes() for ids, length in zip(*side)] for side in self)
        return [b"\xff\xff\xff\xff".join(pair) for pair in zip(source, target)]

    def turn(self) -> AbstractContextManager[Any]:
        """Return the context to hold while scoring this batch, so that long pairs do not exhaust memory."""
        return (
            _LARGE_BATCHES
            if self.source.ids.size * self.target.ids.shape[1] > _LARGE_CELLS
            else nullcontext()
        )

    def swapped(self) -> Batch:
        return Batch(self.target, self.source)

    def take(self, rows: Array | list[int]) -> Batch:
        return Batch(self.source.take(rows), self.target.take(rows))


def number_pairs(batches: list[Batch]) -> list[int]:
    """Number the pairs from 0, in order. Pairs with the same words get the same number."""
    numbers: dict[bytes, int] = {}
    return [numbers.setdefault(key, len(numbers)) for batch in batches for key in batch.pair_keys()]


class Ragged:
    """Sentences laid end to end."""

    def __init__(self, ids: Ints, lengths: Ints) -> None:
        self.ids, self.lengths = ids, lengths
        self._starts = np.cumsum(lengths) - lengths

    @classmethod
    def joined(cls, parts: list[Sentences]) -> Ragged:
        ids = np.concatenate([part.ids[part.mask] for part in parts])
        return cls(ids, np.concatenate([part.lengths for part in parts]))

    def take(self, rows: Array) -> Sentences:
        lengths = self.lengths[rows]
        ids = np.zeros((len(lengths), lengths.max()), self.ids.dtype)
        _copy_rows(self.ids, self._starts[rows], lengths, ids)
        return Sentences(ids, lengths)


@kernel
def _copy_rows(flat: Ints, starts: Array, lengths: Ints, padded: Ints) -> None:
    for row in range(len(padded)):
        for at in range(lengths[row]):
            padded[row, at] = flat[np.uint64(starts[row] + at)]


def group_by_length(source_lengths: Ints, target_lengths: Ints, scale: int = 1) -> Iterator[Array]:
    """Return the rows of each batch, which may be `scale` times the usual size."""
    most_tokens, most_cells = scale * BATCH_TOKENS, scale * BATCH_CELLS
    longest = np.maximum(source_lengths, target_lengths)
    rows = np.argsort(longest, kind="stable")
    while len(rows):
        width = longest[rows[:most_tokens]].astype(np.int64)
        tokens = np.arange(1, len(width) + 1) * width
        size = max(1, int(np.count_nonzero((tokens <= most_tokens) & (tokens * width <= most_cells))))
        yield rows[:size]
        rows = rows[size:]
