"""Lines and tokens. All text that the program reads comes through here."""

import codecs
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count, zip_longest
from typing import IO, Any

from xopen import xopen

from vaealign.errors import UsageError, VaealignError
from vaealign.settings import MAX_LINE_CHARACTERS

PathLike = str | os.PathLike[str]

STDIN = "-"
SPACES = " \t"

_BLOCK_CHARACTERS = 1 << 14

# Decoders work ahead of the line being read, so bad bytes are marked, and reported with their line.
_BAD_BYTES = "\udc80"
codecs.register_error("vaealign.mark", lambda error: (_BAD_BYTES, error.end))


def display_name(path: PathLike) -> str:
    return "standard input" if path == STDIN else os.fspath(path)


def is_stream(path: PathLike) -> bool:
    """Say whether an input can be read only once, and may have to be waited for."""
    return path == STDIN or not os.path.isfile(path)


def split_tokens(line: str) -> list[str]:
    """Split at ASCII space and tab only, as Moses does."""
    return list(filter(None, line.replace("\t", " ").split(" ")))


def visible(text: str) -> str:
    """Write out control characters, for a terminal or a picture. Persian keeps its joiners."""
    return "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in text)


def refuse(problem: str) -> None:
    """Stop at a bad line."""
    raise VaealignError(problem)


@contextmanager
def opened(path: PathLike, mode: str, **options: Any) -> Iterator[IO[Any]]:
    """Open a plain or compressed input. A failure to read it becomes an error that names it."""
    if path == STDIN and sys.stdin is None:
        raise VaealignError("cannot read standard input: it is closed")
    try:
        with ExitStack() as stack:
            raw = sys.stdin.buffer if path == STDIN else stack.enter_context(open(path, "rb"))
            yield stack.enter_context(xopen(raw, mode, threads=0, **options))  # type: ignore[call-overload]
    except VaealignError:
        raise
    except LookupError:
        raise UsageError(f"--encoding {options.get('encoding')} is not a known text encoding") from None
    except Exception as error:  # each compression library has its own error class
        cause = getattr(error, "strerror", None) or error
        raise VaealignError(f"cannot read {display_name(path)}: {cause}") from error


def read_lines(
    path: PathLike,
    encoding: str = "utf-8",
    bad_line: Callable[[str], None] = refuse,
    any_bytes: bool = False,
    copy: Callable[[str], object] | None = None,
) -> Iterator[str]:
    """Yield the lines of a plain or compressed file, without line ends or a byte-order mark.

    A line that cannot be decoded is reported to `bad_line`, and comes out empty; with `any_bytes`, its bad
    bytes are written out instead. A line past the limit is cut one character beyond it, so callers can tell
    and memory stays bounded. `copy` is given all the text, with its line ends.
    """
    name, errors = display_name(path), "backslashreplace" if any_bytes else "vaealign.mark"

    def checked(line: str, number: int) -> str:
        if _BAD_BYTES not in line:
            return line
        bad_line(f"{name}, line {number}: not {encoding} text; name its encoding with --encoding")
        return ""

    with opened(path, "rt", encoding=encoding, errors=errors, newline="\n") as text:
        read, done = partial(text.readline, MAX_LINE_CHARACTERS + 1), 0
        ahead = 0 if is_stream(path) else _BLOCK_CHARACTERS  # a pipe's writer may be waiting for an answer
        while block := text.read(ahead * (done >= 2)) + read():
            if done < 2:
                _check_opening(block, f"{name}, line {done + 1}")
                if not done and len(block) <= MAX_LINE_CHARACTERS:
                    block = block.removeprefix("\ufeff")
            if copy:
                copy(block)
            lines, first = block.removesuffix("\n").split("\n"), done + 1
            done, too_long = done + len(lines), []
            if len(lines[-1]) > MAX_LINE_CHARACTERS:
                too_long = [lines.pop()[: MAX_LINE_CHARACTERS + 1]]
            if "\r" in block:
                lines = [line.rstrip("\r") for line in lines]
            yield from map(checked, lines, count(first)) if _BAD_BYTES in block else lines
            yield from too_long
            while too_long and block and not block.endswith("\n"):
                block = read()
                if copy:
                    copy(block)


def _check_opening(line: str, place: str) -> None:
    """Refuse a file that would be misread as a whole, which its first lines show."""
    if line.startswith("\0") or line.count("\0") > 1 or (_BAD_BYTES in line and "\0" in line):
        raise VaealignError(
            f"{place}: it has NUL bytes, as UTF-16 does; pass --encoding utf-16, "
            "or for a file with no byte-order mark, utf-16-le or utf-16-be"
        )
    if not line.endswith("\n") and line.rstrip("\r").count("\r") and line.count("\r") > 1:
        raise VaealignError(f"{place}: its lines end in CR alone; convert them to LF")


def check_one_stdin(*paths: PathLike | None) -> None:
    if paths.count(STDIN) > 1:
        raise UsageError("only one input can be standard input")


def zip_lines[First, Second](
    first: Iterable[First], second: Iterable[Second], first_path: PathLike, second_path: PathLike
) -> Iterator[tuple[First, Second]]:
    """Pair up the lines of two files, which must be equally many."""
    rows = zip_longest(first, second)
    for common, (one, other) in enumerate(rows):
        if one is None or other is None:
            longer = common + 1 + sum(1 for _ in rows)
            counts = (common, longer) if one is None else (longer, common)
            raise VaealignError(
                f"{display_name(first_path)} has {counts[0]} lines "
                f"but {display_name(second_path)} has {counts[1]}"
            )
        yield one, other
