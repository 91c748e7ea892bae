"""Sentence pairs, from two files, one file or Python objects."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

from vaealign.errors import UsageError, VaealignError
from vaealign.formats.text import (
    SPACES,
    PathLike,
    check_one_stdin,
    display_name,
    is_stream,
    read_lines,
    split_tokens,
    zip_lines,
)
from vaealign.settings import MAX_LINE_CHARACTERS, MAX_TOKENS

Sentence = str | Sequence[str]
Pairs = Iterable[tuple[Sentence, Sentence]]

BARS = "|||"
_KEEP_WHOLE = str.maketrans(SPACES, "\u00a0" * len(SPACES))


@dataclass(frozen=True)
class Files:
    """Parallel text on disk: `source` and `target` line by line, or one `bitext`. "-" is standard input."""

    source: PathLike | None = None
    target: PathLike | None = None
    bitext: PathLike | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        given = tuple(path is not None for path in (self.source, self.target, self.bitext))
        if given not in ((True, True, False), (False, False, True)):
            raise UsageError("give either a source and a target file (-s and -t) or one bitext (-i)")
        check_one_stdin(*self.paths)

    @property
    def paths(self) -> list[PathLike]:
        return [path for path in (self.source, self.target, self.bitext) if path is not None]

    def __str__(self) -> str:
        return " and ".join(map(display_name, self.paths))

    def __iter__(self) -> Iterator[tuple[str, str]]:
        if self.bitext is not None:
            return _split_columns(read_lines(self.bitext, self.encoding), display_name(self.bitext))
        source, target = self.paths
        return zip_lines(read_lines(source, self.encoding), read_lines(target, self.encoding), source, target)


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


def excerpts(pairs: Pairs, size: int, skip_long: bool) -> Iterator[Excerpt]:
    """Each must be read to its end before the next is asked for."""
    lines = read_pairs(pairs, skip_long)
    for number, opening in enumerate(lines):
        yield Excerpt(text_name(pairs), number * size, chain([opening], islice(lines, size - 1)))


def may_be_endless(pairs: Pairs) -> bool:
    """As a pipe or a generator may."""
    return any(map(is_stream, pairs.paths)) if isinstance(pairs, Files) else isinstance(pairs, Iterator)


def _split_columns(lines: Iterable[str], name: str) -> Iterator[tuple[str, str]]:
    separator = None
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_CHARACTERS or not line.strip(SPACES):
            yield line, ""
            continue
        separator = separator or (BARS if BARS in line else "\t")
        source, found, target = line.partition(separator)
        if not found or line.rfind(separator) != len(source):
            what = "'|||'" if separator == BARS else "tab"
            raise VaealignError(
                f"{name}, line {number}: {'more than one' if found else 'no'} {what} between source and "
                "target; a bitext has 'source ||| target' on every line, or two tab-separated columns"
            )
        yield source, target


def read_pairs(pairs: Pairs, skip_long: bool = False) -> Iterator[tuple[str, str]]:
    """Each pair as two lines of text within the limits. A skipped pair comes out empty."""
    for number, pair in enumerate(pairs if isinstance(pairs, Files | Excerpt) else _as_lines(pairs), 1):
        # Most lines are too short to hold that many tokens.
        if len(pair[0]) + len(pair[1]) > 2 * MAX_TOKENS:
            for side, line in enumerate(pair):
                if excess := _excess(line):
                    if not skip_long:
                        name = display_name(pairs.paths[-side]) if isinstance(pairs, Files) else "the text"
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


def _excess(line: str) -> str | None:
    if len(line) > MAX_LINE_CHARACTERS:
        return f"over the limit of {MAX_LINE_CHARACTERS:,} characters"
    if (tokens := len(split_tokens(line))) > MAX_TOKENS:
        return f"{tokens:,} tokens, over the limit of {MAX_TOKENS:,}"
    return None


def _as_lines(pairs: Pairs) -> Iterator[tuple[str, str]]:
    for number, pair in enumerate(pairs, 1):
        if isinstance(pair, str) or len(pair) != 2:
            raise UsageError(f"item {number} is not a (source, target) pair; for paths, use Files")
        yield _as_line(pair[0]), _as_line(pair[1])


def _as_line(sentence: Sentence) -> str:
    if isinstance(sentence, str):
        return sentence.rstrip("\r\n")
    # A listed token keeps its index even if it is empty or holds a space.
    return " ".join(token.translate(_KEEP_WHOLE) or "\u00a0" for token in sentence)
