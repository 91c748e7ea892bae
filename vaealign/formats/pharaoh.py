"""Pharaoh links: `i-j`, source then target, one line a pair. Gold adds `i?j` or `ipj` for possible links."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, TextIO

from vaealign.errors import VaealignError
from vaealign.formats.text import split_tokens
from vaealign.links import INDEX_BITS, INDEX_LIMIT, INDEX_MASK, Gold, Link, LinkBlock, Links, Memo, integers
from vaealign.runtime.lazy import LazyKernel
from vaealign.settings import MAX_LINE_CHARACTERS

NumberedLine = tuple[int, str]

_ZERO, _NINE, _DASH, _SPACE, _NEWLINE = b"09- \n"
_POSSIBLE_MARKS, _SEPARATORS = tuple(b"?pP"), tuple(b" \n\t")
_POSSIBLE = 1 << 2 * INDEX_BITS  # a flag in a link's code

_printed = Memo[Link, str]("{0[0]}-{0[1]}".format).__getitem__


def is_pharaoh(line: str) -> bool:
    return _scanned([line], gold=True)[1] == 1


def parse_block(numbered: Sequence[NumberedLine], name: str, gold: bool = False) -> LinkBlock:
    numbers, lines = zip(*numbered)
    block, good = _scanned(lines, gold)
    if max(map(len, lines[: good + 1])) > MAX_LINE_CHARACTERS:
        number = next(number for number, line in numbered if len(line) > MAX_LINE_CHARACTERS)
        raise VaealignError(f"{name}, line {number}: over the limit of {MAX_LINE_CHARACTERS:,} characters")
    if good == len(lines):
        return block
    token = next(token for token in split_tokens(lines[good]) if not _scanned([token], gold)[1])
    problem = f"is not a link such as 0-1, with indices under {INDEX_LIMIT:,}"
    if is_pharaoh(token):
        problem = "is a possible link, which only gold may have"
    raise VaealignError(f"{name}, line {numbers[good]}: {token[:40]!r} {problem}")


def _parse_lines(lines: Iterable[str], name: str, gold: bool, at_once: int) -> Iterator[LinkBlock]:
    numbered = enumerate(lines, 1)
    while some := list(islice(numbered, at_once)):
        yield parse_block(some, name, gold)


def parse_gold(lines: Iterable[str], name: str, at_once: int = 1) -> Iterator[Gold]:
    for block in _parse_lines(lines, name, True, at_once):
        for links, (begin, end) in zip(block.lines(), pairwise([0, *block.ends])):
            sure = {link for link, code in zip(links, block.codes[begin:end]) if code < _POSSIBLE}
            yield Gold(sure, set(links))


def parse_links(lines: Iterable[str], name: str, at_once: int = 1) -> Iterator[set[Link]]:
    """Yield each line's links. Reading some lines `at_once` is quicker, but a pipe may be waiting."""
    for block in _parse_lines(lines, name, False, at_once):
        yield from map(set, block.lines())


def format_links(links: Iterable[Link]) -> str:
    return " ".join(map(_printed, links))


def write_links(alignments: Iterable[Links], stream: TextIO, flush: bool = False) -> None:
    for links in alignments:
        stream.write(format_links(links) + "\n")
        if flush:
            stream.flush()


def format_block(block: LinkBlock) -> str:
    """Write the lines that `format_links` would, without making the links objects."""
    text = bytearray(2 * (len(str(block.width)) + 1) * block.size + len(block.ends))
    return text[: _print(block.codes, block.ends, text)].decode()


def _scanned(lines: Sequence[str], gold: bool) -> tuple[LinkBlock, int]:
    """Return the lines' links, and how many lines come before any that is wrong."""
    text = "\n".join([*lines, ""]).encode()
    codes, ends = integers(len(text) // 4), integers(len(lines))
    good, largest = _scan(text, gold, codes, ends)
    return LinkBlock(codes, ends, largest + 1), good


def _scan_lines(text: bytes, gold: bool, codes: Any, ends: Any) -> tuple[int, int]:
    size = line = largest = source = mark = 0
    number = -1  # until it has a digit
    for byte in text:
        if _ZERO <= byte <= _NINE and 10 * number < INDEX_LIMIT:
            number = (10 * number if number > 0 else 0) + int(byte) - _ZERO
        elif number >= 0 and not mark and (byte == _DASH or (gold and byte in _POSSIBLE_MARKS)):
            source, mark, number = number, int(byte), -1
        elif byte in _SEPARATORS and (number >= 0) == (mark > 0):
            if mark:
                codes[size] = source << INDEX_BITS | number | (0 if mark == _DASH else _POSSIBLE)
                size, largest, mark, number = size + 1, max(largest, source, number), 0, -1
            if byte == _NEWLINE:
                ends[line] = size
                line += 1
        else:
            break
    return line, largest


def _print_lines(codes: Any, ends: Any, text: Any) -> int:
    size = begin = 0
    for end in ends:
        for at in range(begin, end):
            size = _write(codes[at] >> INDEX_BITS, _DASH, text, size)
            size = _write(codes[at] & INDEX_MASK, _SPACE, text, size)
        size += begin == end
        text[size - 1], begin = _NEWLINE, end
    return size


def _write(number: int, ending: int, text: Any, at: int) -> int:
    end, power = at + 1 + (number > 9), 100
    while power <= number:
        end, power = end + 1, 10 * power
    for place in range(end - 1, at - 1, -1):
        text[place], number = _ZERO + number % 10, number // 10
    text[end] = ending
    return end + 1


_scan, _print = LazyKernel(_scan_lines, 400_000), LazyKernel(_print_lines, 100_000, _write)
