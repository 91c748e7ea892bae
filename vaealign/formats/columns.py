"""Dividing the lines of a bitext into source and target."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from vaealign.errors import VaealignError
from vaealign.formats.cells import is_quoted, unquote
from vaealign.formats.text import SPACES
from vaealign.settings import MAX_LINE_CHARACTERS

BARS = "|||"
_BARS_TOKEN = re.compile(r"(?<![^ \t])\|\|\|(?![^ \t])")
_REMEDY = "--skip-bad-lines leaves out such lines"
_TELLING_LINES = 5  # this many with a tab, from the first on, are a column


def split_columns(
    lines: Iterable[str], name: str, bad_line: Callable[[str], None], chosen: Sequence[int] | None = None
) -> Iterator[tuple[str, str]]:
    """Split each line at bars or at a tab. The first line that has either decides which.

    `chosen` are two columns of a wider table, counted from 1.
    """
    separator, all_quoted = None, False
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS or not line.strip(SPACES):
            yield line, ""
            continue
        if number == 1 and line.startswith(("<?xml", "<tmx", "<xliff")):
            raise VaealignError(f"{name} is XML; to read it as TMX or XLIFF, pass --languages SOURCE,TARGET")
        if separator is None and (BARS in line or "\t" in line):
            separator = BARS if BARS in line and not (chosen and "\t" in line) else "\t"
            all_quoted = all(map(is_quoted, line.split("\t")))
        columns = line.split(separator or BARS)
        if separator == BARS and (len(columns) > 2 or line.count("|") > len(BARS)):
            # Bars within a token are part of it.
            columns = _BARS_TOKEN.split(line) if _BARS_TOKEN.search(line) or "||||" in line else columns
        elif separator == "\t" and '"' in line:
            # A spreadsheet quotes every cell, or only those in which it has doubled a quotation mark.
            columns = [unquote(cell) if all_quoted or '""' in cell else cell for cell in columns]
        if chosen and len(columns) < max(chosen):
            bad_line(f"{name}, line {number}: it has no column {max(chosen)}; {_REMEDY}")
            yield "", ""
        elif chosen:
            yield columns[chosen[0] - 1], columns[chosen[1] - 1]
        elif len(columns) == 2:
            space = " " * (separator == BARS)  # one on each side belongs to the bars
            yield columns[0].removesuffix(space), columns[1].removeprefix(space)
        else:
            bad_line(f"{name}, line {number}: {_column_problem(len(columns), separator)}")
            yield "", ""


def check_no_bars(pairs: Iterable[tuple[str, str]], name: str, remedy: str) -> None:
    """Refuse pairs that could not be read back from the lines that `as_bitext_line` makes."""
    for number, (source, target) in enumerate(pairs, 1):
        if (BARS in source or BARS in target) and _BARS_TOKEN.search(f"{source} {target}"):
            raise VaealignError(
                f"{name}, line {number}: its text has '{BARS}', which would seem to divide it; {remedy}"
            )


def as_bitext_line(pair: tuple[str, str]) -> str:
    return f"{pair[0]} {BARS} {pair[1]}\n"


def _column_problem(columns: int, separator: str | None) -> str:
    if separator == "\t" and columns > 2:
        problem = f"{columns} tab-separated columns; name the source and the target, as with --columns 1,2"
    else:
        what = {BARS: "'|||'", "\t": "tab", None: "'|||' or tab"}[separator]
        problem = (
            f"{'more than one' if columns > 2 else 'no'} {what} between source and target; "
            "a bitext has 'source ||| target' on every line, or two tab-separated columns"
        )
    return f"{problem}; {_REMEDY}"


def without_extra_columns(pairs: Iterator[tuple[str, str]], name: str) -> Iterator[tuple[str, str]]:
    """Pass the pairs on, unless they all begin with a tab inside a sentence, as after a column of ids."""

    def has_column(side: str) -> bool:
        first, tab, _ = (side := side.strip(SPACES)).partition("\t")
        return bool(tab) and (" " in side or first.isdigit())

    seen = 0
    for pair in pairs:
        if any(map(has_column, pair)):
            if (seen := seen + 1) == _TELLING_LINES:
                break
        elif any(pair):
            yield pair
            yield from pairs
            return
        yield pair
    if seen:
        raise VaealignError(
            f"{name}: from line 1 on, a tab sets something apart from the sentence, such as an id; "
            "remove that column with cut, or if it is text, replace the tabs with spaces"
        )


def split_as_fast_align(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Split each line at its first token of three bars. A line with none has an empty target.

    Until a line has had that token, our other separators serve too.
    """
    others = [BARS, "\t"]
    for line in lines:
        source, found, target = line.partition(f" {BARS} ")  # the usual case, and far quicker
        columns = [source, target] if found and "|" not in source else _BARS_TOKEN.split(line, 1)
        if len(columns) == 2:
            others = []
        for separator in others:
            columns = columns if len(columns) == 2 else line.split(separator)
        yield (columns[0], columns[1]) if len(columns) == 2 else (line, "")
