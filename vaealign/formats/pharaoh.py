"""Pharaoh links: `i-j`, source then target, one line a pair. Gold adds `i?j` or `ipj` for possible links."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TextIO, TypeVar

from vaealign.errors import VaealignError
from vaealign.formats.text import PathLike, display_name, read_lines, split_tokens
from vaealign.links import Gold, Link, Links
from vaealign.settings import MAX_LINE_CHARACTERS

Parsed = TypeVar("Parsed")

_LINK = re.compile(r"([0-9]{1,9})([-?pP])([0-9]{1,9})")

# The same few thousand links recur on every line, so each is parsed and printed once.
_REMEMBERED = 1 << 16


def _parse(token: str) -> tuple[Link, bool]:
    """The link, and whether it is sure."""
    if not (match := _LINK.fullmatch(token)):
        raise ValueError(f"{token[:40]!r} is not a link such as 0-1")
    return (int(match[1]), int(match[3])), match[2] == "-"


@lru_cache(_REMEMBERED)
def _parse_plain(token: str) -> Link:
    link, sure = _parse(token)
    if not sure:
        raise ValueError(f"{token!r} is a possible link, which only gold may have")
    return link


class _Printed(dict[Link, str]):
    def __missing__(self, link: Link) -> str:
        if len(self) > _REMEMBERED:
            self.clear()
        self[link] = f"{link[0]}-{link[1]}"
        return self[link]


def _parse_gold(tokens: list[str]) -> Gold:
    links = list(map(_parse, tokens))
    return Gold({link for link, sure in links if sure}, {link for link, _ in links})


def _parse_lines(parse: Callable[[list[str]], Parsed], lines: Iterable[str], name: str) -> Iterator[Parsed]:
    for number, line in enumerate(lines, 1):
        try:
            if len(line) > MAX_LINE_CHARACTERS:
                raise ValueError(f"over the limit of {MAX_LINE_CHARACTERS:,} characters")
            yield parse(split_tokens(line))
        except ValueError as error:
            raise VaealignError(f"{name}, line {number}: {error}") from None


def parse_gold(lines: Iterable[str], name: str) -> Iterator[Gold]:
    return _parse_lines(_parse_gold, lines, name)


def read_links(path: PathLike, encoding: str = "utf-8") -> Iterator[set[Link]]:
    lines = read_lines(path, encoding)
    return _parse_lines(lambda tokens: set(map(_parse_plain, tokens)), lines, display_name(path))


def write_links(alignments: Iterable[Links], stream: TextIO) -> None:
    printed = _Printed().__getitem__
    for links in alignments:
        stream.write(" ".join(map(printed, links)) + "\n")
