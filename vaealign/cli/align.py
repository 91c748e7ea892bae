"""`vaealign align`."""

import logging
import os
import stat
import sys
from io import BufferedReader
from typing import Any, cast

import click

import vaealign
from vaealign.cli import options
from vaealign.cli.progress import ProgressDisplay
from vaealign.formats.bitext import Files
from vaealign.formats.output import open_output
from vaealign.formats.pharaoh import write_links
from vaealign.formats.text import STDIN
from vaealign.settings import DECODERS, DEFAULT_THRESHOLD, DIRECTIONS, Decoding

log = logging.getLogger(__name__)


@click.command(short_help="Print the word links of parallel text.")
@options.text_and_model
@options.output
@click.option(
    "--threshold", type=float, metavar="P",
    help=f"Link words whose posterior exceeds P; by default {DEFAULT_THRESHOLD}, or in one direction of an "
    "IBM-1 model, that of NULL. Lower gives more links.",
)  # fmt: skip
@click.option(
    "--decoder", type=click.Choice(DECODERS),
    help="Likely links, the likeliest path, or the best whole alignment. The default is posterior, or after "
    "tune --gold, loglinear. With both directions, viterbi implies -c grow-diag-final-and.",
)  # fmt: skip
@click.option(
    "--direction", type=click.Choice(DIRECTIONS), default=Decoding.direction, show_default=True,
    help="Forward gives each target word at most one link, and reverse each source word.",
)  # fmt: skip
@options.heuristic(None, "Decode the two directions apart and combine them")
@options.swap("The text's source is the model's target. Links still follow the text as given.")
@options.machine
@options.common
def align(
    source: str | None, target: str | None, bitext: str | None, model: str, skip_long: bool,
    output: str | None, swap: bool | None, threads: int | None, encoding: str, **choices: Any,
) -> None:  # fmt: skip
    """Print one line of source-target links, counted from 0, for each line of parallel text.

    With no -s, -t or -i, a file or a pipe on standard input is read as the bitext. Otherwise, or if the
    pipe closes empty, the model's training corpus is aligned.
    """
    decoding = Decoding(**choices)
    named = (source, target, bitext) != (None, None, None)
    files = Files(source, target, bitext, encoding) if named else None
    with ProgressDisplay() as progress:
        aligner = vaealign.load(model, threads=threads, progress=progress)
        origin = aligner.model.origin
        if files is None and _stdin_has_text():
            files = Files(bitext=STDIN, encoding=encoding)
            log.info("aligning standard input")
        elif files is None:
            options.refuse_rereading(origin, swap, skip_long, encoding)
            if origin.paths:
                log.info("aligning the training corpus, %s", " and ".join(origin.paths))
        if aligner.model.tuned_on_gold and decoding.decoder is None and decoding != Decoding():
            log.warning(
                "--threshold, --direction and -c decode posteriors, so the tuning on gold is not used"
            )
        options.refuse_overwriting({"-o": output}, *(files or origin).paths)
        with open_output(output) as stream:
            if files:
                corpus = vaealign.Corpus(files, skip_long=skip_long, threads=threads, progress=progress)
            else:
                corpus = aligner.training_corpus()
            write_links(aligner.stream(corpus, decoding, swap=swap), stream)


def _stdin_has_text() -> bool:
    """By its kind, never by timing: a pipe is waited for until it has a byte or closes."""
    if sys.stdin is None:
        return False
    mode = os.fstat(sys.stdin.fileno()).st_mode
    return stat.S_ISREG(mode) or (
        stat.S_ISFIFO(mode) and bool(cast(BufferedReader, sys.stdin.buffer).peek(1))
    )
