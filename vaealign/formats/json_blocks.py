"""Writing the two JSON formats, many pairs at a time. `jsonl` reads them."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, repeat

import msgspec
import numpy as np

from vaealign.arrays import Array
from vaealign.formats.blocks import UNIT, AlignedBlock
from vaealign.formats.jsonl import without_line_ends
from vaealign.formats.tokens import as_text, is_plain, tokens_of
from vaealign.runtime.jit import inlined, kernel

_ZERO, _POINT, _MINUS, _COMMA = b"0.-,"
_encode = msgspec.json.encode


def format_jsonl(block: AlignedBlock) -> str:
    each = np.arange(len(block.starts))
    return _lines(
        '{"source":%,"target":%,"links":[%],"confidences":[%],%}\n',
        _tokens(block.sources),
        _tokens(block.targets),
        _printed("[%d,%d]", block.links, block.starts),
        _printed("%f", block.confidences[:, None], block.starts),
        _printed('"forward_score":%f,"reverse_score":%f', block.scores[:, :2], each),
    )


def format_spans(block: AlignedBlock) -> str:
    link, numbers = '{"source":[%d,%d],"target":[%d,%d],"confidence":%f}', (block.links, block.confidences)
    return _lines(
        '{"source":%,"target":%,"links":[%]}\n',
        *(map(_encode, map(as_text, side)) for side in (block.sources, block.targets)),
        _printed(link, np.column_stack(numbers), block.starts),
    )


def _lines(template: str, *fields: Iterable[bytes]) -> str:
    first, *after = map(repeat, template.encode().split(b"%"))
    parts = chain.from_iterable(zip(first, *chain.from_iterable(zip(fields, after))))
    return without_line_ends(b"".join(parts).decode())


def _tokens(lines: Sequence[str]) -> list[bytes]:
    """Write each line's tokens as a list. If single spaces part them, they need not be split first."""
    return [
        b"[%b]" % _encode(bare).replace(b" ", b'","')
        if is_plain(bare := line.strip(" "))
        else _encode(tokens_of(line))
        for line in lines
    ]


def _printed(template: str, rows: Array, starts: Array) -> list[bytes]:
    """Fill in the template with each row, and join each pair's with commas. `%f` takes parts of `UNIT`."""
    parts = re.split("%(.)", template)
    literals, bounds = "".join(parts[::2]).encode(), np.cumsum([0, *map(len, parts[::2])])
    longest = len(str(abs(rows).max(initial=UNIT))) + 2
    text, ends = np.empty(len(rows) * (len(literals) + rows.shape[1] * longest + 1), np.uint8), starts.copy()
    fractions = np.array([kind == "f" for kind in parts[1::2]])
    _print(
        np.ascontiguousarray(rows), starts, np.frombuffer(literals, np.uint8), bounds, fractions, text, ends
    )
    whole, places = text[: ends[-1]].tobytes(), ends.tolist()
    return list(map(whole.__getitem__, map(slice, places, places[1:])))


@kernel
def _print(
    rows: Array, starts: Array, literals: Array, bounds: Array, fractions: Array, text: Array, ends: Array
) -> None:
    size = 0
    for pair in range(len(starts) - 1):
        for row in range(starts[pair], starts[pair + 1]):
            for column in range(len(bounds) - 1):
                for at in range(bounds[column], bounds[column + 1]):
                    size = _put(literals[np.uint64(at)], text, size)
                if column < len(fractions):
                    size = _put_number(rows[row, column], fractions[column], text, size)
            if row + 1 < starts[pair + 1]:
                size = _put(_COMMA, text, size)
        ends[pair + 1] = size


@inlined
def _put(byte: int, text: Array, size: int) -> int:
    text[np.uint64(size)] = byte
    return size + 1


@inlined
def _put_number(number: int, is_fraction: bool, text: Array, size: int) -> int:
    if number < 0:
        size = _put(_MINUS, text, size)
    whole, rest = divmod(abs(number), UNIT) if is_fraction else (abs(number), 0)
    end, power = size + 1 + (whole > 9), 100
    while power <= whole:
        end, power = end + 1, 10 * power
    for place in range(end - 1, size - 1, -1):
        _put(_ZERO + whole % 10, text, place)
        whole //= 10
    if is_fraction:
        end = _put(_POINT, text, end)
    while is_fraction:  # as far as the last digit that is not zero
        digit, rest = divmod(10 * rest, UNIT)
        end, is_fraction = _put(_ZERO + digit, text, end), rest > 0
    return end
