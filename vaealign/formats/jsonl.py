"""JSON lines: one object a pair, with links between its tokens, or between ranges of its characters."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise, product
from typing import Annotated

import msgspec

from vaealign.errors import VaealignError
from vaealign.formats.text import split_tokens
from vaealign.formats.words import overlaps
from vaealign.links import Link, Span

_Index = Annotated[int, msgspec.Meta(ge=0)]
# JSON allows these in a string, but many readers end a line at them.
_LINE_ENDS = {character: f"\\u{ord(character):04x}" for character in "\u0085\u2028\u2029"}


def is_jsonl(line: str) -> bool:
    return re.match(r'\s*\{\s*"', line) is not None


def json_line(record: object) -> str:
    """Write a record of the user's. It may hold what only `json` reads, such as NaN."""
    return without_line_ends(json.dumps(record, ensure_ascii=False, separators=(",", ":"))) + "\n"


def without_line_ends(text: str) -> str:
    for character, escape in _LINE_ENDS.items():
        text = text.replace(character, escape)
    return text


def parse_jsonl(lines: Iterable[str], name: str) -> Iterator[set[Link]]:
    """Yield each pair's links. Links between characters come as `TextLinks`."""
    for number, line in enumerate(lines, 1):
        if not split_tokens(line):
            continue
        try:
            record = json.loads(line)
            if isinstance(record.get("source"), str) and not any(
                isinstance(x, list) for x in record["links"]
            ):
                yield TextLinks(msgspec.convert(record, _Spans))
            else:
                yield set(msgspec.convert(record["links"], list[tuple[_Index, _Index]]))
        except ValueError, KeyError, TypeError, AttributeError, RecursionError, msgspec.ValidationError:
            raise VaealignError(f'{name}, line {number}: not JSON with "links" such as [[0, 1]]') from None


class _SpanLink(msgspec.Struct):
    source: tuple[_Index, _Index]
    target: tuple[_Index, _Index]


class _Spans(msgspec.Struct):
    source: str
    target: str
    links: list[_SpanLink]


class TextLinks(set[Link]):
    """The links of `--format spans`, over the tokens of their own text."""

    def __init__(self, record: _Spans) -> None:
        self._record, self.lengths = (
            record,
            tuple(len(split_tokens(s)) for s in (record.source, record.target)),
        )
        super().__init__(self.over((record.source, record.target)))

    def over(self, pair: tuple[str, str]) -> set[Link]:
        """Give the links over the tokens of a pair, which may differ from their own text only in spaces."""
        record, sides = self._record, []
        for side, tokenised in zip(("source", "target"), pair):
            sides.append(
                _token_ranges(getattr(record, side), [getattr(x, side) for x in record.links], tokenised)
            )
        return {link for i, j in zip(*sides) for link in product(range(*i), range(*j))}


def _token_ranges(text: str, spans: list[Span], tokenised: str) -> list[Span]:
    if (bare := "".join(text.split())) != "".join(tokenised.split()):
        raise ValueError("its text differs from the given text in more than spaces")
    if any(not start <= end <= len(text) for start, end in spans):
        raise ValueError("a span is outside its text")
    before = list(accumulate((not character.isspace() for character in text), initial=0))
    tokens = pairwise(
        accumulate((len("".join(token.split())) for token in split_tokens(tokenised)), initial=0)
    )
    return overlaps(bare, [(before[start], before[end]) for start, end in spans], list(tokens))
