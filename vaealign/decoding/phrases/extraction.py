"""Counting phrase pairs in bounded memory.

As in Moses, a stretch of each side makes a pair if some link joins the two, and no link leaves them. A pair
is *loose* if a word at one of its four edges has no link.
"""

import numpy as np

from vaealign.arrays import Ints
from vaealign.corpus.linked import Block
from vaealign.runtime.jit import inlined, kernel

COUNT, LOOSE, WORDS = range(3)  # a row's columns; the source's words and then the target's are padded with 0
_FIRST_ROWS, MOST_BYTES = 1 << 14, 200_000_000
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class PhraseCounts:
    """A hash table of rows. Once it can grow no more, it forgets its rarest pairs to make room."""

    def __init__(self, longest: int, most_bytes: int = MOST_BYTES) -> None:
        self._longest, width = longest, WORDS + 2 * longest
        self._most_rows, self._used = most_bytes // (4 * width), 0
        self._table = np.zeros((min(_FIRST_ROWS, self._most_rows), width), np.int32)
        self.forgotten = 0  # the highest count of a pair that was forgotten

    def add(self, block: Block) -> None:
        spans = np.zeros((2, 2, np.diff(block.starts[:, :2], axis=0).max(initial=0)), np.int32)
        pair = first = 0
        while pair < len(block.starts) - 1:
            row = np.zeros(self._table.shape[1], np.int32)
            pair, first, self._used = _count(block, pair, first, spans, row, self._table, self._used)
            if pair < len(block.starts) - 1:
                self._make_room()

    def rows(self) -> Ints:
        return self._table[self._table[:, COUNT] > 0]

    def _make_room(self) -> None:
        counts, size, least = self._table[:, COUNT], min(4 * len(self._table), self._most_rows), 0
        if self._used > size // 2:
            least = int(np.partition(counts, -size // 3)[-size // 3])
        rows, shape = self._table[counts > least], (size, self._table.shape[1])
        del counts, self._table  # before the next takes its memory
        self._table, self._used, self.forgotten = (
            np.zeros(shape, np.int32),
            len(rows),
            max(self.forgotten, least),
        )
        _add_rows(rows, self._table)


@inlined
def _add(row: Ints, table: Ints) -> bool:
    """Add a row's counts to those of its words, and say if they were new."""
    code = np.uint64(0)
    for k in range(WORDS, len(row)):
        code = (code + np.uint64(row[k])) * _GOLDEN
        code ^= code >> np.uint64(29)
    slot = np.int64((code >> np.uint64(32)) * np.uint64(len(table)) >> np.uint64(32))
    while table[slot, COUNT]:
        different = 0
        for k in range(WORDS, len(row)):
            different |= table[slot, k] ^ row[k]
        if not different:
            table[slot, COUNT] += row[COUNT]
            table[slot, LOOSE] += row[LOOSE]
            return False
        slot = (slot + 1) * (slot + 1 < len(table))
    for k in range(len(row)):
        table[slot, k] = row[k]
    return True


@kernel
def _add_rows(rows: Ints, table: Ints) -> None:
    for row in rows:
        _add(row, table)


@kernel
def _count(
    block: Block, pair: int, first: int, spans: Ints, row: Ints, table: Ints, used: int
) -> tuple[int, int, int]:
    """Count from a pair's source word on. Return where a full table stopped it, and the rows in use.

    `spans` (side, 2, word) gets the first word that each is linked to, and the one after its last.
    """
    (source, target, links, starts), longest = block, (len(row) - WORDS) // 2
    row[COUNT] = 1
    while pair < len(starts) - 1:
        top, left = starts[pair, 0], starts[pair, 1]
        rows, columns = starts[pair + 1, 0] - top, starts[pair + 1, 1] - left
        for at in range(max(rows, columns)):
            spans[0, 0, at], spans[0, 1, at], spans[1, 0, at], spans[1, 1, at] = columns, 0, rows, 0
        for link in range(starts[pair, 2], starts[pair + 1, 2]):
            for side in range(2):
                at, other = links[link, side], links[link, 1 - side]
                spans[side, 0, at], spans[side, 1, at] = (
                    min(spans[side, 0, at], other),
                    max(spans[side, 1, at], other + 1),
                )
        for begin in range(first, rows):
            if used + longest**3 > 0.75 * len(table):
                return pair, begin, used
            low, high = columns, 0
            for end in range(begin + 1, min(begin + longest, rows) + 1):
                low, high = min(low, spans[0, 0, end - 1]), max(high, spans[0, 1, end - 1])
                consistent = 0 < high - low <= longest
                for j in range(low, high if consistent else low):
                    consistent &= begin <= spans[1, 0, j] and spans[1, 1, j] <= end
                if not consistent:
                    continue
                for k in range(longest):
                    row[WORDS + k] = source[top + begin + k] if begin + k < end else 0
                loose = not (spans[0, 1, begin] and spans[0, 1, end - 1])
                for start in range(low, max(high - longest, 0) - 1, -1):
                    if start < low and spans[1, 1, start]:
                        break
                    for stop in range(high, min(start + longest, columns) + 1):
                        if stop > high and spans[1, 1, stop - 1]:
                            break
                        for k in range(longest):
                            row[WORDS + longest + k] = target[left + start + k] if start + k < stop else 0
                        row[LOOSE] = loose or start < low or stop > high
                        used += _add(row, table)
        pair, first = pair + 1, 0
    return pair, 0, used
