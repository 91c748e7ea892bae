"""CoNLL: a token a line with its tag in the last column, and a blank line between sentences."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from functools import partial
from itertools import chain, dropwhile, groupby, islice
from statistics import mode
from typing import Any, ClassVar

from vaealign.formats.annotations.segment import Numbered, Placed, Segment, as_many_lines, check_text
from vaealign.formats.text import SPACES, split_tokens
from vaealign.formats.tokens import join_tokens, tokens_of
from vaealign.formats.words import locate

Row = list[str]

_TAG = re.compile(r"O|[BIMESLU](?:[-_].+)?")
_SETTING = re.compile(r"# *[^\s=]+ ?=")  # as in "# text = I am O"
_INDEX = re.compile(r"[0-9]+(?:[-.][0-9]+)?")
_SENTENCES_CHECKED, _MOST_ROWS = 100, 0.9


class Conll:
    """An item is a list of (token, tag). A translation is a list of tokens, or a string of them."""

    by_token: ClassVar[bool] = True

    def __init__(self) -> None:
        self._prefixes: set[str] = set()  # of all the tags that have been parsed, which show the scheme
        self._openings: set[str] = set()  # of spans that follow no span of their kind

    def items(self, lines: Iterable[str]) -> Numbered:
        for number, rows in _sentences(lines, tagged=True):
            yield number, [(row[0], row[-1] if len(row) > 1 else "") for row in rows]

    def translations(self, lines: list[str], expected: int) -> Numbered:
        """Read a token a line, or a sentence a line, whichever the file has."""
        sentences, plain = list(_sentences(lines, tagged=False)), list(as_many_lines(lines, expected))
        rows = [row for _, sentence in sentences for row in sentence]
        tagged = all(len(row) > 1 and _TAG.fullmatch(row[-1]) for row in rows)
        # A sentence would end in a word, and a row ends in a tag, or has a tab or no space.
        like_rows = sum(
            "\t" in x or " " not in x or x[0] == "#" or not x.split(" ")[-1].islower() for x in lines
        )
        has_blocks = len(sentences) > 1 or expected == 1
        if tagged or (len(plain) != expected and has_blocks and like_rows > _MOST_ROWS * len(lines)):
            return ((number, [row[0] for row in sentence]) for number, sentence in sentences)
        return iter(plain)

    def parse(self, item: Any) -> Segment:
        try:
            tokens, tags = zip(*item, strict=True) if item else ((), ())
            text, bad = join_tokens(tokens), [at for at, tag in enumerate(tags) if not _TAG.fullmatch(tag)]
        except TypeError, ValueError:
            raise ValueError("it must be a list of (token, tag)") from None
        if bad:
            found = f"{tokens[bad[0]][:40]!r}, has {tags[bad[0]][:40]!r}"
            raise ValueError(f"its token {bad[0] + 1}, {found} where a tag such as O or B-PER should be")
        segment, before = Segment(check_text(text), [], []), "O"
        for tag, (start, end) in zip(tags, locate(split_tokens(text), text)):
            follows = before[0] != "O" and before[2:] == tag[2:]
            if tag[0] in "IMEL" and follows and before[0] in "BIM":
                segment.spans[-1] = segment.spans[-1][0], end
            elif tag != "O":
                segment.spans.append((start, end))
                segment.labels.append(tag[1:])
                self._openings.update("" if follows else tag[0])
            self._prefixes.add((before := tag)[0])
        return segment

    def plain(self, translation: Any) -> str:
        try:
            return check_text(translation if isinstance(translation, str) else join_tokens(translation))
        except TypeError:
            raise ValueError("it must be a string or a list of tokens") from None

    def render(self, segment: Segment, translation: Any, placed: list[Placed]) -> list[tuple[str, str]]:
        text = self.plain(translation)
        starts = [start for start, _ in locate(split_tokens(text), text)]
        last, single = "LU" if self._prefixes & {"L", "U"} else "ES" if self._prefixes & {"E", "S"} else "IB"
        tags = ["O"] * len(starts)
        for (start, end, _), label in sorted(zip(placed, segment.labels), key=lambda pair: pair[0][:2]):
            if covered := range(bisect_left(starts, start), bisect_left(starts, end)):
                prefixes = (
                    single
                    if len(covered) == 1
                    else "B" + "IM"["M" in self._prefixes] * (len(covered) - 2) + last
                )
                # In IOB1, B marks only a span that touches another of its kind.
                if self._openings == {"I"} and not (covered[0] and tags[covered[0] - 1][1:] == label):
                    prefixes = "I" + prefixes[1:]
                tags[covered.start : covered.stop] = [prefix + label for prefix in prefixes]
        return list(zip(tokens_of(text), tags))

    def format(self, item: list[tuple[str, str]]) -> str:
        return "".join(f"{token}\t{tag}\n" for token, tag in item) + "\n"


def is_tagged(line: str) -> bool:
    return len(row := _columns(line)) > 1 and _TAG.fullmatch(row[-1]) is not None


def _sentences(lines: Iterable[str], tagged: bool) -> Numbered:
    """Yield each sentence's rows, without comments, -DOCSTART- or leading columns of indices."""
    blocks = groupby(enumerate(lines, 1), lambda numbered: not numbered[1].strip(SPACES))
    sentences = (kept for blank, block in blocks if not blank and (kept := _without_comments(list(block))))
    opening = list(islice(sentences, _SENTENCES_CHECKED))
    rows = [_columns(line) for sentence in opening for _, line in sentence]
    width, first = mode(map(len, rows)) if rows else 0, 0
    while first < width - 1 - tagged and sum(map(partial(_is_index, first), rows)) > _MOST_ROWS * len(rows):
        first += 1
    for sentence in chain(opening, sentences):
        rows = []
        for _, line in sentence:
            row = _columns(line)
            # CoNLL-U gives a contraction a row such as 1-2, before the rows of its two words.
            if not (
                first and sentence[-1][1].split()[0].isdigit() and _is_index(0, row) and not row[0].isdigit()
            ):
                end = first + 1 + (0 if "\t" in line else max(len(row) - width, 0))  # a token may have spaces
                rows.append([" ".join(row[first:end]), *row[end:]])
        yield sentence[0][0], rows


def _columns(line: str) -> Row:
    line = line.rstrip(SPACES)
    return [column.strip(" ") for column in line.split("\t")] if "\t" in line else split_tokens(line)


def _is_index(column: int, row: Row) -> bool:
    return column < len(row) and _INDEX.fullmatch(row[column]) is not None


def _without_comments(block: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Drop the comments before a sentence. A line with the same columns as its last is a token."""
    last = block[-1][1]
    width = len(_columns(last)) if is_tagged(last) or not last.startswith("#") else 1

    def is_comment(line: str) -> bool:
        odd = (
            len(_columns(line)) != width
            or is_tagged(line) < is_tagged(last)
            or ("\t" in line) < ("\t" in last)
        )
        return line.startswith("-DOCSTART-") or (line.startswith("#") and (odd or bool(_SETTING.match(line))))

    return list(dropwhile(lambda numbered: is_comment(numbered[1]), block))
