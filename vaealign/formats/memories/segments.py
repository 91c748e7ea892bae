"""The text of a unit's segments, in each of their languages."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree.ElementTree import Element

from vaealign.formats.memories.stream import Unit

_CODES = {"bpt", "ept", "it", "ut"}  # they hold the document's own markup, and no text
_PLACEHOLDER = "\0"  # XML cannot hold this
_BETWEEN_WORDS, _SPACES = re.compile(r"(?<=\w)\0+(?=\w)"), re.compile(r"[ \t\r\n]{2,}|[\t\r\n]")
_NOT_BEGUN = ("new", "needs-translation", "initial")


class Variant(NamedTuple):
    language: str  # in lower case, and "und" if the file does not say
    text: str


def segments_of(unit: Unit) -> Iterator[list[Variant]]:
    """Yield the variants of each segment, the source's first. An untranslated variant has no text."""
    element, inherited, _ = unit
    if element.tag == "tu":
        source = language_code(inherited.get("srclang"))
        variants = [
            Variant(language_code(each.get("xml:lang") or each.get("lang")), _text(each.find("seg")))
            for each in element.findall("tuv")
        ]
        yield sorted(
            variants, key=lambda each: (each.language != source, not is_kind_of(each.language, source))
        )
    elif inherited.get("translate") != "no":
        # Only a unit's own children count: alternative translations and matches have sources and targets too.
        for holder in element.findall("segment") if element.tag == "unit" else [element]:
            yield from _of_xliff(holder, inherited)


def _of_xliff(holder: Element, inherited: dict[str, str]) -> Iterator[list[Variant]]:
    source, target = (next(holder.iterfind(tag), Element(tag)) for tag in ("source", "target"))
    one = language_code(
        inherited.get("source-language") or inherited.get("srcLang") or source.get("xml:lang")
    )
    other = language_code(
        inherited.get("target-language") or inherited.get("trgLang") or target.get("xml:lang")
    )
    sources, targets = _marked(holder.find("seg-source")), _marked(target)
    parts = (
        [(sources[mid], targets.get(mid)) for mid in sources] if sources and targets else [(source, target)]
    )
    begun = target.get("state", holder.get("state")) not in _NOT_BEGUN
    for own, translation in (map(_text, pair) for pair in parts):
        # Tools fill a new target with a copy of its source.
        yield [Variant(one, own), Variant(other, translation if begun or translation != own else "")]


def _marked(element: Element | None) -> dict[str | None, Element]:
    marks = () if element is None else element.iter("mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def language_code(name: str | None) -> str:
    return (name or "und").strip().lower().replace("_", "-")


def is_kind_of(language: str, wanted: str) -> bool:
    """Say whether a language is the wanted one, as en-us is en."""
    return language == wanted or language.startswith(f"{wanted}-")


def _text(element: Element | None) -> str:
    """Return an element's text on one line, without its inline codes. One between two words parts them."""
    if element is None:
        return ""
    text = element.text or ""
    if len(element):
        text = _BETWEEN_WORDS.sub(" ", "".join(_parts(element))).replace(_PLACEHOLDER, "")
    return _SPACES.sub(" ", text).strip(" ")


def _parts(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if child.tag in ("ph", "x", "cp"):
            yield _PLACEHOLDER
        elif child.tag not in _CODES and child.get("mtype") != "x-sdl-deleted":  # a tracked deletion
            yield from _parts(child)
        yield child.tail or ""
