"""Sparse counts of word pairs, and their sums."""

from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Floats, Ints
from vaealign.compiled.jit import kernel
from vaealign.team import Team

_LEAST_MERGE = 1 << 21


class Entries(NamedTuple):
    source: Ints
    target: Ints
    value: Floats


NO_ENTRIES = Entries(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.float32))


def merged(parts: list[Entries], sources: int, targets: int) -> Entries:
    """One entry for each pair of ids, in order of source. It takes linear time."""
    ends = np.zeros(sources + 1, np.int64)
    for part in parts:
        _count_rows(part.source, ends)
    np.cumsum(ends, out=ends)
    source, target = np.empty(ends[-1], np.int32), np.empty(ends[-1], np.int32)
    count = np.empty(ends[-1], np.float32)
    for part in parts:
        _sort_rows(*part, ends, target, count)
    size = _sum_rows(source, target, count, ends, np.full(targets, -1, np.int64))
    for array in (source, target, count):
        array.resize(size, refcheck=False)
    return Entries(source, target, count)


class Tally:
    """A running sum of entries, in memory proportional to the distinct ones."""

    def __init__(self, sources: int, targets: int) -> None:
        self._shape = sources, targets
        self._parts, self._pending = [NO_ENTRIES], 0

    def add(self, entries: Entries) -> None:
        self._parts.append(entries)
        self._pending += len(entries.value)
        if self._pending > max(_LEAST_MERGE, len(self._parts[0].value)):
            self.total()

    def total(self) -> Entries:
        self._parts, self._pending = [merged(self._parts, *self._shape)], 0
        return self._parts[0]

    def team_total(self, team: Team) -> Entries:
        """The same for every member."""
        self._parts = team.exchange(self.total())
        return self.total() if team.size > 1 else self._parts[0]


@kernel
def _count_rows(source: Ints, sizes: Array) -> None:
    for row in source:
        sizes[row + 1] += 1


@kernel
def _sort_rows(source: Ints, target: Ints, count: Floats, ends: Array, targets: Ints, counts: Floats) -> None:
    for entry in range(len(source)):
        place = ends[source[entry]]
        ends[source[entry]] = place + 1
        targets[place], counts[place] = target[entry], count[entry]


@kernel
def _sum_rows(source: Ints, target: Ints, count: Floats, ends: Array, place_of: Array) -> int:
    """Add up each row's repeated targets, in place."""
    size = begin = 0
    for row in range(len(ends) - 1):
        row_start = size
        for entry in range(begin, ends[row]):
            column = target[entry]
            if place_of[column] >= row_start:
                count[place_of[column]] += count[entry]
            else:
                source[size], target[size], count[size], place_of[column] = row, column, count[entry], size
                size += 1
        begin = ends[row]
    return size


@kernel
def add_rows(totals: Array, rows: Ints, values: Floats) -> None:
    """totals[rows] += values, where rows may repeat."""
    for entry in range(len(rows)):
        row = np.uint64(rows[entry])
        for column in range(values.shape[1]):
            totals[row, column] += values[entry, column]
