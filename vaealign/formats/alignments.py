"""Reading links in any format. The first line that is not blank tells which."""

from collections.abc import Iterable, Iterator
from itertools import chain, repeat

from vaealign.errors import VaealignError
from vaealign.formats import giza, jsonl, naacl, pharaoh
from vaealign.formats.columns import BARS
from vaealign.formats.text import SPACES, PathLike, display_name, is_stream, read_lines
from vaealign.links import Link, swapped

_PARSERS = {"giza": giza.parse_giza, "jsonl": jsonl.parse_jsonl}


def open_links(path: PathLike, encoding: str) -> tuple[str, Iterator[str]]:
    """Return the format's name, and the lines. Of Pharaoh links in a table, the lines are that column."""
    lines, blank, first = read_lines(path, encoding), 0, ""
    for first in lines:
        if first.strip(SPACES):
            break
        blank += 1
    else:
        return "pharaoh", repeat("", blank)
    lines = chain(repeat("", blank), [first], lines)
    for kind, fits in (("giza", giza.is_giza), ("naacl", naacl.is_naacl), ("jsonl", jsonl.is_jsonl)):
        if fits(first):
            return kind, lines
    if first.count("\t") == 2 and not pharaoh.is_pharaoh(first):  # XL-WA: source, target, links
        return "pharaoh", _column(lines, "\t", 3, 2, display_name(path))
    if (columns := first.count(BARS) + 1) in (2, 4):  # fast_align's: [source, target,] links, score
        return "pharaoh", _column(lines, BARS, columns, -2, display_name(path))
    return "pharaoh", lines


def lines_at_once(path: PathLike) -> int:
    """Say how many lines of links to parse together. A pipe's writer may be waiting on another pipe."""
    return 1 if is_stream(path) else 100


def parse_links(
    kind: str, lines: Iterable[str], path: PathLike, reverse: bool = False, which: str | None = None
) -> Iterator[set[Link]]:
    name = display_name(path)
    if kind == "pharaoh":
        return pharaoh.parse_links(lines, name, lines_at_once(path))
    if kind == "naacl":
        return (pair.possible for pair in naacl.parse_naacl(lines, name, which))
    links = _PARSERS[kind](lines, name)
    return map(swapped, links) if reverse and kind == "giza" else links


def read_links(
    path: PathLike, encoding: str = "utf-8", reverse: bool = False, which: str | None = None
) -> Iterator[set[Link]]:
    """Yield each pair's (source, target) links, from 0. `reverse` is for A3 files, and `which` for NAACL."""
    yield from parse_links(*open_links(path, encoding), path, reverse, which)


def read_as_pharaoh(path: PathLike, encoding: str, reverse: bool = False) -> Iterator[str]:
    """Like `read_links`, but give each pair's links as a Pharaoh line, which may yet prove wrong."""
    kind, lines = open_links(path, encoding)
    return lines if kind == "pharaoh" else map(pharaoh.format_links, parse_links(kind, lines, path, reverse))


def _column(lines: Iterable[str], separator: str, count: int, wanted: int, name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(columns := line.split(separator)) == count:
            yield columns[wanted]
        elif line.strip(SPACES):
            raise VaealignError(
                f"{name}, line {number}: {len(columns)} columns, where the first line has {count}"
            )
        else:
            yield ""


def over_text(links: set[Link], pair: tuple[str, str], place: str) -> set[Link]:
    """Fit links to the tokens of their pair. Only links between characters can change."""
    try:
        return links.over(pair) if isinstance(links, jsonl.TextLinks) else links
    except ValueError as error:
        raise VaealignError(f"{place}: {error}") from None
