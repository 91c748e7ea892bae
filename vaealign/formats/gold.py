"""Gold links as they are published: in any format of links, and as Pharaoh counting from 0 or from 1."""

import logging
import os
from collections.abc import Iterator
from itertools import chain

from vaealign.errors import UsageError, VaealignError, check_type
from vaealign.formats.alignments import lines_at_once, open_links, parse_links
from vaealign.formats.jsonl import TextLinks
from vaealign.formats.naacl import parse_naacl
from vaealign.formats.pharaoh import parse_gold
from vaealign.formats.text import PathLike, display_name
from vaealign.links import Gold, Link

log = logging.getLogger(__name__)

# This many lines without index 0 are no accident, and after this many with links, no more are waited for.
_TELLING_LINES, _MOST_LINES_AHEAD = 20, 2000
_FIXED_BASES = {"naacl": ("NAACL", 1), "giza": ("A3", 1), "jsonl": ("JSON lines", 0)}


def read_gold(path: PathLike, one_based: bool | None = None, encoding: str = "utf-8") -> list[Gold]:
    """Return each pair's links, 0-based. Unless `one_based` says, the file's own indices decide."""
    check_type("the gold", path, str | os.PathLike, "a path")
    return list(stream_gold(path, one_based, encoding))


def stream_gold(
    path: PathLike, one_based: bool | None, encoding: str, which: str | None = None
) -> Iterator[Gold]:
    """Yield each pair's gold. `which` says if it is for the "first" or "last" lines of a longer file."""
    name, (kind, lines) = display_name(path), open_links(path, encoding)
    if kind == "pharaoh":
        return _from_zero(parse_gold(lines, name, lines_at_once(path)), one_based, name)
    title, base = _FIXED_BASES[kind]
    if one_based not in (None, base):
        option = "--one-based" if one_based else "--zero-based"
        raise UsageError(f"{option} cannot apply: {name} is {title}, which is always {base}-based")
    if kind == "naacl":
        return parse_naacl(lines, name, which)
    return (_as_gold(links, name) for links in parse_links(kind, lines, path))


def _as_gold(links: set[Link], name: str) -> Gold:
    if isinstance(links, TextLinks):
        raise VaealignError(f"{name} has links between characters, but gold must count tokens")
    return Gold(links, links)


def _from_zero(gold: Iterator[Gold], one_based: bool | None, name: str) -> Iterator[Gold]:
    ahead, linked = [], []
    for pair in gold:
        ahead.append(pair)
        linked += [pair] * bool(pair.possible)
        if len(linked) == _MOST_LINES_AHEAD or (len(linked) == _TELLING_LINES and _counts_from_zero(linked)):
            break
    if not linked:
        raise VaealignError(f"{name} has no gold links")
    guessed = one_based is None
    if guessed:
        one_based = _seems_one_based(linked, name)
    for number, pair in enumerate(chain(ahead, gold), 1):
        if one_based and (_has_zero(pair) if guessed else (0, 0) in pair.possible):
            why = "seemed to count from 1; pass --zero-based" if guessed else "--one-based says counts from 1"
            raise VaealignError(f"{name}, line {number}: index 0 in gold that {why}")
        yield Gold(*({(i - 1, j - 1) for i, j in links if i and j} for links in pair)) if one_based else pair


def _seems_one_based(linked: list[Gold], name: str) -> bool:
    """Decide by the pairs that have links. In gold that counts from 1, a 0 may stand for NULL."""
    if _counts_from_zero(linked):
        return False
    if len(linked) < _TELLING_LINES:
        sign = "no link 0-0" if any(map(_has_zero, linked)) else "no index 0"
        log.warning("%s is read as 0-based but has %s; if it is 1-based, pass --one-based", name, sign)
        return False
    if any(map(_has_zero, linked)):
        raise VaealignError(
            f"{name} has index 0, but its links mostly begin later, so it may count from 1 with 0 for NULL; "
            "pass --one-based if it does, or --zero-based if it counts from 0"
        )
    log.warning("%s has no index 0, so it is read as 1-based; --zero-based overrides this", name)
    return True


def _counts_from_zero(linked: list[Gold]) -> bool:
    """Say whether the gold clearly counts from 0.

    First words are mostly linked. Where 0 is NULL, it never links to 0, and the first words are at 1-1.
    """
    if 4 * sum(map(_has_zero, linked)) < len(linked):
        return False
    zeros, ones = (sum(link in pair.possible for pair in linked) for link in ((0, 0), (1, 1)))
    return zeros > 0 or 4 * ones < len(linked)


def _has_zero(pair: Gold) -> bool:
    return any(0 in link for link in pair.possible)
