"""Reading a memory's XML one unit at a time, so that memory does not grow with the file."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from vaealign.errors import VaealignError
from vaealign.formats.text import PathLike, display_name, opened

_UNITS = ("tu", "trans-unit", "unit")
_INHERITED = {"srclang", "srcLang", "trgLang", "source-language", "target-language", "translate"}
_CHUNK, _LONGEST_UNIT, _DEEPEST = 1 << 16, 1 << 25, 200  # bytes, and elements


class Unit(NamedTuple):
    element: Element
    inherited: dict[str, str]  # the attributes of `_INHERITED`, from the unit and the elements around it
    line: int


def read_units(path: PathLike, encoding: str) -> Iterator[Unit]:
    """Yield each unit of a TMX or XLIFF file. The file names its own encoding, unless another is given."""
    reader = _Reader(display_name(path))
    options: dict[str, Any] = {"mode": "rb"} if encoding == "utf-8" else {"mode": "rt", "encoding": encoding}
    with opened(path, **options) as stream:
        for chunk in iter(partial(stream.read, _CHUNK), stream.read(0)):
            yield from reader.feed(chunk)
        yield from reader.feed(b"")


class _Reader:
    """Expat fetches nothing unless it is given a handler for that, and declared entities are refused."""

    def __init__(self, name: str) -> None:
        self._name, self._units, self._unread = name, list[Unit](), 0
        self._around, self._depth, self._line = [dict[str, str]()], 0, 0  # the last two are of the open unit
        self._builder, parser = TreeBuilder(), expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = lambda name, *_: self._fail(
            f"it declares an entity, {name}, which is unsafe"
        )
        parser.SkippedEntityHandler = lambda name, _: self._fail(f"broken XML: undefined entity &{name};")
        self._parser = parser

    def feed(self, chunk: bytes | str) -> list[Unit]:
        """Parse the next part of the file, which is empty at its end, and return the units that it ends."""
        try:
            self._parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            self._fail(f"broken XML: {expat.ErrorString(error.code)}")
        except (ValueError, LookupError) as error:  # expat reads no multi-byte encodings but Unicode's
            self._fail(f"{error}; name its encoding with --encoding")
        units, self._units = self._units, []
        self._unread = (self._unread + len(chunk)) * (self._depth > 0 and not units)
        if self._unread > _LONGEST_UNIT:
            self._fail(f"the unit from line {self._line} is over the limit of {_LONGEST_UNIT >> 20} MB")
        return units

    def _fail(self, problem: str) -> NoReturn:
        line, column = self._parser.CurrentLineNumber, self._parser.CurrentColumnNumber + 1
        raise VaealignError(f"{self._name}, line {line}, column {column}: {problem}")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if self._depth + len(self._around) > _DEEPEST:
            self._fail(f"its elements are nested over {_DEEPEST} deep")
        if not self._depth:
            if len(self._around) == 1 and tag not in ("tmx", "xliff"):
                self._fail(f"it is neither TMX nor XLIFF, as its root is <{tag}>")
            own = {name: attributes[name] for name in _INHERITED.intersection(attributes)}
            if tag == "header":  # TMX's speaks for the body after it
                self._around[-1] = self._around[-1] | own
            self._around.append(self._around[-1] | own)
            if tag not in _UNITS:
                return
            self._builder, self._line = TreeBuilder(), self._parser.CurrentLineNumber
            self._parser.CharacterDataHandler = self._builder.data
        self._depth += 1
        self._builder.start(tag, attributes)

    def _end(self, tag: str) -> None:
        if not self._depth:
            self._around.pop()
            return
        element, self._depth = self._builder.end(tag.rpartition(":")[2]), self._depth - 1
        if not self._depth:
            self._parser.CharacterDataHandler = None
            self._units.append(Unit(element, self._around.pop(), self._line))
