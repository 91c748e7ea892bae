"""`vaealign train`."""

import logging
from contextlib import nullcontext

import click

import vaealign
from vaealign.cli import options
from vaealign.cli.progress import ProgressDisplay
from vaealign.formats.bitext import Files
from vaealign.formats.output import open_output
from vaealign.formats.pharaoh import write_links
from vaealign.settings import DEFAULT_PRESET, DEFAULT_SEED, PRESETS, VaeSettings, choose_preset

log = logging.getLogger(__name__)


@click.command(short_help="Train a model on parallel text.")
@options.text_and_model
@click.option(
    "--preset", type=click.Choice(list(PRESETS)), default=DEFAULT_PRESET, show_default=True,
    help="The count stage alone (fast), or with the VAE after it (standard), for fewer errors.",
)  # fmt: skip
@click.option(
    "-o", "--output", type=options.FILE, metavar="FILE", help="Also align the text, and write its links here."
)
@click.option(
    "--steps", type=click.IntRange(min=1), metavar="N",
    help=f"The VAE's steps; by default {VaeSettings.min_steps} to {VaeSettings.max_steps}, by corpus size.",
)  # fmt: skip
@click.option(
    "--seed", type=click.IntRange(0, 2**63 - 1), default=DEFAULT_SEED, show_default=True, metavar="N",
    help="For the VAE; the count stage needs none.",
)  # fmt: skip
@options.machine
@options.common
def train(
    source: str | None, target: str | None, bitext: str | None, model: str, skip_long: bool, preset: str,
    output: str | None, steps: int | None, seed: int, threads: int | None, encoding: str,
) -> None:  # fmt: skip
    """Train a model on parallel text, given by -s and -t, or by -i.

    Files may be compressed, and - is standard input. A model already in the folder is replaced only once
    the new one is whole.
    """
    files = Files(source, target, bitext, encoding)
    choose_preset(preset, steps)
    options.refuse_overwriting(output, *files.paths)
    from vaealign.store import check_writable

    check_writable(model)
    with ProgressDisplay() as progress, open_output(output) if output else nullcontext() as stream:
        corpus = vaealign.Corpus(files, skip_long=skip_long, threads=threads, progress=progress)
        aligner = vaealign.train(corpus, preset, steps=steps, seed=seed, threads=threads, progress=progress)
        aligner.save(model)
        log.info("saved the %s model in %s", preset, model)
        if stream:
            write_links(aligner.stream(corpus), stream)
