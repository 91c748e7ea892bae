"""Symmetrising two files of Pharaoh lines, a block of lines at a time."""

from collections.abc import Iterator
from itertools import islice

from vaealign.errors import VaealignError
from vaealign.formats.pharaoh import NumberedLine, format_block, parse_block
from vaealign.links import fit_better_swapped
from vaealign.runtime.job import Job, silent
from vaealign.symmetrize import symmetrize_block

_BLOCK_LINES, _BLOCK_CHARACTERS = 8192, 1 << 23
_LINES_CHECKED = 1000
_MOST_THREADS = 4  # one thread reads the lines for all of them

_Lines = tuple[NumberedLine, NumberedLine]


def combine(
    pairs: Iterator[_Lines],
    names: tuple[str, str],
    heuristic: str,
    order: str,
    swap: bool | None = False,
    line_by_line: bool = False,
) -> Iterator[str]:
    """Yield the combined lines of forward and reverse ones, several at a time.

    `swap` says whether the reverse links have the target first. If it is None, that is an error.
    """

    def run(lines: list[_Lines]) -> str:
        forward, reverse = map(parse_block, zip(*lines), names)
        if swap is None and lines[0][0][0] == 1:
            opening = (map(set, islice(block.lines(), _LINES_CHECKED)) for block in (forward, reverse))
            if fit_better_swapped(zip(*opening)):
                raise VaealignError(
                    f"{names[1]} fits {names[0]} far better as target-source links; "
                    "pass --swap if that is what it holds, or --no-swap if it is not"
                )
        return format_block(symmetrize_block(forward, reverse, heuristic, order, bool(swap)))

    if line_by_line:
        return (run([pair]) for pair in pairs)
    return Job.of(None, silent).at_most(_MOST_THREADS).map(run, _blocks(pairs))


def _blocks(pairs: Iterator[_Lines]) -> Iterator[list[_Lines]]:
    block, characters = [], 0
    for pair in pairs:
        block.append(pair)
        characters += len(pair[0][1]) + len(pair[1][1])
        if len(block) == _BLOCK_LINES or characters > _BLOCK_CHARACTERS:
            yield block
            block, characters = [], 0
    if block:
        yield block
