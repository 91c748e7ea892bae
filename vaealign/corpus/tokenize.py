"""`split_tokens` for thousands of lines at once, so that Python sees each distinct token only once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vaealign.arrays import Array, Ints
from vaealign.runtime.jit import inlined, kernel

_SPACE, _TAB = b" \t"
_END = 0xFF  # ends a line: it is never part of UTF-8
_FNV_PRIME = np.uint64(0x100000001B3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Tokens(NamedTuple):
    new: list[str]  # those not seen before, in order of first use
    ids: Ints  # for all lines end to end
    lengths: Ints


class TokenTable:
    """Numbers tokens in order of first use, in a hash table that needs no GIL."""

    def __init__(self) -> None:
        self._clear(0, 0)

    def add(self, lines: Sequence[str]) -> Tokens:
        """Split these lines, and number their tokens."""
        text = np.frombuffer(bytes([_END]).join([*map(str.encode, lines), b""]), np.uint8)
        most_tokens, used = int(np.count_nonzero(text <= _SPACE)) + len(lines), int(self._starts[self._types])
        if self._types + most_tokens >= len(self._starts) or used + len(text) > len(self._distinct):
            known, types = self._distinct[:used].tobytes(), self._types
            self._clear(2 * types + most_tokens, 2 * used + len(text))
            self._number(np.frombuffer(known, np.uint8), types, 1)
        ids, lengths = self._number(text, most_tokens, len(lines))
        new = self._distinct[used : self._starts[self._types]].tobytes().decode().split(" ")[:-1]
        return Tokens(new, ids, lengths)

    def _clear(self, tokens: int, size: int) -> None:
        """Start again, with room for this many distinct tokens and bytes."""
        room = 1 << tokens.bit_length()
        self._types, self._slots = 0, np.zeros(2 * room, np.int32)
        self._starts, self._distinct = np.zeros(room, np.int64), np.empty(1 << size.bit_length(), np.uint8)

    def _number(self, text: Array, most_tokens: int, lines: int) -> tuple[Ints, Ints]:
        ids, lengths = np.empty(most_tokens, np.int32), np.zeros(lines, np.int32)
        tokens, self._types = _intern(
            text, self._slots, ids, lengths, self._distinct, self._starts, self._types
        )
        return ids[:tokens], lengths


@kernel
def _intern(
    text: Array, slots: Ints, ids: Ints, lengths: Ints, distinct: Array, starts: Array, types: int
) -> tuple[int, int]:
    """Fill `ids` and `lengths`. In `distinct` a space ends each token, and slots hold an id plus one."""
    tokens = line = begin = 0
    code, last_slot = np.uint64(0), len(slots) - 1
    for end in range(len(text)):
        byte = text[end]
        if byte != _SPACE and byte != _TAB and byte != _END:
            code = (code ^ np.uint64(byte)) * _FNV_PRIME
            continue
        if end > begin:
            slot = np.int64((code * _GOLDEN) >> np.uint64(32)) & last_slot
            while slots[slot] and not _same(text, begin, end, distinct, starts, slots[slot] - 1):
                slot = (slot + 1) & last_slot
            if not slots[slot]:
                start = starts[types]
                for k in range(end - begin):
                    distinct[start + k] = text[begin + k]
                distinct[start + end - begin] = _SPACE
                types += 1
                slots[slot], starts[types] = types, start + end - begin + 1
            ids[tokens] = slots[slot] - 1
            tokens += 1
            lengths[line] += 1
        line += byte == _END
        begin, code = end + 1, np.uint64(0)
    return tokens, types


@inlined
def _same(text: Array, begin: int, end: int, distinct: Array, starts: Array, known: int) -> bool:
    same = starts[known + 1] - starts[known] - 1 == end - begin
    for k in range(end - begin if same else 0):
        same &= distinct[starts[known] + k] == text[begin + k]
    return bool(same)
