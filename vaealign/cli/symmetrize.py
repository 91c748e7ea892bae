"""`vaealign symmetrize`."""

import click

from vaealign.cli import options
from vaealign.cli.refusals import refuse_overwriting
from vaealign.formats.alignments import read_as_pharaoh
from vaealign.formats.output import open_output
from vaealign.formats.text import check_one_stdin, display_name, zip_lines
from vaealign.settings import DEFAULT_HEURISTIC, ORDERS, Decoding
from vaealign.tasks.combine import combine


@options.command("Combine two directional alignments.")
@click.argument("forward", type=options.FILE)
@click.argument("reverse", type=options.FILE)
@options.heuristic("How to combine them", default=DEFAULT_HEURISTIC)
@options.output()
@options.swap("REVERSE has the target index first.")
@options.common
def symmetrize(
    forward: str, reverse: str, decoding: Decoding, output: str | None, swap: bool | None, encoding: str
) -> None:
    """Combine the links of FORWARD and REVERSE, line by line.

    Both files hold source-target links. In FORWARD each target word has at most one, and in REVERSE each
    source word. They may be Pharaoh links, GIZA++ A3, NAACL or JSON lines.
    """
    check_one_stdin(forward, reverse)
    refuse_overwriting({"-o": output}, forward, reverse)
    onward, back = read_as_pharaoh(forward, encoding), read_as_pharaoh(reverse, encoding, reverse=True)
    pairs = zip_lines(enumerate(onward, 1), enumerate(back, 1), forward, reverse)
    heuristic, order = decoding.heuristic or DEFAULT_HEURISTIC, decoding.order or ORDERS[0]
    with open_output(output) as stream:
        stream.writelines(
            combine(pairs, (display_name(forward), display_name(reverse)), heuristic, order, swap)
        )
