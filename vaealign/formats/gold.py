"""Gold links as they are published: Pharaoh, counting from 0 or from 1, or NAACL."""

import logging

from vaealign.errors import UsageError, VaealignError
from vaealign.formats.naacl import is_naacl, parse_naacl
from vaealign.formats.pharaoh import parse_gold
from vaealign.formats.text import PathLike, display_name, read_lines
from vaealign.links import Gold

log = logging.getLogger(__name__)

# This many lines without index 0 are no accident.
_TELLING_LINES = 20


def read_gold(path: PathLike, one_based: bool | None = None, encoding: str = "utf-8") -> list[Gold]:
    """Each pair's links, 0-based. Unless `one_based` says, the file's own indices decide."""
    name, lines = display_name(path), list(read_lines(path, encoding))
    if is_naacl(next(filter(str.strip, lines), "")):
        if one_based is False:
            raise UsageError(f"--zero-based cannot apply: {name} is NAACL, which is always 1-based")
        return parse_naacl(lines, name)
    gold = list(parse_gold(lines, name))
    if not any(pair.possible for pair in gold):
        raise VaealignError(f"{name} has no gold links")
    zero = next((n for n, pair in enumerate(gold, 1) if any(0 in link for link in pair.possible)), None)
    if one_based and zero:
        raise VaealignError(f"{name}, line {zero}: index 0 in gold that --one-based says counts from 1")
    if one_based is None and not zero:
        one_based = len(gold) >= _TELLING_LINES
        if one_based:
            log.warning("%s has no index 0, so it is read as 1-based; --zero-based overrides this", name)
        else:
            log.warning("%s is read as 0-based but has no index 0; if it is 1-based, pass --one-based", name)
    if one_based:
        return [
            Gold(*({(source - 1, target - 1) for source, target in links} for links in pair)) for pair in gold
        ]
    return gold
