"""Choosing two of a memory's languages."""

import logging
from collections.abc import Iterator, Sequence

from vaealign.errors import VaealignError
from vaealign.formats.memories.segments import Variant, is_kind_of, language_code, segments_of
from vaealign.formats.memories.stream import read_units
from vaealign.formats.text import PathLike, display_name, visible

log = logging.getLogger(__name__)

_MOST_LANGUAGES = 1000


def read_memory(path: PathLike, encoding: str, languages: Sequence[str] | None) -> Iterator[tuple[str, str]]:
    """Yield the segments that have text in both languages. By default, those are the file's only two."""
    name, wanted = display_name(path), list(map(language_code, languages or ()))
    seen, pairs, others = dict[str, None](), 0, 0
    for unit in read_units(path, encoding):
        for variants in segments_of(unit):
            if len(seen) < _MOST_LANGUAGES:
                seen |= dict.fromkeys(each.language for each in variants if each.text)
            if not languages and len(seen) > 2:
                continue  # to list them all
            if not wanted and len(variants) > 1 and variants[0].text and variants[1].text:
                wanted = _first_two(variants)
            place = f"{name}, line {unit.line}"
            source = wanted and _take(variants, wanted[0], place)
            if source and (target := _take(variants, wanted[1], place)):
                pairs += 1
                yield source, target
            else:
                others += 1
    found = visible(", ".join(seen))
    if not languages and len(seen) > 2:
        raise VaealignError(f"{name} has the languages {found}; choose two with --languages SOURCE,TARGET")
    if languages and seen and not pairs:
        raise VaealignError(
            f"{name} has no segment in both {' and '.join(wanted)}; its languages are {found}"
        )
    if others:
        level = logging.INFO if pairs else logging.WARNING
        log.log(
            level, "%s: left out %s of %s segments, which are not translated", name, others, pairs + others
        )


def _first_two(variants: list[Variant]) -> list[str]:
    """Return the source's language and the other's, which a file may give the same name."""
    return [*dict.fromkeys(each.language for each in variants), variants[0].language][:2]


def _take(variants: list[Variant], wanted: str, place: str) -> str:
    """Remove the first variant in a language, and return its text."""
    found = [each for each in variants if each.language == wanted]
    found = found or [each for each in variants if is_kind_of(each.language, wanted)]
    if len(kinds := {each.language for each in found}) > 1:
        names = visible(", ".join(sorted(kinds)))
        raise VaealignError(f"{place}: {wanted} could be any of {names}; name one in --languages")
    if not found:
        return ""
    variants.remove(found[0])
    return found[0].text
