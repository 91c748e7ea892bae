"""Gold links as they are published: in any format of links, and as Pharaoh counting from 0 or from 1."""

import logging
from collections.abc import Iterator
from itertools import chain

from vaealign.errors import UsageError, VaealignError
from vaealign.formats.alignments import open_links, parse_links
from vaealign.formats.naacl import parse_naacl
from vaealign.formats.pharaoh import parse_gold
from vaealign.formats.text import PathLike, display_name
from vaealign.links import Gold

log = logging.getLogger(__name__)

# This many lines without index 0 are no accident, and after this many with links, no more are waited for.
_TELLING_LINES, _MOST_LINES_AHEAD = 20, 2000
_FIXED_BASES = {"naacl": ("NAACL", 1), "giza": ("A3", 1), "jsonl": ("JSON lines", 0)}


def read_gold(path: PathLike, one_based: bool | None = None, encoding: str = "utf-8") -> list[Gold]:
    """Each pair's links, 0-based. Unless `one_based` says, the file's own indices decide."""
    return list(stream_gold(path, one_based, encoding))


def stream_gold(path: PathLike, one_based: bool | None, encoding: str) -> Iterator[Gold]:
    name, (kind, lines) = display_name(path), open_links(path, encoding)
    if kind == "pharaoh":
        return _from_zero(parse_gold(lines, name), one_based, name)
    title, base = _FIXED_BASES[kind]
    if one_based not in (None, base):
        option = "--one-based" if one_based else "--zero-based"
        raise UsageError(f"{option} cannot apply: {name} is {title}, which is always {base}-based")
    return (
        parse_naacl(lines, name) if kind == "naacl" else (Gold(x, x) for x in parse_links(kind, lines, name))
    )


def _from_zero(gold: Iterator[Gold], one_based: bool | None, name: str) -> Iterator[Gold]:
    ahead, linked, zero = [], 0, False
    for pair in gold:
        ahead.append(pair)
        linked, zero = linked + bool(pair.possible), _has_zero(pair)
        if zero or linked == _MOST_LINES_AHEAD:
            break
    if not linked:
        raise VaealignError(f"{name} has no gold links")
    reason = "--one-based says counts from 1"
    if one_based is None and not zero:
        one_based, reason = len(ahead) >= _TELLING_LINES, "seemed to count from 1; pass --zero-based"
        if one_based:
            log.warning("%s has no index 0, so it is read as 1-based; --zero-based overrides this", name)
        else:
            log.warning("%s is read as 0-based but has no index 0; if it is 1-based, pass --one-based", name)
    for number, pair in enumerate(chain(ahead, gold), 1):
        if one_based and _has_zero(pair):
            raise VaealignError(f"{name}, line {number}: index 0 in gold that {reason}")
        yield Gold(*({(i - 1, j - 1) for i, j in links} for links in pair)) if one_based else pair


def _has_zero(pair: Gold) -> bool:
    return any(0 in link for link in pair.possible)
