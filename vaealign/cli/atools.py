"""`vaealign atools`: the flags and output of fast_align's atools."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import TextIO

from vaealign import metrics
from vaealign.cli import options
from vaealign.cli.options import FILE, value
from vaealign.cli.refusals import refuse_overwriting
from vaealign.errors import UsageError, VaealignError
from vaealign.formats.alignments import lines_at_once
from vaealign.formats.columns import BARS
from vaealign.formats.output import open_output
from vaealign.formats.pharaoh import NumberedLine, parse_block, parse_links, write_links
from vaealign.formats.text import STDIN, display_name, is_stream, read_lines, zip_lines
from vaealign.links import Gold, swapped
from vaealign.tasks.combine import combine

_OF_ONE = ("convert", "invert")
_OF_TWO = ("intersect", "union", "grow-diag", "grow-diag-final", "grow-diag-final-and", "fmeasure")


@options.command("Stand in for fast_align's atools.")
@value("-i --input_1 first", FILE, "Forward links.", required=True)
@value("-j --input_2 second", FILE, "Reverse links, or the reference. If both are -, their lines take turns.")
@value(
    "-c --command",
    [*_OF_TWO, *_OF_ONE, "display"],
    f"With two files: {', '.join(_OF_TWO)}. With one: {', '.join(_OF_ONE)}.",
    required=True,
    metavar="NAME",
)
@options.output()
@options.encoding
def atools(first: str, second: str | None, command: str, output: str | None, encoding: str) -> None:
    """Combine, invert or measure links as atools does, with the same results.

    A pipe is answered line by line. bin/atools, in the project's folder, runs this command under
    atools' own name.
    """
    if command == "display":
        raise UsageError("-c display is not supported; vaealign show --links draws links with their words")
    if (second is None) != (command in _OF_ONE):
        raise UsageError(f"-c {command} needs {'-i alone' if command in _OF_ONE else 'both -i and -j'}")
    paths = [first] if second is None else [first, second]
    refuse_overwriting({"-o": output}, *paths)
    lines, piped = _read(first, encoding), any(map(is_stream, paths))
    with open_output(output) as stream:
        if second is None:
            found = parse_links(lines, display_name(first), lines_at_once(first))
            write_links(
                (sorted(swapped(links) if command == "invert" else links) for links in found), stream, piped
            )
            return
        one, other = enumerate(lines, 1), enumerate(_read(second, encoding), 1)
        pairs = _in_turns(one) if first == second == STDIN else zip_lines(one, other, first, second)
        names = display_name(first), display_name(second)
        if command == "fmeasure":
            _measure(pairs, names, stream)
        else:
            for text in combine(pairs, names, command, "atools", line_by_line=piped):
                print(text, end="", file=stream, flush=piped)


def _measure(pairs: Iterable[tuple[NumberedLine, ...]], names: tuple[str, str], stream: TextIO) -> None:
    total = metrics.score([], [])
    for pair in pairs:
        found, wanted = (set(next(parse_block([line], name).lines())) for line, name in zip(pair, names))
        total = metrics.added(total, metrics.score_pair(found, Gold(wanted, wanted)))
    stream.write(f"P: {total.precision:g}\nR: {total.recall:g}\nF: {total.f1:g}\n")


def _read(path: str, encoding: str) -> Iterator[str]:
    """Read the links after each line's last bars, if it has any, as atools does."""
    return (line.rpartition(BARS)[2] for line in read_lines(path, encoding, any_bytes=True))


def _in_turns(lines: Iterator[NumberedLine]) -> Iterator[tuple[NumberedLine, NumberedLine]]:
    for forward, reverse in zip_longest(lines, lines):
        if reverse is None:
            raise VaealignError("standard input ends after a forward line, with no reverse line")
        yield forward, reverse
