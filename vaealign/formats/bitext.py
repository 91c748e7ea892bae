"""Sentence pairs, from two files, one file or Python objects."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import chain, islice

from vaealign.errors import UsageError, VaealignError, check_type
from vaealign.formats import text
from vaealign.formats.columns import split_as_fast_align, split_columns, without_extra_columns
from vaealign.formats.text import PathLike, display_name, is_stream, read_lines, split_tokens, zip_lines
from vaealign.formats.tokens import join_tokens
from vaealign.formats.words import words_of
from vaealign.settings import MAX_LINE_CHARACTERS, MAX_TOKENS, Reading

log = logging.getLogger(__name__)

Sentence = str | Sequence[str]
Pairs = Iterable[tuple[Sentence, Sentence]]

_MEMORY_NAME = re.compile(r"\.(tmx|t?xlf|[a-z]*xliff)(\.(gz|xz|bz2|zst))?$", re.IGNORECASE)
_NAMED_LINES = 5  # of those that are skipped


@dataclass(frozen=True)
class Files:
    """Parallel text on disk: `source` and `target` line by line, or one `bitext`. "-" is standard input.

    With `skip_bad_lines`, a line that cannot be read as a pair gives an empty pair, and not an error. A
    bitext may be a translation memory, of which `languages` chooses two, or a table, of which `columns` does.
    """

    source: PathLike | None = None
    target: PathLike | None = None
    bitext: PathLike | None = None
    encoding: str = "utf-8"
    skip_bad_lines: bool = False
    languages: Sequence[str] | None = None
    columns: Sequence[int] | None = None  # counted from 1

    def __post_init__(self) -> None:
        given = tuple(path is not None for path in (self.source, self.target, self.bitext))
        if given not in ((True, True, False), (False, False, True)):
            raise UsageError("give either a source and a target file (-s and -t) or one bitext (-i)")
        for path in self.paths:
            check_type("a file", path, str | os.PathLike, "a path")
        check_type("encoding", self.encoding, str, "a name")
        text.check_one_stdin(*self.paths)
        for option, two, kind in (("--languages", self.languages, str), ("--columns", self.columns, int)):
            if two is not None and self.bitext is None:
                raise UsageError(f"{option} chooses two in one file, so it needs -i")
            if two is not None and not _is_two(two, kind):
                example = "en,fr" if kind is str else "3,4, counted from 1"
                raise UsageError(f"{option} must name a source and a different target, such as {example}")
        if self.columns and self.is_memory:
            raise UsageError("--columns is for a table, and cannot apply to a translation memory")

    @property
    def is_memory(self) -> bool:
        return self.bitext is not None and (self.languages is not None or names_a_memory(self.bitext))

    @property
    def paths(self) -> list[PathLike]:
        return [path for path in (self.source, self.target, self.bitext) if path is not None]

    def __str__(self) -> str:
        return " and ".join(map(display_name, self.paths))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return self.read()

    def read(self, copy: Callable[[str], object] | None = None) -> Iterator[tuple[str, str]]:
        """Yield the pairs. `copy` is given the text of a bitext that has a pair on each line."""
        if self.is_memory:
            from vaealign.formats.memories.pairs import read_memory  # its parser would slow every start

            yield from read_memory(self.paths[0], self.encoding, self.languages)
            return
        bad_line = _Skipped() if self.skip_bad_lines else text.refuse
        lines = [read_lines(path, self.encoding, bad_line, copy=copy) for path in self.paths]
        if self.bitext is not None:
            pairs = split_columns(lines[0], str(self), bad_line, self.columns)
        else:
            pairs = zip_lines(lines[0], lines[1], *self.paths)
        yield from without_extra_columns(pairs, str(self))
        if isinstance(bad_line, _Skipped) and bad_line.count > _NAMED_LINES:
            log.warning("%s: skipped %s bad lines in all", self, f"{bad_line.count:,}")


def names_a_memory(path: PathLike) -> bool:
    return bool(_MEMORY_NAME.search(os.fspath(path)))


def _is_two(values: object, kind: type) -> bool:
    if not isinstance(values, tuple | list) or len(values) != 2 or values[0] == values[1]:
        return False
    return all(isinstance(value, kind) and value > kind() for value in values)


class _Skipped:
    """Counts the bad lines that are skipped, and names the first few."""

    count = 0

    def __call__(self, problem: str) -> None:
        self.count += 1
        if self.count <= _NAMED_LINES:
            log.warning("skipping %s", problem.partition(";")[0])


class FastAlignBitext(Files):
    """A bitext as fast_align reads it, in which no line is bad."""

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return split_as_fast_align(read_lines(self.paths[0], self.encoding, any_bytes=True))


class OneSide(Files):
    """Monolingual text, named as the `bitext`. Each line is read as its own translation."""

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return ((line, line) for line in read_lines(self.paths[0], self.encoding))


@dataclass(frozen=True)
class Excerpt:
    """Some lines of a text, which `read_pairs` has checked. They can be read once."""

    name: str
    first: int  # the number of lines before them
    pairs: Iterator[tuple[str, str]]

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return self.pairs

    def __str__(self) -> str:
        return self.name


def excerpts(pairs: Pairs, size: int, reading: Reading) -> Iterator[Excerpt]:
    """Cut a text into excerpts. Each must be read to its end before the next is asked for."""
    lines = read_pairs(pairs, reading)
    for number, opening in enumerate(lines):
        yield Excerpt(text_name(pairs), number * size, chain([opening], islice(lines, size - 1)))


def may_be_endless(pairs: Pairs) -> bool:
    """Say whether a text may have no end, as a pipe or a generator may."""
    return any(map(is_stream, pairs.paths)) if isinstance(pairs, Files) else isinstance(pairs, Iterator)


def read_pairs(pairs: Pairs, reading: Reading) -> Iterator[tuple[str, str]]:
    """Yield each pair as two lines of text within the limits. A skipped pair comes out empty."""
    skip_long = reading.skip_long or (isinstance(pairs, Files) and pairs.skip_bad_lines)
    for number, pair in enumerate(pairs if isinstance(pairs, Files | Excerpt) else _as_lines(pairs), 1):
        # Most lines are too short to hold that many words.
        if len(pair[0]) + len(pair[1]) > MAX_TOKENS:
            for side, line in enumerate(pair):
                if excess := _excess(line, reading.cut):
                    if not skip_long:
                        name = (
                            display_name(pairs.paths[-side]) if isinstance(pairs, Files) else text_name(pairs)
                        )
                        raise VaealignError(
                            f"{name}, line {number}: {excess}; split it into sentences, "
                            "or pass --skip-long to give such pairs an empty line"
                        )
                    pair = ("", "")
        yield pair


def text_name(pairs: Pairs) -> str:
    return str(pairs) if isinstance(pairs, Files | Excerpt) else "the text"


def token_counts(pairs: Iterable[tuple[str, str]]) -> list[tuple[int, int]]:
    return [(len(split_tokens(source)), len(split_tokens(target))) for source, target in pairs]


def _excess(line: str, cut: bool) -> str | None:
    if len(line) > MAX_LINE_CHARACTERS:
        return f"over the limit of {MAX_LINE_CHARACTERS:,} characters"
    if (tokens := len(split_tokens(line))) > MAX_TOKENS:
        return f"{tokens:,} tokens, over the limit of {MAX_TOKENS:,}"
    if (words := len(words_of(line, cut))) > MAX_TOKENS:
        return f"{words:,} words and marks, over the limit of {MAX_TOKENS:,}"
    return None


def _as_lines(pairs: Pairs) -> Iterator[tuple[str, str]]:
    if isinstance(pairs, str | os.PathLike):
        raise UsageError(
            f"the text must be (source, target) pairs; for a path, use Files(bitext={str(pairs)!r})"
        )
    check_type("the text", pairs, Iterable, "Files, a Corpus, or (source, target) pairs")
    for number, pair in enumerate(pairs, 1):
        try:
            source, target = () if isinstance(pair, str | Mapping | Set) else pair
        except TypeError, ValueError:
            raise UsageError(f"item {number} is not a (source, target) pair; for paths, use Files") from None
        try:
            lines = _as_line(source), _as_line(target)
            "".join(lines).encode()
        except TypeError, UnicodeError:
            raise UsageError(f"item {number} has a side that is neither text nor a list of tokens") from None
        yield lines


def _as_line(sentence: Sentence) -> str:
    if isinstance(sentence, Mapping | Set):
        raise TypeError
    return sentence.rstrip("\r\n") if isinstance(sentence, str) else join_tokens(sentence)
