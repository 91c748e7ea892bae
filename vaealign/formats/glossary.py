"""A glossary: a source term and a target term on each line. Further columns are ignored."""

import csv
import re
from collections.abc import Iterator

from vaealign.errors import VaealignError
from vaealign.formats.bitext import BARS, Files
from vaealign.formats.text import SPACES, read_lines, split_tokens


class Glossary(Files):
    """Named as the `bitext`. The first line that is not blank decides what separates the columns."""

    def __iter__(self) -> Iterator[tuple[str, str]]:
        separator = None
        for number, line in enumerate(read_lines(self.paths[0], self.encoding), 1):
            if not line.strip(SPACES):
                yield "", ""
                continue
            separator = separator or _separator(line)
            if len(columns := _columns(line, separator)) < 2:
                raise VaealignError(
                    f"{self}, line {number}: not a source and a target term; separate them on every line by "
                    "a tab, '|||', a comma or a semicolon, or if they are single words, by a space"
                )
            yield columns[0], columns[1]


def _separator(line: str) -> str:
    """Of a comma and a semicolon, the first outside quotes."""
    marks = [mark for mark in (BARS, "\t") if mark in line] + re.findall("[,;]", re.sub('"[^"]*"', "", line))
    return marks[0] if marks else " "


def _columns(line: str, separator: str) -> list[str]:
    if separator == " ":
        return words if len(words := split_tokens(line)) == 2 else []
    if separator in (BARS, "\t"):
        # A spreadsheet may quote any cell, but a lone quotation mark is a word.
        return [re.sub(r'^"(.+)"$', r"\1", column) for column in line.split(separator)]
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
